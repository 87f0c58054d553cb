"""A user's worlds, for the app to show."""

from typing import ClassVar

import numpy as np

from examples import corridor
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


class Yard(Arena):
    defaults: ClassVar = {"map": ["S..", "..F"], "brain": "random", "max_steps_per_episode": 20}
