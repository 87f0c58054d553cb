"""Pictures, movies and the table of steps show the run, and leave it as it was."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.quiver import Quiver
from PIL import Image, ImageSequence

from forager_abm import ForagerModel, GridModel, PatchModel
from forager_abm.engine import recording
from forager_abm.plots import policy
from forager_abm.worlds.grid import Grid
from tests.helpers import ROOT, stepped, trained

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    pyplot.close("all")


def test_a_plot_has_the_values_the_best_moves_and_the_path():
    model = trained(GridModel(rng=1))
    axes, q = model.plot().axes[0], model.q_table()
    assert "earns 83 in 18 steps" in axes.get_title()

    shades = axes.images[-1].get_array()
    assert shades[3, 7] == q.loc[(7, 3)].max() and shades.mask[2, 3]  # a wall

    (arrows,) = (one for one in axes.collections if isinstance(one, Quiver))
    names = {(0, -1): "up", (1, 0): "right", (0, 1): "down", (-1, 0): "left"}
    assert len(arrows.U) >= 93
    for x, y, dx, dy in zip(arrows.X, arrows.Y, arrows.U, arrows.V, strict=True):
        values = q.loc[(int(x), int(y))]
        assert values[names[np.sign(dx), np.sign(dy)]] == values.max()

    path = axes.lines[0].get_xydata()
    assert path[[0, -1]].tolist() == [[0.5, 0.5], [9.5, 9.5]] and len(path) == 19


def test_each_layer_can_be_left_out_and_it_draws_on_given_axes():
    figure, axes = pyplot.subplots()
    model = trained(GridModel(rng=1))
    assert model.plot(values=False, arrows=False, path=False, ax=axes) is figure
    assert (len(figure.axes), len(axes.images), len(axes.lines)) == (1, 1, 0)
    assert not any(isinstance(one, Quiver) for one in axes.collections)


def test_a_plot_in_mid_run_does_not_change_the_run():
    settings = {"rng": 2, "slip": 0.2, "brain": "sarsa", "episodes": 20}
    model = stepped(GridModel(**settings), 250)
    model.plot()
    assert trained(model).history.equals(trained(GridModel(**settings)).history)


def test_a_world_with_no_picture_gets_a_chart_of_its_table():
    model = stepped(ForagerModel(world=f"{ROOT}/examples/corridor.py:Corridor", rng=0), 300)
    lines = {line.get_label(): line.get_ydata() for line in model.plot().axes[0].lines}
    assert lines["right"][:4].tolist() == model.q_table().right[:4].tolist()


def test_the_command_writes_all_of_one_run(forager):
    run = "run", "grid", "--seed=3", "--episodes=40", "--map=cliff", "--max-steps-per-episode=6"
    files = "--picture=a.png", "--movie=a.gif", "--steps-out=steps.csv"
    plain, full = forager(*run, "--out=plain.csv"), forager(*run, "--out=full.csv", *files)
    assert plain == full and full[0] == 0
    history, steps = pd.read_csv("full.csv"), pd.read_csv("steps.csv")
    assert history.equals(pd.read_csv("plain.csv"))
    assert steps.groupby("episode").reward.sum().tolist() == history.reward.tolist()
    with Image.open("a.gif") as movie, Image.open("a.png") as picture:
        frames = {frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(movie)}
        assert len(frames) == 7 and picture.width > 600
    assert "already exists" in forager(*run, files[1])[2]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--picture=a.gif", "must end in .png"),
        ("--movie=a.mp4", "must end in .gif"),
        ("--out=a.csv --steps-out=./a.csv", "name of their own"),
        ("--steps-network", "--steps-out"),
        ("--steps-network --steps-out=a.csv", "only a trained network"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_run(forager, tmp_path, flags, cause):
    status, lines, errors = forager("run", "grid", *flags.split())
    assert status and cause in errors and not lines and not list(tmp_path.iterdir())


def test_a_models_movie_is_of_its_own_run(tmp_path):
    model = trained(GridModel(map=["S.F"], episodes=9, max_steps_per_episode=4, rng=0))
    model.save_movie(tmp_path / "run.webp")
    assert Image.open(tmp_path / "run.webp").n_frames > 2
    model.set_parameters(episodes=12, step_reward=-2)
    with pytest.raises(ValueError, match="changed on the way"):
        model.save_movie(tmp_path / "changed.gif")


def test_the_steps_are_those_that_the_foragers_took(monkeypatch):
    monkeypatch.setattr(recording, "BUFFER_BYTES", 1)  # so that it is drained many times
    settings = {"map": "orchard", "episodes": 4, "max_steps_per_episode": 60, "rng": 0}
    plain, slow, expected = GridModel(**settings), GridModel(**settings), []
    while plain.running:
        plain.step()
        moves = filter(None, (forager.transition for forager in plain.foragers_by_index))
        expected += [[plain.episode + 1, *move[:5], move.terminated] for move in moves]
    slow.record_steps()
    steps = stepped(slow, plain.steps).step_table
    assert steps.drop(columns=["step", "x", "y"]).to_numpy().tolist() == expected
    assert (steps.step == steps.groupby(["episode", "forager"]).cumcount() + 1).all()
    assert (steps.y * slow.world.width + steps.x == steps.state).all()

    settings["foragers"] = 1
    slow, quick = GridModel(**settings), GridModel(**settings)
    slow.record_steps(), quick.record_steps()
    assert trained(quick).step_table.equals(stepped(slow, quick.steps).step_table)


def test_a_networks_probabilities_and_memory():
    model = PatchModel(brain="recurrent,random", foragers=2, rng=0)
    model.record_steps(network=True)
    seen = stepped(model, 29).world.features(0).copy()
    steps, brain = stepped(model, 1).step_table, model.run.brains[0]
    last = steps[steps.forager == 0].iloc[-1]
    assert last.filter(like="feature_").tolist() == seen.tolist()
    assert last.filter(like="prob_").tolist() == brain.probs[0].tolist()
    assert last.filter(like="memory_").tolist() == brain.memory(0).tolist()
    assert steps[steps.forager == 1].prob_0.isna().all()


def test_the_file_of_steps_is_the_table(forager, monkeypatch):
    monkeypatch.setattr(recording, "BUFFER_BYTES", 1)
    settings = {"brain": "recurrent,random", "foragers": 2, "episodes": 1}
    flags = [f"--{name}={value}" for name, value in settings.items()]
    forager("run", "patches", "--seed=0", "--steps-out=steps.csv", "--steps-network", *flags)
    model = PatchModel(rng=0, **settings)
    model.record_steps(network=True)
    table, written = trained(model).step_table, pd.read_csv("steps.csv")
    assert written.terminated.dtype == bool and written.astype(table.dtypes).equals(table)


@pytest.mark.usefixtures("always_compiled")
def test_a_crowds_plot_is_the_same_compiled(monkeypatch):
    model, paths = trained(GridModel(map="orchard", slip=0.2, episodes=50, rng=0)), []
    for steps in (10**9, 0):
        monkeypatch.setattr(policy, "WORTH_COMPILING", steps)
        paths.append([line.get_xydata().tobytes() for line in model.plot().axes[0].lines])
    assert len(paths[0]) == 4 and paths[0] == paths[1]


def test_continuous_actions_have_a_column_for_each_part_and_a_path():
    model = ForagerModel(world="arena", episodes=1, rng=0)
    model.record_steps()
    last = stepped(model, 5).step_table.iloc[-1]
    assert [last.action_0, last.action_1] == model.foragers_by_index[0].transition.action.tolist()
    assert "state" not in last and "feature_12" in last
    path = model.plot().axes[0].lines[-1].get_xydata()
    assert np.allclose(path[-1], (9.5, 9.5), atol=0.6)


class Muddy(Grid):
    letters = Grid.letters + "M"


def test_a_users_own_kind_of_cell_shows_its_values():
    model = trained(GridModel(world=Muddy, map=["SMF"], episodes=20, rng=0))
    assert model.plot().axes[0].images[-1].get_array()[0, 1] == model.q_table().loc[(1, 0)].max()


class Haze:
    actions = ("stay", "go")

    def __init__(self, setup):
        self.rng = setup.rng

    def reset(self):
        pass

    def features(self, forager):
        return self.rng.normal(size=2)

    def step(self, actions):
        return self.rng.normal(size=1), np.zeros(1, bool)


class HazeOfSetup(Haze):
    rng = property(lambda self: self.setup.rng)

    def __init__(self, setup):
        self.setup = setup


class GlobalHaze(Haze):
    rng = property(lambda self: np.random)

    def __init__(self, setup):
        pass


@pytest.mark.parametrize("world", [Haze, HazeOfSetup, GlobalHaze])
def test_filming_noisy_features_does_not_change_the_run(tmp_path, world):
    model = ForagerModel(world=world, brain="random", episodes=3, max_steps_per_episode=3, rng=0)
    trained(model).save_movie(tmp_path / "haze.gif")  # which is refused if the rewards differ
    assert Image.open(tmp_path / "haze.gif").n_frames == 4
