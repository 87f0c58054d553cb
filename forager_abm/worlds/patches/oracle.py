"""A baseline for the patches, which knows more than any learner can."""

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation
from forager_abm.jit import compiled
from forager_abm.worlds.patches.rules import PATCHES, WAIT


@compiled
class Oracle:
    """Cheats by reading the timers, and pushes an armed patch at once, the fastest first."""

    needs = ("discrete",)
    shared = True

    def __init__(self, setup: BrainSetup) -> None:
        self.world = setup.world

    def act(self, observation: Observation) -> int:
        world, choice, shortest = self.world, WAIT, np.inf
        for patch in range(PATCHES):
            if world.elapsed[patch] >= world.intervals[patch] and world.means[patch] < shortest:
                choice, shortest = patch, world.means[patch]
        return choice
