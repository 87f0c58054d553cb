"""Experience replay: the latest transitions, to be learnt from again in a random order."""

import numpy as np

from forager_abm.core.contract import Transition
from forager_abm.core.draws import below
from forager_abm.jit import compiled


@compiled
class Replay:
    def __init__(self, size: int, features: int, actions: int) -> None:
        self.features, self.next_features = np.zeros((size, features)), np.zeros((size, features))
        self.actions, self.rewards = np.zeros(size, np.int64), np.zeros(size)
        self.terminated = np.zeros(size, np.bool_)
        self.next_open = np.zeros((size, actions), np.bool_)  # the actions allowed afterwards
        self.added = 0

    def add(self, features: np.ndarray, transition: Transition) -> int:
        """Keep a transition, in place of the oldest once there is no room. Gives its row."""
        row = self.added % len(self.actions)
        copy(features, self.features[row])
        copy(transition.next_features, self.next_features[row])
        self.actions[row], self.rewards[row] = transition.action, transition.reward
        self.terminated[row] = transition.terminated
        self.added += 1
        return row

    def any_row(self, rng: np.random.Generator) -> int:
        return below(min(self.added, len(self.actions)), rng)


def copy(source: np.ndarray, target: np.ndarray) -> None:
    if len(source) != len(target):
        raise ValueError("the number of features has changed")
    for index in range(len(source)):
        target[index] = source[index]
