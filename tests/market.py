"""A world from outside the package, with five actions, two foragers and a column of its own."""

import numpy as np

from forager_abm import compiled


@compiled
class Market:
    """Foragers on a ring. Stall 2 pays whoever is there alone, and the last stall ends the day."""

    actions = ("stay", "back", "on", "leap back", "leap on")
    strides = np.array([0, -1, 1, -2, 2])
    columns = {"sales": int}
    defaults = {"foragers": 2, "max_steps_per_episode": 12}

    def __init__(self, setup, stalls=7, price=1.5):
        self.states, self.price, self.rng = stalls, price, setup.rng
        self.at = np.zeros(setup.foragers, int)
        self.sales = np.zeros(setup.foragers, int)

    def reset(self):
        self.at[:] = self.rng.integers(2)
        self.sales[:] = 0

    def state(self, forager):
        return self.at[forager]

    def step(self, actions):
        self.at[:] = (self.at + self.strides[actions]) % self.states
        sells = (self.at == 2) & ((self.at == 2).sum() == 1)
        self.sales += sells
        return self.price * sells, self.at == self.states - 3

    def report(self, forager, row):
        row["sales"] = self.sales[forager]
