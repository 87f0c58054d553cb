"""The grid's exact optimum, as users ask for it."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from forager_abm.worlds.grid.maps import GridMap
from forager_abm.core.params import GridParams, RunParams
from forager_abm.core.solving.expectation import expected_episode
from forager_abm.worlds.grid import GridRules, grid_rules
from forager_abm.worlds.grid_table import grid_table
from forager_abm.core.solving.solver import NoOptimumError, Optimum, find_optimum

QUICK_CELLS = 40_000  # a slippery map up to this size is solved in the blink of an eye


@dataclass(frozen=True)
class Solution:
    """The best that a lone forager can do from its start."""

    start_value: float  # the best expected discounted return, with no step limit
    episode_reward: float  # what that policy earns in an episode, undiscounted, within the limit
    episode_steps: float
    success_rate: float
    path: list[tuple[int, int]]  # (x, y) from the start, if each move goes the likeliest way
    policy: list[str]  # the map, with an arrow in every cell where a forager can stand
    optimum: Optimum = field(repr=False)  # Q-values and the policy, for every cell


def solve(**parameters: Any) -> Solution:
    """Solve the grid that these `GridModel` parameters describe."""
    params = GridParams(**parameters)
    if "foragers" in parameters and params.foragers != 1:
        raise ValueError("foragers: the optimum is defined for a lone forager only")
    return solution_for(params)


def is_worth_solving(params: RunParams) -> bool:
    """Whether solving adds little to a run. It does add much to a short one on a large, icy map."""
    if not isinstance(params, GridParams) or not params.slip:
        return True
    cells = len(params.map.cells)
    return cells <= QUICK_CELLS or params.episodes * params.max_steps_per_episode >= 100 * cells


def solution_for(params: GridParams, forager: int = 0) -> Solution:
    """The optimum that this forager would have if it were alone."""
    home = params.map.starts[forager % len(params.map.starts)]
    limit = params.max_steps_per_episode
    answer = _solve(params.map, grid_rules(params), params.gamma, home, limit)
    if isinstance(answer, str):
        raise NoOptimumError(answer)
    return answer


@lru_cache(maxsize=32)
def _solve(
    grid_map: GridMap, rules: GridRules, gamma: float, home: int, max_steps: int
) -> Solution | str:
    """A solution, or why there is none: that takes longest to find out, so it is kept too."""
    table = grid_table(grid_map, rules, home)
    cells = np.array(grid_map.nearest_first[len(grid_map.items) :])  # where a forager can stand
    try:
        optimum = find_optimum(table, cells, gamma)
    except NoOptimumError as error:
        return str(error)
    episode = expected_episode(table, optimum.policy, home, max_steps)
    for shared in (optimum.q, optimum.is_optimal, optimum.policy):
        shared.flags.writeable = False
    return Solution(
        start_value=float(optimum.q[home].max()),
        episode_reward=episode.reward,
        episode_steps=episode.steps,
        success_rate=float(episode.endings[grid_map.items].sum()),
        path=[divmod(cell, grid_map.width)[::-1] for cell in _likeliest_path(optimum, home)],
        policy=_arrows(optimum.policy, cells, grid_map),
        optimum=optimum,
    )


def _arrows(policy: np.ndarray, cells: np.ndarray, grid_map: GridMap) -> list[str]:
    letters = np.frombuffer(grid_map.cells, np.uint8).copy()
    letters[cells] = np.frombuffer(b"^>v<", np.uint8)[policy[cells]]
    return [row.tobytes().decode() for row in letters.reshape(-1, grid_map.width)]


def _likeliest_path(optimum: Optimum, state: int) -> list[int]:
    table = optimum.table
    path: dict[int, None] = {}  # an ordered set
    while state not in path:
        path[state] = None
        choice = state, optimum.policy[state]
        outcome = *choice, table.probs[choice].argmax()
        state = int(table.successors[outcome])
        if table.terminated[outcome]:
            return [*path, state]
    return list(path)
