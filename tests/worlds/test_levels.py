"""Level-based foraging beside the package lbforaging, and against cases worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lbforaging.foraging import ForagingEnv

from forager_abm import LevelsModel
from forager_abm.core.picture import Text
from forager_abm.engine.making import make_environment
from forager_abm.params.composing import run_params
from forager_abm.training.params import training_class
from forager_abm.ui.worlds.levels import FOG
from forager_abm.worlds.levels.rules import EAST, LOAD, NORTH, WAIT, WEST
from tests.helpers import stepped, trained
from tests.jit.test_two_speeds import assert_one_run
from tests.ui.app_client import Client


def field(seed=0, **parameters):
    params = run_params("levels", brain="random", **parameters)
    return make_environment(params, np.random.default_rng(seed), params.foragers)


def laid_out(foragers, items, **parameters):
    """Each thing is (row, column, level)."""
    env = field(foragers=len(foragers), items=len(items), **parameters)
    env.world.foragers[:], env.world.items[:] = foragers, items
    env.world.total = sum(level for *_, level in items)
    return env


def act(env, *actions):
    def choose(_):
        for forager, action in enumerate(actions):
            env.choose(forager, action)

    env.step(SimpleNamespace(choose_actions=choose, take_outcomes=lambda _: None), None)
    return env.rewards.tolist()


def lbforaging_from(world):
    """The package's environment, with everything where our world has it."""
    size, counts = (world.size, world.size), (len(world.items), world.sight, 50, False)
    theirs = ForagingEnv(len(world.foragers), 1, 2, 1, None, size, *counts)
    theirs.reset(seed=0)
    theirs.field[:] = 0
    for row, column, level in world.items.tolist():
        theirs.field[row, column] = level
    for player, (row, column, level) in zip(theirs.players, world.foragers.tolist(), strict=True):
        player.setup((row, column), level, size)
    theirs._food_spawned = theirs.field.sum()
    theirs.test_gen_valid_moves()
    return theirs


@pytest.mark.parametrize(
    "task", ["5x5-4p-2f", "5x5-2p-1f-c", "6x6-5p-9f-1s", "8x8-3p-4f-2s", "10x10-3p-3f"]
)
def test_it_moves_pays_and_senses_as_lbforaging_does(task):
    env, rng, paid = field(task=task, view="reference"), np.random.default_rng(1), 0
    world, everyone = env.world, range(len(env.active))
    for _ in range(25):
        env.reset()
        theirs = lbforaging_from(world)
        assert np.array_equal(theirs.test_make_gym_obs(), [env.features(n) for n in everyone])
        while not env.is_over():
            actions = rng.choice(6, len(everyone), p=[0.04, *[0.14] * 4, 0.4]).tolist()
            seen, rewards, is_over, *_ = theirs.step(actions)
            assert act(env, *actions) == pytest.approx(rewards, abs=1e-15)
            assert world.foragers[:, :2].tolist() == [list(p.position) for p in theirs.players]
            assert np.array_equal(seen, [env.features(n) for n in everyone])
            assert env.is_over() == is_over
            assert env.terminated.all() == (not theirs.field.any())
            paid += any(rewards)
    assert paid


@given(st.integers(0, 2**32), st.integers(3, 9), st.integers(1, 9), st.booleans())
def test_the_layout_keeps_the_rules(seed, size, foragers, together):
    world = field(seed, size=size, foragers=foragers, items=4, together=together).world
    items = world.items[world.items[:, 2] > 0]
    places = [tuple(place) for place in np.vstack([world.foragers, items])[:, :2].tolist()]
    assert len(set(places)) == len(places)
    assert set(world.foragers[:, 2]) <= {1, 2}
    assert ((items[:, :2] > 0) & (items[:, :2] < size - 1)).all()
    assert items.tolist() == sorted(items.tolist())
    apart = np.abs(items[:, None, :2] - items[:, :2]).sum(-1)
    assert (apart[np.triu_indices(len(items), 1)] > 2).all()
    strength = sum(sorted(world.foragers[:, 2])[:3])
    assert set(items[:, 2]) <= ({strength} if together else {1, *range(1, strength)})


def test_an_items_level_is_uniform_below_the_foragers_strength():
    env, levels = field(task="10x10-2p-3f"), []
    while len(levels) < 900:
        env.reset()
        levels += env.world.items[:, 2].tolist() if env.world.foragers[:, 2].sum() == 4 else []
    assert np.bincount(levels) / len(levels) == pytest.approx([0, *[1 / 3] * 3], abs=0.05)


def test_two_swap_but_two_who_claim_one_cell_both_stay():
    env = laid_out([(0, 0, 1), (0, 1, 1), (3, 0, 1), (3, 2, 1), (4, 2, 1)], [(7, 7, 1)])
    act(env, EAST, WEST, EAST, WEST, NORTH)
    assert env.world.foragers[:, :2].tolist() == [[0, 1], [0, 0], [3, 0], [3, 2], [3, 2]]


@pytest.mark.parametrize(("sharing", "rewards"), [(0, [0.25, 0.5, 0]), (1, [0.25] * 3)])
def test_those_who_load_together_split_the_item_by_their_levels(sharing, rewards):
    env = laid_out([(1, 2, 1), (2, 1, 2), (1, 1, 2)], [(2, 2, 3), (6, 6, 1)], sharing=sharing)
    assert act(env, WAIT, LOAD, LOAD) == [0, 0, 0]  # the third stands on a diagonal
    assert act(env, LOAD, LOAD, LOAD) == rewards
    assert (env.world.loaded.tolist(), env.world.cleared()) == ([1, 1, 0], 0.75)


def test_the_relative_view():
    foragers, items = [(0, 4, 2), (2, 6, 1), (8, 8, 1)], [(1, 3, 1), (2, 5, 3), (7, 7, 2)]
    own, near, others = np.split(laid_out(foragers, items, size=9, sight=2).features(0), [3, 23])
    assert own.tolist() == [-1, 0, 1]
    nearer_to_both, nearer_to_it = [2 / 4, 1 / 3, 1 / 3, 1.5], [1 / 3, -1 / 3, 1 / 2, 0.5]
    assert near == pytest.approx(nearer_to_both + nearer_to_it + [0] * 12)
    assert others == pytest.approx([2 / 4, 2 / 4, 1 / 4, 0.5] + [0] * 8)


def test_the_picture_shows_each_level_in_its_cell():
    world = laid_out([(0, 1, 2)], [(2, 3, 4), (5, 5, 0)]).world
    written = {shape[:3] for shape in world.picture().shapes if isinstance(shape, Text)}
    assert written == {(1.5, 0.5, "2"), (3.5, 2.5, "4")}
    assert [line[:4] for line in world.text().split()[:3]] == [".B..", "....", "...4"]


def test_a_tasks_name_brings_five_parameters_to_a_run_and_to_training():
    given = {"task": "12x12-4p-6f-3s-c", "items": 2}
    for params in run_params("levels", brain="random", **given), training_class("levels").of(given):
        brought = params.size, params.foragers, params.items, params.sight, params.together
        assert brought == (12, 4, 2, 3, True)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"task": "8x9-2p-2f"}, "task: give a name such as"),
        ({"task": "2x2-2p-2f"}, "size = 2"),
        ({"size": 3, "foragers": 10}, "10 foragers do not fit"),
        ({"view": "bird"}, "'relative' or 'reference'"),
    ],
)
def test_a_bad_parameter_is_named(bad, message):
    with pytest.raises(ValueError, match=message):
        LevelsModel(brain="random", **bad)


def test_mesas_grid_follows_the_world():
    model = LevelsModel(rng=0)
    grid = model.grid
    stepped(model, 12)
    for row, column, level in model.world.items.tolist():
        assert grid[column, row].item_level == level
    for forager, (row, column, level) in zip(model.agents, model.world.foragers, strict=True):
        assert forager in grid[column, row].agents and forager.level == level
    forager.cell = grid[0, 9]
    assert model.world.foragers[-1, :2].tolist() == [9, 0]
    row, column, _ = max(model.world.items.tolist(), key=lambda item: item[2])
    with pytest.raises(ValueError, match="an item lies"):
        forager.cell = grid[column, row]


@pytest.mark.parametrize("task", ["10x10-3p-3f", "8x8-2p-2f-c", "8x8-2p-2f-2s-c"])
def test_the_shipped_networks_clear_the_field_and_that_is_the_teams_return(task):
    history = trained(LevelsModel(task=task, episodes=300, rng=0)).history
    episodes = history.groupby("episode")
    assert episodes.reward.sum().tolist() == pytest.approx(episodes.cleared.first().tolist())
    assert history.cleared.mean() > 0.95


@pytest.mark.filterwarnings("ignore:checkpoint")
@settings(max_examples=10)
@given(st.integers(0, 2**64), st.integers(4, 7), st.integers(1, 7), st.floats(0, 1))
def test_the_two_speeds_give_the_same_bits(seed, size, sight, sharing):
    parameters = {"size": size, "sight": sight, "sharing": sharing, "rng": seed}
    assert_one_run(LevelsModel, parameters | {"episodes": 2, "max_steps_per_episode": 9}, [(5, 1)])


def test_the_page_offers_the_tasks_and_a_changed_setting_leaves_the_task():
    client = Client("world=levels&seed=0&size=12").use("Task", "8x8-2p-2f-2s-c")
    shown = {name: one.get("value") for name, one in client.controls.items()}
    assert (shown["Size"], shown["Foragers"], shown["Sight"]) == (8, 2, "2")
    shown = Client(client.use("Size", 9).link).controls
    assert (shown["Task"]["value"], shown["Sight"]["value"]) == ("as set below", "2")
    assert (shown["Size"]["value"], shown["Foragers"]["value"]) == (9, 2)


def test_in_your_turn_a_trained_team_mate_comes_to_an_item():
    client = Client("world=levels&seed=0&task=8x8-2p-2f-c").use("Your turn")
    assert "The others use the network two-together." in client.text
    levels = [mark["text"] for mark in client.frame["marks"] if mark["kind"] == "text"]
    assert len(levels) == 4 and int(levels[0]) + int(levels[1]) == int(levels[2]) == int(levels[3])
    for _ in range(20):
        client.use("w: wait")
    marks = client.frame["marks"]
    _, mate = (np.array(one["points"][0]) for one in marks if one["kind"] == "circle")
    items = [np.mean(one["points"], 0) for one in marks if one["kind"] == "rectangle"]
    assert min(np.abs(item - mate).sum() for item in items) < 2.1


def test_in_your_turn_fog_covers_what_is_out_of_sight():
    marks = Client("world=levels&seed=0&task=10x10-3p-3f-2s").use("Your turn").frame["marks"]
    you = next(one["points"][0] for one in marks if one["kind"] == "circle")
    cells = np.indices((10, 10)).reshape(2, -1).T + 0.5
    fog = [one["points"] for one in marks if one.get("colour") == FOG]
    is_covered = np.any([((cells > low) & (cells < high)).all(1) for low, high in fog], 0)
    assert is_covered.tolist() == (np.abs(cells - you).max(1) > 2).tolist()
