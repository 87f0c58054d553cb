"""The models as Mesa's users meet them."""

import copy
import pickle
import subprocess
import sys
import warnings

import mesa
import numpy as np
import pandas as pd
import pytest

from forager_abm import GridModel, NoEffectWarning, PatchModel
from tests.helpers import LEFT, RIGHT, ROOT, first, scripted, stepped, trained


def test_the_history_has_the_documented_columns():
    shared, tabular = ["episode", "forager", "steps", "reward"], ["episode_epsilon", "q_size"]
    assert list(GridModel().history) == [*shared, *tabular, "found"]
    assert list(PatchModel().history) == [*shared, "pushes", "episode_obs_std"]


@pytest.mark.parametrize("kind", [GridModel, PatchModel])
def test_no_output_shares_a_name_with_a_parameter(kind):
    model = trained(kind(brain="sarsa", episodes=1))
    outputs = {*model.history, *model.summary(), *model.datacollector.model_reporters}
    assert not outputs & dict(model.params).keys()


def test_every_run_can_be_repeated():
    model = trained(GridModel(episodes=5))
    assert trained(GridModel(episodes=5, rng=np.int64(model.seed))).history.equals(model.history)


def test_batch_run_ends_on_the_same_row_as_a_direct_run():
    parameters = {"alpha": [0.1, 0.5], "episodes": 5}
    rows = mesa.batch_run(
        GridModel, parameters, rng=[1, 2], max_steps=10**6, display_progress=False
    )
    assert len(rows) == 4
    for row in rows:
        last = trained(GridModel(alpha=row["alpha"], episodes=5, rng=row["rng"])).history.iloc[-1]
        assert (row["episode"], row["last_episode_reward"]) == (5, last.reward)
        assert (row["q_size"], row["current_epsilon"]) == (
            last.q_size,
            last.episode_epsilon * 0.995,
        )


def test_episodes_of_7_3_and_12_steps_give_three_rows():
    script = [*[LEFT] * 5, RIGHT, *[LEFT] * 2, RIGHT, *[LEFT] * 11, RIGHT]
    model = trained(GridModel(map="SF\n", brain=scripted(*script), episodes=3))
    assert model.history[["steps", "reward"]].to_numpy().tolist() == [[7, 75], [3, 90], [12, 45]]
    collected = model.datacollector.get_model_vars_dataframe()
    assert collected[collected.episode > 0].last_episode_reward.tolist() == [75, 90, 45]


def test_results_taken_early_do_not_change():
    model = GridModel(rng=0)
    model.run_episodes(5)
    taken = [model.history, model.q_table()]
    copies = copy.deepcopy(taken)
    model.run_episodes()
    assert all(map(pd.DataFrame.equals, taken, copies, strict=True))
    taken[0].loc[0, "reward"] = 1e9
    assert model.history.reward[0] == copies[0].reward[0]


@pytest.mark.usefixtures("always_compiled")
def test_mesas_grid_follows_the_forager_at_both_speeds():
    model = GridModel(rng=0)
    forager = first(model)
    for advance in (model.step, lambda: model.run_episodes(3), lambda: stepped(model, 40)):
        advance()
        assert [cell.coordinate for cell in model.grid.all_cells if cell.agents] == [
            forager.coordinate
        ]
    forager.cell = model.grid[4, 1]
    assert forager.state == 14
    with pytest.raises(ValueError, match="cannot stand"):
        forager.cell = model.grid[2, 2]


def test_run_episodes_does_not_skip_what_a_user_added():
    class Counting(GridModel):
        count = 0

        def step(self):
            self.count += 1
            super().step()

    model = trained(Counting(episodes=3))
    assert model.count == model.history.steps.sum()

    model, times = GridModel(episodes=3), []

    def note():
        times.append(model.time)

    model.schedule_event(note, at=20)
    trained(model)
    assert times == [20]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_carries_on_alone(clone):
    model = stepped(GridModel(rng=0, episodes=20), 300)
    twin = trained(stepped(clone(model), 10))
    assert model.steps == 300
    assert twin.history.equals(trained(model).history)


def test_changes_in_mid_run_keep_what_was_learnt():
    model = trained(GridModel(map="S.F\n...\n", episodes=200, rng=0))
    table = model.q_table()
    model.set_parameters(map="S#F\n...\n", epsilon=0.5, episodes=700)
    assert model.running
    assert model.q_table().equals(table)
    assert trained(model).history.episode_epsilon[200] == 0.5
    assert model.test_episode().steps[0] == 4
    for change in ({"foragers": 2}, {"map": "SF\n"}, {"episodes": 5}, {"alpha": 2}):
        with pytest.raises(ValueError, match=next(iter(change))):
            model.set_parameters(**change)


@pytest.mark.parametrize(
    ("kind", "bad"),
    [
        *((GridModel, {"alpha": value}) for value in (-0.1, 1.1, float("nan"), "fast", None)),
        (GridModel, {"alpah": 0.1}),
        (GridModel, {"food_reward": float("inf")}),
        (GridModel, {"episodes": 0}),
        (GridModel, {"episodes": 2.5}),
        (GridModel, {"episodes": 10**7, "foragers": 1000}),
        (GridModel, {"ties": "last"}),
        (GridModel, {"brain": "bayes"}),
        (GridModel, {"brain": "sarsa,random"}),
        (GridModel, {"map": "nowhere"}),
        (GridModel, {"rng": -1}),
        (GridModel, {"rng": 1.5}),
        (PatchModel, {"slip": 0.1}),
        (PatchModel, {"obs_std": -1}),
        (PatchModel, {"mean_intervals": (3, 6)}),
        (PatchModel, {"mean_intervals": (3, 6, 1e5), "brain": "bayes"}),
    ],
)
def test_a_bad_parameter_is_named(kind, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        kind(**bad)


def test_the_batch_run_script(tmp_path):
    command = [sys.executable, ROOT / "batch_runs/mesa_batch_run.py", tmp_path / "out.csv"]
    subprocess.run(command, check=True, capture_output=True)
    assert pd.read_csv(tmp_path / "out.csv").groupby("RunId").episode.max().tolist() == [500] * 9
    assert subprocess.run(command, capture_output=True).returncode


def test_a_setting_that_the_brain_does_not_use_is_pointed_out():
    with pytest.warns(NoEffectWarning, match="planning_steps has no effect: sarsa does not"):
        GridModel(brain="sarsa", planning_steps=50)
    with warnings.catch_warnings(action="error"):
        GridModel(brain="dyna-q", planning_steps=50)
        GridModel(brain="sarsa", planning_steps=5)  # the default, as a page of sliders passes it
