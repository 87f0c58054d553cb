"""A user's worlds, for the app to show."""

from typing import ClassVar

import numpy as np


class Corridor:
    """Walk right to the door."""

    actions = ("left", "right")
    training_defaults: ClassVar = {"steps": 100_000}

    def __init__(self, setup, length=5, prize=10.0, notes="notes.txt"):
        self.states, self.prize = length, prize
        self.at = np.zeros(setup.foragers, int)

    def reset(self):
        self.at[:] = 0

    def state(self, forager):
        return self.at[forager]

    def step(self, actions):
        self.at[:] = np.clip(self.at + 2 * actions - 1, 0, self.states - 1)
        terminated = self.at == self.states - 1
        return np.where(terminated, self.prize, -1.0), terminated


class Brittle(Corridor):
    def step(self, actions):
        return 1 / 0
