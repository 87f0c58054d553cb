"""A user's brain, as the first release's manual had it written."""

import numpy as np


class ExpectedSarsa:
    def __init__(self, setup):
        self.q = np.zeros((setup.states, setup.actions))
        self.rng, self.params = setup.rng, setup.params
        self.epsilon = setup.params.epsilon

    def act(self, observation):
        if not observation.testing and self.rng.random() < self.epsilon:
            return self.rng.integers(4)
        return self.q[observation.state].argmax()

    def learn(self, move):
        ahead = self.q[move.next_state]
        expected = (1 - self.epsilon) * ahead.max() + self.epsilon * ahead.mean()
        target = move.reward + (0 if move.terminal else self.params.gamma * expected)
        error = target - self.q[move.state, move.action]
        self.q[move.state, move.action] += self.params.alpha * error

    def end_episode(self):
        self.epsilon *= self.params.epsilon_decay
