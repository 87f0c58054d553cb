"""The grid as a transition table for a lone forager, made from the world's own `move`."""

import numpy as np

from forager_abm.core.compiling import kernel
from forager_abm.worlds.grid.maps import GridMap
from forager_abm.core.protocols import ACTIONS
from forager_abm.worlds.grid import TURNS, GridRules, move, neighbours_of, turn_chances
from forager_abm.core.solving.solver import TransitionTable


def grid_table(grid_map: GridMap, rules: GridRules, home: int) -> TransitionTable:
    chances = turn_chances(rules.slip)
    terrain = np.frombuffer(grid_map.cells, np.uint8)
    directions = (np.arange(ACTIONS)[:, None] + TURNS[chances > 0]) % ACTIONS
    targets = np.ascontiguousarray(neighbours_of(grid_map)[:, directions])
    successors, rewards, terminated = tabulate(rules, terrain, targets, home)
    probs = np.broadcast_to(chances[chances > 0], targets.shape)
    return TransitionTable(successors, rewards, probs, terminated)


@kernel
def tabulate(
    rules: GridRules, terrain: np.ndarray, targets: np.ndarray, home: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = targets.shape
    successors, rewards, ends = (
        np.empty(shape, np.int32),
        np.empty(shape),
        np.empty(shape, np.bool_),
    )
    for at in np.ndindex(shape):
        successors[at], rewards[at], ends[at] = move(rules, terrain, at[0], int(targets[at]), home)
    return successors, rewards, ends
