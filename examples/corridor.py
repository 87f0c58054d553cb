"""A world of your own, whole. Copy it, and change it.

forager run examples/corridor.py:Corridor --length 7
"""

import numpy as np

from forager_abm import compiled


@compiled  # optional: the same results, at full speed
class Corridor:
    actions = ("left", "right")

    def __init__(self, setup, length=5):  # each keyword is a parameter
        self.states = length
        self.at = np.zeros(setup.foragers, int)

    def reset(self):
        self.at[:] = 0

    def state(self, forager):
        return self.at[forager]

    def step(self, actions):
        self.at[:] = np.clip(self.at + 2 * actions - 1, 0, self.states - 1)
        terminated = self.at == self.states - 1
        return np.where(terminated, 10.0, -1.0), terminated
