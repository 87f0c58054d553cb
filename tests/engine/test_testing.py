"""A test episode in mid-training measures the foragers as they are, and changes nothing."""

import random

import numpy as np
import pytest

from forager_abm import ForagerModel, GridModel, PatchModel
from tests.helpers import stepped, trained


class Restless:
    """Changes all it can as it acts: its class's table, itself and the global generator."""

    calls = np.zeros(1, int)

    def __init__(self, setup):
        self.seen = []

    def act(self, observation):
        self.calls[0] += 1
        self.seen.append(observation.state)
        return (self.calls[0] + len(self.seen) + random.randrange(2)) % 4


class Viewed:
    """Its state is read through a view of the array that it writes to."""

    actions, states = ("on",), 4

    def __init__(self, setup):
        self.places = np.zeros((1, 2), int)
        self.x = self.places[:, 1]

    def reset(self):
        self.places[:] = 0

    def state(self, forager):
        return self.x[forager]

    def step(self, actions):
        self.places += 1
        return np.ones(1), self.x == 3


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (GridModel, {"brain": "sarsa", "slip": 0.2, "ties": "random"}),
        (GridModel, {"brain": Restless}),
        (PatchModel, {"brain": "recurrent"}),
    ],
)
def test_the_run_carries_on_as_if_untested(kind, settings):
    settings = settings | {"episodes": 3, "max_steps_per_episode": 60, "rng": 1}
    plain, tested = stepped(kind(**settings), 200), kind(**settings)
    rewards = {stepped(tested, 25).test_episode().reward[0] for _ in range(6)}
    assert stepped(tested, 50).history.equals(plain.history)
    assert len(rewards) > 1


def test_it_shows_what_has_been_learnt_so_far():
    model, steps = GridModel(rng=0), []
    for episodes in (5, 400):
        model.run_episodes(episodes)
        shorter = trained(GridModel(rng=0, episodes=model.episode))
        assert model.test_episode().equals(shorter.test_episode())
        steps.append(model.test_episode().steps[0])
    assert steps == [200, 18]


def test_each_has_its_own_luck():
    model = GridModel(brain="random", rng=0)
    assert len({model.test_episode().reward[0] for _ in range(5)}) > 2


def test_a_view_of_an_array_stays_one():
    assert stepped(ForagerModel(world=Viewed), 1).test_episode().steps[0] == 3
