"""Arrays that depend only on the map, so worlds with the same map share them."""

from functools import lru_cache

import numpy as np

from forager_abm.worlds.maps import OBSTACLE, GridMap

DX = np.array([0, 1, 0, -1])
DY = np.array([-1, 0, 1, 0])
TURNS = np.array([0, 1, 3])  # quarter turns from the chosen direction: none, right, left


@lru_cache(maxsize=8)
def neighbours_of(grid_map: GridMap) -> np.ndarray:
    """The next cell from each cell in each direction, or the same cell if the way is blocked."""
    cells = np.arange(len(grid_map.cells))[:, None]
    y, x = np.divmod(cells, grid_map.width)
    targets = (y + DY).clip(0, grid_map.height - 1) * grid_map.width
    targets += (x + DX).clip(0, grid_map.width - 1)
    blocked = np.frombuffer(grid_map.cells, np.uint8)[targets] == OBSTACLE
    return _read_only(np.where(blocked, cells, targets).astype(np.int32))


@lru_cache(maxsize=8)
def features_of(grid_map: GridMap) -> np.ndarray:
    cells = np.arange(len(grid_map.cells))
    y, x = np.divmod(cells, grid_map.width)
    blocked = neighbours_of(grid_map) == cells[:, None]
    return _read_only(np.column_stack([x / max(x.max(), 1), y / max(y.max(), 1), blocked]))


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array
