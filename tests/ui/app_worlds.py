"""A user's worlds and a brain, for the app to show."""

from typing import ClassVar

import numpy as np

from examples import corridor
from forager_abm.core.picture import Cells, Disc, Picture
from forager_abm.worlds.arena import Arena


class Corridor(corridor.Corridor):
    """Walk right to the door."""

    training_defaults: ClassVar = {"steps": 100_000}

    def __init__(self, setup, length=5, prize=10.0, notes="notes.txt"):
        super().__init__(setup, length)
        self.prize = prize

    def step(self, actions):
        rewards, terminated = super().step(actions)
        return np.where(terminated, self.prize, rewards), terminated


class Brittle(Corridor):
    def step(self, actions):
        return 1 / 0


class Tug:
    """Pull the rope to the right."""

    actions = ("pull",)
    continuous = True
    defaults: ClassVar = {"foragers": 2, "max_steps_per_episode": 8}

    def __init__(self, setup):
        self.at = 0.0

    def reset(self):
        self.at = 0.0

    def features(self, forager):
        return np.array([self.at])

    def step(self, actions):
        self.at += actions[0, 0] - actions[1, 0]
        return 3 * actions[:, 0], np.zeros(2, bool)

    def picture(self):
        cells = Cells(np.array([[0, 1, 2]]), ("tab:blue", "g", (1, 0.5, 0)))
        return Picture(4, 1, [cells, Disc(3.5, 0.5, 0.4, "C3")])


class Dreamer:
    """A brain that reads one parameter, and says what it needs."""

    needs = ("state",)

    def __init__(self, setup):
        self.epsilon = setup.params.epsilon

    def act(self, observation):
        return 0


class Yard(Arena):
    """It is muddy."""

    defaults: ClassVar = {"map": ["S..", "..F"], "brain": "random", "max_steps_per_episode": 20}
