"""The arena's rules against cases worked by hand, and its networks against the tutorial's."""

import copy
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forager_abm import ArenaModel, train
from tests.helpers import scripted, stepped, trained
from tests.jit.test_two_speeds import assert_one_run

BLOCK = ["S....", ".....", "..#..", ".....", "....F"]  # the square from (20, 20) to (30, 30)
NOOK = ["S....", "..#..", ".##..", ".....", "....F"]
ROOT_2 = math.sqrt(2)


def world_with(position, velocity=(0, 0), **parameters):
    world = ArenaModel(**{"brain": "random", "map": BLOCK} | parameters).world
    world.positions[0], world.velocities[0] = position, velocity
    return world


class Straight:
    def act(self, observation):
        return 2 * observation.features[3:5] - 1


@pytest.mark.parametrize(
    ("rows", "position", "velocity", "action", "arrival", "velocity_after", "bumps"),
    [
        (BLOCK, (5, 5), (1, 0), (0, 1), (5.8, 6.5), (0.8, 1.5), 0),
        (BLOCK, (5, 5), (1.875, 3.125), (1, 1), (6.8, 7.4), (1.8, 2.4), 0),  # (3, 4) is too fast
        (BLOCK, (2, 9), (0, 0), (-1, 1), (1, 10.5), (0, 1.5), 1),  # the edge
        (BLOCK, (48, 30), (0, 0), (1, 0), (49, 30), (0, 0), 1),
        (BLOCK, (19, 25), (0, 0), (1, 1), (19, 26.5), (0, 1.5), 1),  # along a side
        (BLOCK, (25, 19), (0, 0), (-1, 1), (23.5, 19), (-1.5, 0), 1),
        (BLOCK, (18.5, 25), (0, 0), (1, 0), (18.5, 25), (0, 0), 1),  # the square is closed
        (BLOCK, (19.5, 19), (0, 0), (0.5, 1), (19.5, 20.5), (0.75, 1.5), 1),  # a corner: the longer
        (BLOCK, (19, 19), (0, 0), (1, 1), (20.5, 19), (1.5, 1.5), 1),  # x on a tie
        (NOOK, (19, 19), (0, 0), (1, 1), (19, 19), (0, 0), 1),
    ],
)
def test_a_move_by_hand(rows, position, velocity, action, arrival, velocity_after, bumps):
    world = world_with(position, velocity, map=rows)
    rewards, terminated = world.step(np.array([action], float))
    assert tuple(world.positions[0]) == pytest.approx(arrival)
    assert tuple(world.velocities[0]) == pytest.approx(velocity_after)
    closed = math.dist(position, (45, 45)) - math.dist(arrival, (45, 45))
    assert (rewards[0], terminated[0]) == (pytest.approx(2 * closed - 0.01 - bumps), False)


@pytest.mark.parametrize(
    ("position", "distances"),
    [
        ((12, 25), [8, 30, 25, 12 * ROOT_2, 12, 12 * ROOT_2, 25, 30]),
        ((15, 15), [30, 5 * ROOT_2, 30, 15 * ROOT_2, 15, 15 * ROOT_2, 15, 15 * ROOT_2]),  # a corner
        ((36, 30), [14, 14 * ROOT_2, 20, 20 * ROOT_2, 6, 6 * ROOT_2, 30, 14 * ROOT_2]),  # a graze
    ],
)
def test_the_senses_by_hand(position, distances):
    (x, y), features = position, world_with(position).features(0)
    angle, distance = math.atan2(45 - y, 45 - x), math.dist(position, (45, 45))
    direction = (math.cos(angle) + 1) / 2, (math.sin(angle) + 1) / 2
    assert features[:5] == pytest.approx([x / 50, y / 50, distance / 70.7, *direction])
    assert 30 * features[5:] == pytest.approx(distances)


@given(st.integers(0, 2**32))
def test_a_ray_stops_where_creeping_along_it_does(seed):
    world = ArenaModel(brain="random", map="maze", random_starts=True, rng=seed).world
    rows, columns = np.nonzero(np.array([list(row) for row in str(MAZE).split()]) == "#")
    lengths = np.linspace(0, 30, 3001)
    for ray, seen in enumerate(world.features(0)[5:]):
        turn = np.array([math.cos(ray * math.pi / 4), math.sin(ray * math.pi / 4)])
        x, y = (world.positions[0] + lengths[:, None] * turn).T
        hits = ((x[:, None] // 10 == columns) & (y[:, None] // 10 == rows)).any(1)
        hits |= (x < 0) | (x > 90) | (y < 0) | (y > 60) | (lengths == 30)
        assert 30 * seen == pytest.approx(lengths[hits][0], abs=0.011)


MAZE = ArenaModel(brain="random", map="maze").params.map


def test_the_first_to_arrive_waits_and_all_end_together():
    brain = scripted((1.0, 0.0))
    model = ArenaModel(map=["S.SF"], foragers=2, brain=brain, episodes=1)
    history = trained(model).history
    far, near = ([(move.reward, move.terminated) for move in one.moves] for one in model.run.brains)
    # From x = 25, steps of 1.5, 2.7 and 3 pass 30. From 5 it takes seven more of 3.
    assert near == [*far[:2], *[(0.5, False)] * 6, (100, True)]
    assert [reward for reward, _ in far] == pytest.approx([2.99, 5.39, *[5.99] * 6, 100])
    assert model.run.brains[1].seen[-1].features[[0, 13]] == pytest.approx([32.2 / 40, 27.2 / 40])
    assert history[["steps", "found"]].values.tolist() == [[9, True]] * 2


def test_the_last_step_costs_1_and_is_no_true_ending():
    model = trained(ArenaModel(brain=scripted((0.0, 0.0)), episodes=2))
    assert model.history.reward.tolist() == pytest.approx([-0.01 * 299 - 1] * 2)
    assert not any(move.terminated for move in model.run.brains[0].moves)


def test_heading_straight_gives_the_known_answer_and_fails_in_the_maze():
    row = trained(ArenaModel(brain=Straight, episodes=1)).history.iloc[0]
    assert (row.steps, round(row.reward, 1)) == (46, 329.7)
    assert not trained(ArenaModel(brain=Straight, map="maze", episodes=1)).history.found[0]


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=2, max_size=12))
def test_each_senses_the_first_of_the_nearest_others(places):
    world = world_with((1, 1), foragers=len(places))
    world.features(0)
    world.positions[:] = places
    for forager, place in enumerate(places):
        others = places[:forager] + places[forager + 1 :]
        wanted = min(others, key=lambda other: np.square(np.subtract(place, other)).sum())
        assert tuple(world.features(forager)[13:] * 50) == pytest.approx(wanted)


def test_the_tutorials_starts_and_the_nearest_other():
    pair, ten = (ArenaModel(foragers=count) for count in (2, 10))
    assert pair.world.positions.tolist() == [[15, 5], [5, 15]]
    assert ten.world.positions[[0, 3, 9]].tolist() == [[5, 5], [50, 5], [85, 50]]
    assert ten.world.features(9)[13:].tolist() == [0.5, 0.5]
    assert (pair.max_steps_per_episode, ten.max_steps_per_episode) == (300, 500)


def test_random_starts_lie_wherever_food_can_be_reached():
    world = ArenaModel(brain="random", map=["S.F#."], random_starts=True, foragers=99, rng=0).world
    assert set(world.positions[:, 0] // 10) == {0, 1}


@pytest.mark.parametrize(
    ("rows", "foods", "free"),
    [(["SCFF"], [25, 35], True), (["S.C"], [25], True), (["SPF", "..."], [25], False)],
)
def test_what_a_maps_other_letters_become(rows, foods, free):
    world = world_with((5, 5), map=rows)
    assert (world.foods[:, 0].tolist(), world.distance(0)) == (foods, 20)
    assert world.has_room(15, 5) == free


@pytest.mark.parametrize(
    ("parameters", "most"),
    [({}, 46), ({"foragers": 2}, 46), ({"foragers": 10}, 133), ({"map": "maze"}, 46)],
)
def test_the_shipped_networks_arrive(parameters, most):
    model = ArenaModel(episodes=1, **parameters)
    while model.running:
        model.step()
    assert model.history.found.all()
    assert model.history.steps.max() <= most


def test_a_pair_learns_in_moments_and_its_network_leads_ten():
    pair = train("arena", foragers=2, seed=11, steps=150_000, progress=False).checkpoint
    assert trained(ArenaModel(checkpoint=pair, episodes=1)).history.steps.tolist() <= [46, 46]
    ten = ArenaModel(checkpoint=pair, foragers=10, episodes=1)
    assert stepped(ten, 134).history.found.sum() == 10
    with pytest.raises(ValueError, match=r"13 features.*foragers = 1"):
        ArenaModel(checkpoint=pair, foragers=1)


@pytest.mark.usefixtures("always_compiled")
@pytest.mark.filterwarnings("ignore:checkpoint")
@given(st.integers(0, 2**64), st.sampled_from(["gama", "maze", "orchard"]))
def test_the_two_speeds_give_the_same_bits(seed, name):
    parameters = {"map": name, "random_starts": True, "foragers": 2, "rng": seed}
    assert_one_run(ArenaModel, parameters | {"episodes": 2, "max_steps_per_episode": 15}, [(9, 1)])


def test_mesas_space_follows_the_foragers():
    model = stepped(copy.deepcopy(ArenaModel(foragers=2)), 5)
    one, other = model.agents
    assert np.array_equal(model.space.agent_positions, model.world.positions)
    one.position = (50, 50)
    other.position = (53, 54)
    assert one.get_neighbors_in_radius(6) == ([other], [5])
    with pytest.raises(ValueError, match="cannot stand"):
        one.position = (25, 25)


def test_a_new_map_in_mid_run_moves_only_whoever_it_buries():
    model = ArenaModel(brain="random", map=["S...F", "....."], foragers=2)
    model.world.positions[:] = (15, 5), (25, 5)
    model.map = ["S#..F", "....."]
    assert model.world.positions.tolist() == [[5, 5], [25, 5]]
