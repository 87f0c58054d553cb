"""The commons' rules against cases worked by hand, and its figures against an outside port's."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forager_abm import CommonsModel
from tests.helpers import DOWN, LEFT, RIGHT, UP, stepped, trained
from tests.jit.test_two_speeds import assert_one_run

STAY = 4


def pasture(places, plants, **parameters):
    usual = {"brain": "random", "foragers": len(places), "cover": 0, "growth": 0, "rng": 0}
    model = CommonsModel(**usual | parameters)
    for forager, place in zip(model.agents, places, strict=True):
        forager.cell = model.grid[place]
    for x, y in plants:
        model.world.plants[y * model.size + x] = True
    return model


def act(model, *actions):
    def choose(_):
        for forager, action in zip(model.agents, actions, strict=True):
            forager.choose(action)

    model.run.env.step(SimpleNamespace(choose_actions=choose, take_outcomes=lambda _: None), None)
    return model.run.env.rewards.tolist()


def test_moves_wrap_round_the_torus():
    model = pasture([(0, 0), (9, 3), (4, 9), (0, 5), (7, 7)], [])
    act(model, UP, RIGHT, DOWN, LEFT, STAY)
    assert [one.cell.coordinate for one in model.agents] == [(0, 9), (0, 3), (4, 0), (9, 5), (7, 7)]


@pytest.mark.parametrize(("sharing", "rewards"), [(0, [1, 0]), (0.5, [0.75, 0.25]), (1, [0.5] * 2)])
def test_sharing_mixes_the_rewards_but_not_the_meals(sharing, rewards):
    model = pasture([(0, 0), (5, 5)], [(1, 0)], sharing=sharing)
    assert act(model, RIGHT, RIGHT) == rewards
    assert [forager.eaten for forager in model.agents] == [1, 0]


def test_either_of_two_may_get_the_one_plant():
    meals = [act(pasture([(0, 0), (2, 0)], [(1, 0)], rng=n), RIGHT, LEFT) for n in range(12)]
    assert set(map(tuple, meals)) == {(1, 0), (0, 1)}


def test_what_a_forager_sees():
    model = pasture([(0, 0), (0, 0), (9, 1), (9, 1), (2, 0)], [(1, 9), (5, 5)], sight=1)
    plants, others = model.world.features(0).reshape(2, 3, 3).tolist()
    assert plants == [[0, 0, 1], [0, 0, 0], [0, 0, 0]]
    assert others == [[0, 0, 0], [0, 1, 0], [2, 0, 0]]
    with pytest.raises(ValueError, match="sight 3 reaches round"):
        CommonsModel(brain="random", size=6, sight=3)


def test_a_plant_seeds_one_free_neighbour_and_its_seedling_waits():
    seeded = set()
    for seed in range(60):
        model = pasture([(1, 1)], [(0, 0)], growth=1, rng=seed, size=5)
        act(model, STAY)
        places = set(map(tuple, np.argwhere(model.grid.plants.data).tolist())) - {(0, 0)}
        assert len(places) <= 1
        seeded |= places
    assert seeded == {(x, y) for x in (4, 0, 1) for y in (4, 0, 1)} - {(0, 0), (1, 1)}


def test_mesas_grid_follows_the_world():
    model = CommonsModel(rng=0)
    grid = model.grid
    stepped(model, 20)
    assert grid.plants.data.T.ravel().tolist() == model.world.plants.tolist()
    for forager, cell in zip(model.agents, model.world.cells, strict=True):
        assert forager in grid[cell % 10, cell // 10].agents


@pytest.mark.parametrize(
    ("parameters", "eaten", "left"),
    [
        ({"brain": "random"}, (110, 120), (24, 31)),
        ({"sharing": 0}, (30, 45), (0, 1)),
        ({"sharing": 1}, (130, 170), (20, 60)),
    ],
)
def test_the_selfish_do_worse_than_chance_and_sharers_better(parameters, eaten, left):
    history = trained(CommonsModel(episodes=400, rng=0, **parameters)).history
    assert eaten[0] < history.eaten.sum() / 400 < eaten[1]
    assert left[0] <= history.plants_left.mean() < left[1]


@pytest.mark.usefixtures("always_compiled")
@pytest.mark.filterwarnings("ignore:checkpoint")
@given(st.integers(0, 2**64), st.integers(5, 7), st.floats(0, 1), st.floats(0, 1))
def test_the_two_speeds_give_the_same_bits(seed, size, growth, sharing):
    parameters = {"size": size, "growth": growth, "sharing": sharing, "rng": seed}
    assert_one_run(CommonsModel, parameters | {"episodes": 2, "max_steps_per_episode": 9}, [(5, 1)])
