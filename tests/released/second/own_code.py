"""A user's worlds and brains, uncompiled, as the second release's manual had them written."""

import random

import numpy as np


class Gusty:
    """A corridor that draws from all three generators."""

    actions = ("left", "right")

    def __init__(self, setup, length=5, gust=0.2):
        self.states, self.gust, self.rng = length, gust, setup.rng
        self.at = np.zeros(setup.foragers, int)

    def reset(self):
        self.at[:] = self.rng.integers(2)

    def state(self, forager):
        return self.at[forager]

    def step(self, actions):
        moves = 2 * actions - 1 - (random.random() < self.gust)
        self.at[:] = np.clip(self.at + moves, 0, self.states - 1)
        terminated = self.at == self.states - 1
        return np.where(terminated, 10.0, -1.0) + np.random.normal(0, 0.1), terminated  # noqa: NPY002


class Foggy:
    """A corridor with a state and noisy features. Computing those uses up draws."""

    actions = ("left", "right")
    states = 5

    def __init__(self, setup):
        self.at, self.rng = np.zeros(setup.foragers, int), setup.rng

    def reset(self):
        self.at[:] = 0

    def state(self, forager):
        return self.at[forager]

    def features(self, forager):
        return np.array([self.at[forager] / 4, 1.0]) + self.rng.normal(0, 0.3, 2)

    def step(self, actions):
        self.at[:] = np.clip(self.at + 2 * actions - 1, 0, 4)
        terminated = self.at == 4
        return np.where(terminated, 10.0, -self.rng.random()), terminated


class Tabular:
    """Reads only the state."""

    def __init__(self, setup, whim=0.3):
        self.q, self.rng, self.whim = np.zeros((setup.states, setup.actions)), setup.rng, whim

    def act(self, observation):
        if self.rng.random() < self.whim:
            return self.rng.integers(self.q.shape[1])
        return self.q[observation.state].argmax()

    def learn(self, transition):
        ahead = 0 if transition.terminated else 0.9 * self.q[transition.next_state].max()
        taken = transition.state, transition.action
        self.q[taken] += 0.5 * (transition.reward + ahead - self.q[taken])


class Jittery(Tabular):
    """Draws from all three generators."""

    def act(self, observation):
        if random.random() < 0.2:
            return self.rng.integers(self.q.shape[1])
        values = self.q[observation.state]
        return (values + np.random.normal(0, 0.5, len(values))).argmax()  # noqa: NPY002


class Linear:
    """Reads only the features, before a step and after it."""

    def __init__(self, setup):
        self.weights, self.rng = np.zeros((setup.actions, setup.features)), setup.rng

    def act(self, observation):
        self.seen = np.array(observation.features)
        if self.rng.random() < 0.3:
            return self.rng.integers(len(self.weights))
        return (self.weights @ self.seen).argmax()

    def learn(self, transition):
        ahead = (self.weights @ transition.next_features).max() * (not transition.terminated)
        error = transition.reward + 0.9 * ahead - self.weights[transition.action] @ self.seen
        self.weights[transition.action] += 0.1 * error * self.seen
