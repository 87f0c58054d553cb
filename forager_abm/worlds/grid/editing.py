"""A change of map in the middle of an episode."""

from typing import TYPE_CHECKING

import numpy as np

from forager_abm.worlds.maps import COIN, FLOOR, FOOD, NO_FOOTING

if TYPE_CHECKING:
    from forager_abm.worlds.grid.rules import Grid

KEPT = ("terrain", "cells", "items_left")


def retune(world: Grid, fresh: Grid, changed: set[str]) -> None:
    """What has been eaten stays eaten, and a forager in a new wall goes back to its start."""
    if changed.isdisjoint({"map", "start", "food"}):
        return
    has_fallen = world.terminated & ~world.found
    buried = np.isin(world.layout[world.cells], NO_FOOTING) & ~has_fallen
    world.cells[buried] = world.homes[buried]
    world.terrain[:] = world.layout
    eaten = world.cells[world.found]
    world.terrain[eaten[np.isin(world.layout[eaten], (FOOD, COIN))]] = FLOOR
    world.items_left = int(np.isin(world.terrain, (FOOD, COIN)).sum())
