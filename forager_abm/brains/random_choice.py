"""A baseline that acts at random."""

from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation, is_continuous
from forager_abm.core.draws import below
from forager_abm.jit import compiled


@compiled
class RandomChoice:
    """Each action has the same chance. Each part of a continuous one is uniform from -1 to 1."""

    needs = ()
    shared = True  # it learns nothing, so one serves every forager

    def __init__(self, setup: BrainSetup) -> None:
        self.actions, self.rng = setup.actions, setup.rng
        if is_continuous(setup.world):
            self.vector = np.zeros(setup.actions)

    def act(self, observation: Observation) -> Any:
        if hasattr(self, "vector"):
            for part in range(self.actions):
                self.vector[part] = 2 * self.rng.random() - 1
            return self.vector
        return below(self.actions, self.rng)

    def probabilities(self, observation: Observation) -> np.ndarray:
        return np.full(self.actions, 1 / self.actions)
