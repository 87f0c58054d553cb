"""A brain to fit to choices: Q-learning with one learning rate for good news, and one for bad.

fit("choices.csv", "examples/two_rates.py:TwoRates", vary={"alpha": (0, 1), "alpha_loss": (0, 1)})
"""

import numpy as np

from forager_abm import compiled


@compiled  # optional: the same results, at full speed
class TwoRates:
    def __init__(self, setup, alpha=0.1, alpha_loss=0.1, temperature=1.0):
        self.q, self.rng = np.zeros((setup.states, setup.actions)), setup.rng
        self.alpha, self.alpha_loss, self.temperature = alpha, alpha_loss, temperature

    def probabilities(self, observation):
        values = self.q[observation.state]
        weights = np.exp((values - values.max()) / self.temperature)
        return weights / weights.sum()

    def act(self, observation):
        totals = np.cumsum(self.probabilities(observation))
        return np.searchsorted(totals, self.rng.random() * totals[-1])

    def learn(self, transition):
        surprise = transition.reward - self.q[transition.state, transition.action]
        rate = self.alpha if surprise > 0 else self.alpha_loss
        self.q[transition.state, transition.action] += rate * surprise
