"""The grid's exact optimum, as users ask for it."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from forager_abm.maps import GridMap
from forager_abm.params import GridParams
from forager_abm.worlds.grid import GridRules, grid_rules
from forager_abm.worlds.solver import NoOptimumError, Optimum, expected_episode, find_optimum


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
    if parameters.get("foragers", 1) != 1:
        raise ValueError("foragers: the optimum is defined for a lone forager only")
    return solution_for(params)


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
    try:
        optimum = find_optimum(grid_map, rules, gamma, home)
    except NoOptimumError as error:
        return str(error)
    episode = expected_episode(optimum.moves, optimum.policy, home, max_steps)
    path = [divmod(cell, grid_map.width)[::-1] for cell in _likeliest_path(optimum, home)]
    for shared in (optimum.q, optimum.is_optimal, optimum.policy):
        shared.flags.writeable = False
    return Solution(
        float(optimum.q[home].max()), *episode, path, _arrows(optimum, grid_map), optimum
    )


def _arrows(optimum: Optimum, grid_map: GridMap) -> list[str]:
    letters = np.frombuffer(grid_map.cells, np.uint8).copy()
    cells = grid_map.nearest_first[len(grid_map.items) :]
    letters[cells] = np.frombuffer(b"^>v<", np.uint8)[optimum.policy[cells]]
    return [row.tobytes().decode() for row in letters.reshape(-1, grid_map.width)]


def _likeliest_path(optimum: Optimum, home: int) -> list[int]:
    outcome = int(np.argmax(optimum.moves.chances))
    path: dict[int, None] = {}  # an ordered set
    cell = home
    while cell not in path:
        path[cell] = None
        cell = int(optimum.moves.successors[cell, optimum.policy[cell], outcome])
        if optimum.moves.is_end[cell]:
            return [*path, cell]
    return list(path)
