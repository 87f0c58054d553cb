"""Brains that do not learn: the floor and the ceilings that learners are measured against."""

from typing import NamedTuple

import numpy as np

from forager_abm.chance import below
from forager_abm.compiling import compilable
from forager_abm.protocols import ACTIONS, PATCHES, WAIT, Observation, without_learning


@compilable
@without_learning
class RandomBrain(NamedTuple):
    rng: np.random.Generator

    def act(self, observation: Observation) -> int:
        return below(ACTIONS, self.rng)


@compilable
@without_learning
class OptimalBrain(NamedTuple):
    """Follows the policy that value iteration found for a forager on its own."""

    policies: np.ndarray  # [start, state]

    def act(self, observation: Observation) -> int:
        return int(self.policies[observation.forager % len(self.policies), observation.state])


@compilable
@without_learning
class OracleBrain(NamedTuple):
    """Cheats by reading the timers, and pushes an armed patch at once, the fastest first."""

    patches: np.ndarray

    def act(self, observation: Observation) -> int:
        choice, shortest = WAIT, np.inf
        for index in range(PATCHES):
            patch = self.patches[index]
            if patch.elapsed >= patch.interval and patch.mean < shortest:
                choice, shortest = index, patch.mean
        return choice
