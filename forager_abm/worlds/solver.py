"""A lone forager's exact optimum on the grid, by value iteration over the world's own `move`."""

from typing import NamedTuple

import numpy as np

from forager_abm.compiling import kernel
from forager_abm.maps import GridMap
from forager_abm.protocols import ACTIONS
from forager_abm.worlds.grid import TURNS, GridRules, move, neighbours_of, turn_chances

TOLERANCE = 1e-14  # relative to the values
MAX_SWEEPS, MAX_UPDATES = 300_000, 1_000_000_000


class NoOptimumError(ValueError):
    """There is no optimum, or the values settle too slowly to find it."""


class Moves(NamedTuple):
    """Everything that can come of each action."""

    successors: np.ndarray  # [cell, action, outcome]
    rewards: np.ndarray  # [cell, action, outcome]
    is_end: np.ndarray  # [cell]: whether a forager eats on arriving there
    chances: np.ndarray  # [outcome]


class Optimum(NamedTuple):
    moves: Moves
    q: np.ndarray  # [cell, action]; 0 where a forager never stands
    is_optimal: np.ndarray  # [cell, action]
    policy: np.ndarray  # of the optimal actions, one that leads to a meal


def find_optimum(grid_map: GridMap, rules: GridRules, gamma: float, home: int) -> Optimum:
    chances = turn_chances(rules.slip)
    terrain = np.frombuffer(grid_map.cells, np.uint8)
    directions = (np.arange(ACTIONS)[:, None] + TURNS[chances > 0]) % ACTIONS
    targets = np.ascontiguousarray(neighbours_of(grid_map)[:, directions])
    moves = Moves(*tabulate(rules, terrain, targets, home), chances[chances > 0])
    cells = np.array(grid_map.nearest_first[len(grid_map.items) :])
    q = _settle(moves, cells, gamma)
    is_optimal = np.isclose(q, q.max(axis=1, keepdims=True), rtol=1e-10, atol=0)
    return Optimum(moves, q, is_optimal, _break_ties(moves, cells, is_optimal))


def _break_ties(moves: Moves, cells: np.ndarray, is_optimal: np.ndarray) -> np.ndarray:
    """Equally good actions can go round in a circle. Of those, prefer one that leads to a meal.

    This is value iteration again, with a reward for eating alone, until that spreads no further.
    """
    meals = moves._replace(rewards=moves.is_end[moves.successors] * 1.0)
    haste, values, reached = np.zeros(is_optimal.shape), np.zeros(len(is_optimal)), -1
    while reached < (reached := int(np.count_nonzero(values))):
        value_iteration(meals, is_optimal, cells, 0.999, values, haste, 1)
    return np.where(is_optimal, haste, -1).argmax(axis=1)


def _pessimistic_value(moves: Moves, cells: np.ndarray, gamma: float) -> float:
    """A first guess from below, so that the food's value spreads over the map in one sweep."""
    worst = min(moves.rewards.min(), 0.0)
    if gamma < 1:
        return worst / (1 - gamma)
    dawdling_costs = (moves.rewards[cells][~moves.is_end[moves.successors[cells]]] < 0).all()
    return worst * (len(cells) + 1) if dawdling_costs else 0.0


def _settle(moves: Moves, cells: np.ndarray, gamma: float) -> np.ndarray:
    values = np.where(moves.is_end, 0.0, _pessimistic_value(moves, cells, gamma))
    q, allowed = np.zeros((len(values), ACTIONS)), np.ones((len(values), ACTIONS), np.bool_)
    sweeps = max(1, 2_000_000 // len(cells))  # at a time, so that Ctrl-C is heard
    for _ in range(0, min(MAX_SWEEPS, MAX_UPDATES // len(cells)), sweeps):
        if value_iteration(moves, allowed, cells, gamma, values, q, sweeps):
            if not np.isfinite(q).all():
                raise NoOptimumError("the rewards are too large to add up")
            return q
    raise NoOptimumError(
        f"with gamma = {gamma} the values do not settle, as when a forager can gain by never "
        "eating: lower gamma, or make the step, bump and pit rewards 0 or less"
    )


@kernel
def tabulate(
    rules: GridRules, terrain: np.ndarray, targets: np.ndarray, home: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    successors = np.empty(targets.shape, np.int32)
    rewards = np.empty(successors.shape)
    is_end = np.zeros(len(terrain), np.bool_)
    for cell, action, outcome in np.ndindex(successors.shape):
        target, reward, eats = move(rules, terrain, cell, int(targets[cell, action, outcome]), home)
        successors[cell, action, outcome] = target
        rewards[cell, action, outcome] = reward
        is_end[target] |= eats
    return successors, rewards, is_end


@kernel
def value_iteration(
    moves: Moves,
    allowed: np.ndarray,
    cells: np.ndarray,
    gamma: float,
    values: np.ndarray,
    q: np.ndarray,
    sweeps: int,
) -> bool:
    """V(s) ← max over a of Σ p [r + γ V(s')], in place. Says whether the values have settled."""
    successors, rewards, _, chances = moves
    for _sweep in range(sweeps):
        change = size = 0.0
        for cell in cells:
            best = -np.inf
            for action in range(ACTIONS):
                expected = 0.0
                for outcome in range(len(chances)):
                    future = gamma * values[successors[cell, action, outcome]]
                    expected += chances[outcome] * (rewards[cell, action, outcome] + future)
                q[cell, action] = expected
                if allowed[cell, action]:
                    best = max(best, expected)
            change, size = max(change, abs(best - values[cell])), max(size, abs(best))
            values[cell] = best
        if change <= TOLERANCE * size:
            return True
    return False


@kernel
def expected_episode(
    moves: Moves, policy: np.ndarray, home: int, max_steps: int
) -> tuple[float, float, float]:
    """A policy's expected reward and steps within the step limit, and its chance of eating."""
    successors, rewards, is_end, chances = moves
    presence = np.zeros(len(policy))  # the chance of standing in each cell, still hungry
    presence[home] = 1.0
    reward = steps = eaten = 0.0
    for _ in range(max_steps):
        if eaten > 1 - 1e-13:
            break
        steps += 1 - eaten
        following = np.zeros(len(presence))
        for cell in range(len(policy)):
            if presence[cell] > 1e-30:
                for outcome in range(len(chances)):
                    chance = presence[cell] * chances[outcome]
                    target = successors[cell, policy[cell], outcome]
                    if is_end[target]:
                        eaten += chance
                    else:
                        following[target] += chance
                    reward += chance * rewards[cell, policy[cell], outcome]
        presence = following
    return reward, steps, eaten
