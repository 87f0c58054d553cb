"""A map as closed squares in a plane: what a point touches, and what a ray meets."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from forager_abm.worlds.maps import FOOD, NO_FOOTING, GridMap, check_reachable, load_map

SIDE = 10.0  # of a map's cell
RANGE = 30.0  # of a ray
BORDER = 4  # cells of obstacle around the map: further than a ray can look
RAYS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
TUTORIAL_STARTS = (
    *((5, 5), (15, 5), (5, 15), (50, 5), (5, 50)),
    *((50, 50), (5, 85), (50, 85), (85, 5), (85, 50)),
)


class ArenaLayout(NamedTuple):
    """Arrays that depend only on the map, so worlds with the same map share them."""

    blocked: np.ndarray  # [row, column], with the border
    blocked_by_column: np.ndarray  # [column, row]
    foods: np.ndarray  # each one's x and y
    foods_by_x: np.ndarray  # their indices, sorted from left to right
    homes: np.ndarray  # the x and y at which each forager starts
    open_cells: np.ndarray  # the x and y of each cell from which food can be reached


@lru_cache(maxsize=8)
def layout_of(grid_map: GridMap, foragers: int) -> ArenaLayout:
    """Pits and holes are obstacles here. A coin is floor, unless the map has no other food."""
    check_reachable(grid_map)
    letters = np.frombuffer(grid_map.cells, np.uint8)
    blocked = np.isin(letters, NO_FOOTING).reshape(grid_map.height, -1)
    blocked = np.pad(blocked, BORDER, constant_values=True)
    foods = np.flatnonzero(letters == FOOD).tolist() or grid_map.items

    def middles(cells: list[int]) -> np.ndarray:
        rows, columns = np.divmod(cells, grid_map.width)
        return (np.column_stack([columns, rows]) + 0.5) * SIDE

    starts = middles(grid_map.starts)
    if grid_map == load_map("gama"):
        starts = np.array(TUTORIAL_STARTS[1:3] if foragers == 2 else TUTORIAL_STARTS, float)
    open_cells = middles(grid_map.flood(foods)[len(foods) :] or grid_map.starts)
    homes = np.resize(starts, (foragers, 2))
    by_x = np.argsort(np.remainder(foods, grid_map.width))
    layout = ArenaLayout(blocked, blocked.T.copy(), middles(foods), by_x, homes, open_cells)
    for array in layout:
        array.flags.writeable = False
    return layout


def length(x: float, y: float) -> float:
    """Not `math.hypot`, which rounds differently in Python and in machine code."""
    return math.sqrt(x * x + y * y)


def cells_at(place: float) -> tuple[int, int]:
    """The first and last row that hold this y, or column for an x. They differ on a border."""
    return math.ceil(place / SIDE) - 1 + BORDER, math.floor(place / SIDE) + BORDER


def touches(blocked: np.ndarray, x: float, y: float) -> bool:
    (left, right), (top, bottom) = cells_at(x), cells_at(y)
    return bool(
        blocked[top, left] or blocked[top, right] or blocked[bottom, left] or blocked[bottom, right]
    )


def first_wall(blocked: np.ndarray, x: float, y: float, dx: int, dy: int, reach: float) -> float:
    """How far x changes, up to `reach`, before a ray crosses into a blocked column.

    With x and y swapped, and the map too, it does the same for rows.
    """
    if dx == 0:
        return reach
    left, right = cells_at(x)
    column = right + 1 if dx > 0 else left - 1
    while True:
        across = abs((column - BORDER + (dx < 0)) * SIDE - x)
        if across >= reach:
            return reach
        top, bottom = cells_at(y + across * dy)
        if blocked[top, column] or blocked[bottom, column]:
            return across
        column += dx
