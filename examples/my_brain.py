"""A brain of your own: Expected SARSA. Copy it, and change it.

forager run grid --brain examples/my_brain.py:ExpectedSarsa
"""

import numpy as np

from forager_abm import compiled


@compiled  # optional: the same results, at full speed
class ExpectedSarsa:
    needs = ("state",)  # so it suits only worlds that number their states

    def __init__(self, setup):
        self.q = np.zeros((setup.states, setup.actions))
        self.actions, self.rng, self.params = setup.actions, setup.rng, setup.params
        self.epsilon = setup.params.epsilon

    def act(self, observation):
        if not observation.testing and self.rng.random() < self.epsilon:
            return self.rng.integers(self.actions)
        return self.q[observation.state].argmax()

    def learn(self, transition):
        state, action, ahead = transition.state, transition.action, self.q[transition.next_state]
        expected = (1 - self.epsilon) * ahead.max() + self.epsilon * ahead.mean()
        target = transition.reward + (0 if transition.terminated else self.params.gamma * expected)
        td_error = target - self.q[state, action]
        self.q[state, action] += self.params.alpha * td_error

    def end_episode(self):
        self.epsilon *= self.params.epsilon_decay
