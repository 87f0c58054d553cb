"""Whatever a Mesa user adds to a model happens, at every speed."""

from unittest import mock

import mesa
import pytest
from mesa.experimental.data_collection import DataRecorder
from mesa.experimental.scenarios import Scenario

from forager_abm import GridModel, PatchModel
from forager_abm.models.forager import Forager
from forager_abm.models.grid import GridForager
from tests.helpers import DOWN, RIGHT, first, stepped, trained

SHORT = {"episodes": 2, "rng": 0, "max_steps_per_episode": 20}
ways = pytest.mark.parametrize("advance", ["run_model", "run_episodes", "fast_forward"])


@ways
@pytest.mark.parametrize("how", ["subclass", "instance", "class", "agent", "agent class", "event"])
def test_no_addition_is_skipped(advance, how, monkeypatch):
    calls = []

    def noting(method):
        return lambda *arguments: (calls.append(1), method(*arguments))

    if how == "class":
        monkeypatch.setattr(GridModel, "step", noting(GridModel.step))
    if how == "agent class":
        monkeypatch.setattr(Forager, "step", noting(Forager.step))
    kind = type("Sub", (GridModel,), {"step": noting(GridModel.step)} if how == "subclass" else {})
    model = kind(**SHORT)
    if how in ("instance", "agent"):
        owner = model if how == "instance" else first(model)
        owner.step = noting(owner.step)

    def event():
        calls.append(1)

    if how == "event":
        model.schedule_recurring(event, mesa.time.Schedule(interval=1.0))
    getattr(model, advance)()
    assert len(calls) == model.steps - how.startswith("agent")  # the last cycle only logs
    assert model.history.equals(trained(GridModel(**SHORT)).history)


@ways
def test_other_agents_step_too(advance):
    model = PatchModel(brain="random", **SHORT)
    bird = mesa.Agent(model)
    bird.step = mock.Mock()
    getattr(model, advance)()
    assert bird.step.call_count == 40


def with_step(step, **parameters):
    forager = type("Own", (GridForager,), {"step": step})
    return type("Sub", (GridModel,), {"forager_class": forager})(**SHORT | parameters)


def test_moving_by_hand_performs_no_other_action_and_leaves_no_regret():
    model = stepped(with_step(lambda self: self.move_relative((0, 1))), 3)
    assert (first(model).coordinate, first(model).episode_reward) == ((0, 3), 0)

    model = trained(with_step(lambda self: self.choose(RIGHT), map="S.F\n"))
    assert model.history.reward.tolist() == [99, 99]
    assert model.summary().total_regret[0] is None
    with pytest.raises(ValueError, match="customised"):
        model.regret  # noqa: B018

    model = GridModel(**SHORT)
    first(model).move_relative((1, 0))
    assert trained(model).summary().total_regret[0] is None


@ways
def test_an_assigned_collector_and_a_recorder_get_a_row_for_each_step(advance):
    model = GridModel(**SHORT)
    model.datacollector = mesa.DataCollector({"episode": "episode"}, {"cell": "state"})
    getattr(model, advance)()
    assert len(model.datacollector.get_agent_vars_dataframe()) == model.steps == 40

    model = GridModel(**SHORT)
    model.data_registry.track_model(model, "progress", fields="episode")
    recorder = DataRecorder(model, {"progress": {}})
    getattr(model, advance)()
    assert len(recorder.get_table_dataframe("progress")) == 40


def test_a_step_that_collects_for_itself_is_left_to_it():
    class Sparing(GridModel):
        alpha = 0.5

        def __init__(self, gamma=0.7):
            self.gamma = gamma
            super().__init__(**SHORT)
            self.datacollector = mesa.DataCollector({"alpha": "alpha", "gamma": "gamma"})

        def step(self):
            super().step()
            if self.steps % 10 == 0:
                self.datacollector.collect(self)
                self.alpha /= 2

    model = trained(Sparing())
    assert model.datacollector.model_vars == {
        "alpha": [0.5, 0.25, 0.125, 0.0625],
        "gamma": [0.7] * 4,
    }
    assert (first(model).brain.alpha, first(model).brain.gamma) == (0.03125, 0.7)


def test_the_start_has_no_reward_yet():
    start = GridModel().datacollector.get_model_vars_dataframe()
    assert start.episode.tolist() == [0]
    assert start.last_episode_reward.isna().all()


def test_the_terrain_layer_follows_the_world():
    model = with_step(lambda self: self.choose(DOWN), map="S#\nC.\n")
    assert [chr(cell.terrain) for cell in model.grid.all_cells] == list("SC#.")
    assert stepped(model, 1).grid[0, 1].terrain == ord(".")
    model.map = "S.\nCF\n"
    assert model.grid.terrain.data[1].tolist() == [ord("."), ord("F")]
    with pytest.raises(ValueError, match="read-only"):
        model.grid[1, 0].terrain = ord("#")


def test_solara_vizs_reset_and_a_scenario():
    from mesa.visualization.solara_viz import _build_model_init_kwargs

    options = {"add_scenario_when_empty": True, "require_model_accepts_scenario": True}
    keywords = _build_model_init_kwargs(GridModel(), {"alpha": 0.3, "rng": 5}, **options)
    assert (GridModel(**keywords).alpha, GridModel(**keywords).seed) == (0.3, 5)
    assert GridModel(scenario=Scenario(gamma=0.5)).gamma == 0.5


@pytest.mark.usefixtures("always_compiled")
def test_whole_episodes_in_a_step_give_batch_run_the_same_run():
    settings = {"episodes": 25, "episodes_per_step": 10}
    rows = mesa.batch_run(
        GridModel, settings, rng=[3], data_collection_period=1, display_progress=False
    )
    history = trained(GridModel(episodes=25, rng=3)).history.set_index("episode")
    assert [(row["Step"], row["episode"]) for row in rows] == [(0, 0), (1, 10), (2, 20), (3, 25)]
    assert [row["last_episode_reward"] for row in rows[1:]] == history.reward[[10, 20, 25]].tolist()
    model = GridModel(rng=3, **settings)
    model.run_episodes(13)
    assert (model.episode, model.steps) == (13, 2)
    assert trained(model).history.set_index("episode").equals(history)
