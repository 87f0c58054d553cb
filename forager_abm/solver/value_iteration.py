"""The exact optimum of any world that has a transition table, by value iteration."""

from typing import NamedTuple

import numpy as np

from forager_abm.jit import kernel

# Both are relative to the terms of a state's own sum, since a distant reward is a tiny one.
SETTLED, TIED = 1e-14, 1e-10
MAX_SWEEPS, MAX_UPDATES = 300_000, 1_000_000_000
UPDATES_AT_A_TIME = 5_000_000  # compiled code cannot hear Ctrl-C, so it returns this often
NEVER = np.iinfo(np.int32).max  # the distance to what cannot be reached


class NoOptimumError(ValueError):
    """There is no optimum, or the values settle too slowly to find it."""


class TransitionTable(NamedTuple):
    """Everything that can come of each action. Each part is [state, action, outcome]."""

    successors: np.ndarray  # a state's number, even where its chance is 0
    rewards: np.ndarray
    probs: np.ndarray
    terminated: np.ndarray

    @property
    def goes_on(self) -> np.ndarray:
        return (self.probs > 0) & ~self.terminated


class Optimum(NamedTuple):
    table: TransitionTable
    q: np.ndarray  # [state, action]; 0 in a state that cannot be reached
    is_optimal: np.ndarray  # [state, action]
    policy: np.ndarray  # of the optimal actions, one that leads to an ending
    can_end: np.ndarray  # [state]: whether that policy can come to a good ending from there
    solved: np.ndarray  # [state]: whether it can be reached


def find_optimum(table: TransitionTable, start: int | np.ndarray, gamma: float) -> Optimum:
    """Solve every state that can be reached from the start, or from any of several."""
    count, actions, _ = table.successors.shape
    starts, goes_on = np.atleast_1d(start), table.goes_on
    reachable = reachable_from(table, starts)
    goes_on &= reachable[:, None, None]
    ends_well = _good_endings(table, reachable)

    # Taken in order of distance from an ending, a value spreads a long way in one sweep.
    last_states = np.unique(np.flatnonzero(ends_well) // ends_well[0].size)
    steps_left = _distances(table.successors, goes_on, last_states, True)
    states = np.flatnonzero(reachable)[np.argsort(steps_left[reachable], kind="stable")]
    q, is_optimal = np.zeros((count, actions)), np.ones((count, actions), np.bool_)
    with np.errstate(over="ignore", invalid="ignore"):
        q[states], is_optimal[states] = _settle(table, states, gamma)

    starts_first = np.concatenate([starts, states[~np.isin(states, starts)]])
    haste = _haste(table, ends_well, is_optimal, starts_first)
    policy = np.where(is_optimal, haste, -1).argmax(axis=1)
    return Optimum(table, q, is_optimal, policy, haste.any(axis=1), reachable)


def reachable_from(table: TransitionTable, starts: np.ndarray) -> np.ndarray:
    """For each state, whether a forager can come to act in it."""
    return _distances(table.successors, table.goes_on, starts, False) < NEVER


def _over_outcomes(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.einsum("sao,sao->sa", weights, values)


def _good_endings(table: TransitionTable, reachable: np.ndarray) -> np.ndarray:
    """The endings that cost nothing or, if all cost something, the cheapest."""
    endings = table.terminated & (table.probs > 0) & reachable[:, None, None]
    return endings & (table.rewards >= min(0, table.rewards[endings].max(initial=-np.inf)))


def _haste(
    table: TransitionTable, ends_well: np.ndarray, is_optimal: np.ndarray, states: np.ndarray
) -> np.ndarray:
    """How soon each optimal action leads to a good ending, since some may go round in a circle.

    This is value iteration again, with a reward for ending alone, until that spreads no further.
    """
    haste, values, reached = np.zeros(is_optimal.shape), np.zeros(len(is_optimal)), -1
    while reached < (reached := int(np.count_nonzero(values))):
        _spread_haste(table, ends_well, is_optimal, states, values, haste)
    return haste


def _settle(table: TransitionTable, states: np.ndarray, gamma: float) -> tuple[np.ndarray, ...]:
    """These states' Q-values, and which of them are the best."""
    position = np.zeros(len(table.successors), np.uint32)
    position[states] = np.arange(len(states))
    successors, rewards, probs, terminated = (part[states] for part in table)
    rewards, ending = _over_outcomes(probs, rewards), _over_outcomes(probs, terminated)
    successors, weights = position[successors], gamma * probs * ~terminated

    # Values are counted from what dawdling for ever would earn. Otherwise a distant reward is
    # lost in rounding beside the cost of the steps.
    dawdling = rewards[ending == 0].max() if (ending == 0).any() else 0.0
    for_ever = dawdling / (1 - gamma) if gamma < 1 else min(dawdling, 0) * (len(states) + 1)
    baseline = for_ever if gamma ** len(states) < 1e-3 else 0.0
    if baseline:
        like_dawdling = np.isclose(rewards, dawdling, rtol=SETTLED, atol=0)
        rewards = np.where(like_dawdling, 0, rewards - dawdling) - gamma * ending * baseline

    values = np.full(len(states), for_ever - baseline, float)
    sweeps = max(1, UPDATES_AT_A_TIME // len(states))
    for _ in range(0, min(MAX_SWEEPS, MAX_UPDATES // len(states)), sweeps):
        if not (change := value_iteration(successors, rewards, weights, values, sweeps)):
            break
    q = rewards + _over_outcomes(weights, values[successors])
    if not np.isfinite(q + baseline).all():
        raise NoOptimumError("the rewards are too large to add up")
    if change > SETTLED * np.abs(rewards).max():  # a value that fades to 0 never quite stops
        raise NoOptimumError(
            f"with gamma = {gamma} the values do not settle, as when a forager can gain by never "
            "ending its episode: lower gamma, or make the rewards along the way 0 or less"
        )
    sizes = np.abs(rewards) + _over_outcomes(weights, np.abs(values)[successors])
    return q + baseline, q >= q.max(axis=1, keepdims=True) - TIED * sizes


@kernel
def value_iteration(
    successors: np.ndarray,
    rewards: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    sweeps: int,
) -> float:
    """V(s) ← max over a of r + Σ γ p V(s'), in place. Gives the last change, or 0 once settled."""
    count, actions, outcomes = successors.shape
    first, change = 0, 0.0
    for sweep in range(sweeps):
        if sweep == sweeps - 1:
            first = 0
        change, unsettled = 0.0, count
        for state in range(first, count):
            best, size = -np.inf, 0.0
            for action in range(actions):
                expected = rewards[state, action]
                for outcome in range(outcomes):
                    future = values[successors[state, action, outcome]]
                    expected += weights[state, action, outcome] * future
                if expected > best:
                    best, size = expected, abs(expected) + abs(rewards[state, action])
            step, values[state] = abs(best - values[state]), best
            if step > SETTLED * size:
                change, unsettled = max(change, step), min(unsettled, state)
        if not change and first == 0:
            return 0.0
        first = unsettled if change else 0  # those before it wait for the next whole sweep
    return change


@kernel
def _spread_haste(
    table: TransitionTable,
    ends_well: np.ndarray,
    is_optimal: np.ndarray,
    states: np.ndarray,
    values: np.ndarray,
    haste: np.ndarray,
) -> None:
    for state in states:
        for action in range(haste.shape[1]):
            expected = 0.0
            for outcome in range(ends_well.shape[2] * is_optimal[state, action]):
                at = state, action, outcome
                future = 0.0 if table.terminated[at] else 0.999 * values[table.successors[at]]
                expected += table.probs[at] * (ends_well[at] + future)
            haste[state, action] = expected
        values[state] = haste[state].max()


@kernel
def _distances(
    successors: np.ndarray, allowed: np.ndarray, sources: np.ndarray, backward: bool
) -> np.ndarray:
    """Breadth first, the fewest allowed transitions from a source to each state, or back."""
    count, each = len(successors), successors[0].size
    targets = successors.ravel()
    last, earlier = np.full(count, -1, np.int32), np.empty(len(targets), np.int32)
    for edge in np.flatnonzero(allowed):  # chain together the edges that leave each state
        state = targets[edge] if backward else edge // each
        earlier[edge], last[state] = last[state], edge
    distances, queue = np.full(count, NEVER, np.int32), list(sources)
    for state in queue:
        distances[state] = 0
    for state in queue:  # grows as we go
        edge = last[state]
        while edge >= 0:
            other = edge // each if backward else targets[edge]
            if distances[other] == NEVER:
                distances[other] = distances[state] + 1
                queue.append(other)
            edge = earlier[edge]
    return distances
