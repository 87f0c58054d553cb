"""A baseline that acts optimally, in a world that can be solved."""

from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation
from forager_abm.jit import compiled
from forager_abm.solver.optimum import solution_for


@compiled
class Optimal:
    """Follows the policy that value iteration finds for a forager on its own."""

    needs = ("state", "discrete", "outcomes")
    shared = True

    def __init__(self, setup: BrainSetup) -> None:
        # A policy for each start, since a world may send a forager back to its own.
        starts = [setup.world.state(forager) for forager in range(setup.foragers)]
        _, firsts, self.policy_of = np.unique(starts, return_index=True, return_inverse=True)
        solutions = [solution_for(setup.params.checked, int(first)) for first in firsts]
        self.policies = np.array([solution.optimum.policy for solution in solutions], np.int32)

    def act(self, observation: Observation) -> int:
        return int(self.policies[self.policy_of[observation.forager], observation.state])

    @classmethod
    def parameters_in_use(cls, params: Any) -> tuple[str, ...]:
        return ("gamma",)
