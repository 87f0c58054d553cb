"""Where an observation's features come from."""

from typing import Any

import numpy as np

from forager_abm.jit import compiled
from forager_abm.jit.portable import lent


@compiled
class WorldFeatures:
    def of(self, world: Any, forager: int) -> np.ndarray:
        return lent(world.features(forager))


@compiled
class OneHot:
    """For a world that has only states. Each vector is a window on one array, and costs nothing."""

    def __init__(self, states: int) -> None:
        self.states, self.strip = states, np.zeros(2 * states)
        self.strip[states] = 1.0
        self.strip.flags.writeable = False

    def of(self, world: Any, forager: int) -> np.ndarray:
        first = self.states - world.state(forager)
        return self.strip[first : first + self.states]


@compiled
class NoFeatures:
    """For brains that would not look."""

    def __init__(self) -> None:
        self.nothing = np.zeros(0)

    def of(self, world: Any, forager: int) -> np.ndarray:
        return self.nothing


def senses_of(world: Any, wanted: bool = True) -> Any:
    if not wanted:
        return NoFeatures()
    return WorldFeatures() if hasattr(world, "features") else OneHot(world.states)
