"""The homework's starting point: plain Q-learning. Copy it to YOUR_NAME.py, and improve it."""

import numpy as np


class Brain:
    def __init__(self, setup):
        self.q = np.zeros((setup.states, setup.actions))
        self.actions, self.rng, self.gamma = setup.actions, setup.rng, setup.params.gamma
        self.alpha, self.epsilon = 0.1, 0.1

    def act(self, observation):
        if not observation.testing and self.rng.random() < self.epsilon:
            return self.rng.integers(self.actions)
        return self.q[observation.state].argmax()

    def learn(self, move):
        ahead = 0 if move.terminated else self.q[move.next_state].max()
        error = move.reward + self.gamma * ahead - self.q[move.state, move.action]
        self.q[move.state, move.action] += self.alpha * error
