"""Maximisation bias (Sutton and Barto, example 6.7).

forager run examples/maximisation_bias.py:MaximisationBias --brain double-q

From the start, right ends the episode for 0. Left leads to a casino, where every bet loses 0.1 on
average. But the luckiest of ten bets looks like a win, and so Q-learning keeps going left.
"""

import numpy as np

from forager_abm import compiled

START, CASINO = 0, 1


@compiled
class MaximisationBias:
    actions = tuple(f"{'right' if n % 2 else 'left'}, or bet {n}" for n in range(10))
    states = 2
    columns = {"went_left": bool}
    defaults = {"episodes": 300, "gamma": 1, "epsilon": 0.1, "epsilon_decay": 1, "ties": "random"}

    def __init__(self, setup, mean_win=-0.1, spread=1.0):
        self.mean_win, self.spread, self.rng = mean_win, spread, setup.rng
        self.at = np.zeros(setup.foragers, int)
        self.rewards, self.ended = np.zeros(setup.foragers), np.zeros(setup.foragers, bool)

    def reset(self):
        for forager in range(len(self.at)):
            self.at[forager], self.rewards[forager], self.ended[forager] = START, 0.0, False

    def state(self, forager):
        return self.at[forager]

    def step(self, actions):
        for forager in range(len(actions)):
            if self.at[forager] == CASINO:
                self.rewards[forager] = self.rng.normal(self.mean_win, self.spread)
                self.ended[forager] = True
            elif actions[forager] % 2:
                self.ended[forager] = True
            elif not self.ended[forager]:
                self.at[forager] = CASINO
        return self.rewards, self.ended

    def report(self, forager, row):
        row["went_left"] = self.at[forager] == CASINO
