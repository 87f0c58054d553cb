"""The exact optimum of any world that has a transition table, by value iteration."""

import math
from typing import NamedTuple

import numpy as np

from forager_abm.jit import exact_kernel

# Tolerances for a value that has stopped changing, and for two that are equal. Each is relative to
# the size of the state's own terms, since discounting makes a distant reward tiny.
SETTLED, TIED = 1e-14, 1e-10
MAX_SWEEPS, MAX_UPDATES = 300_000, 1_000_000_000
UPDATES_AT_A_TIME = 5_000_000  # Ctrl-C cannot stop compiled code, so it returns this often
FIRST_TERMS = 150_000  # of the first sweeps, in which a small table settles without compiling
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
    is_good_ending = _good_endings(table, reachable)

    # Taken in order of distance from an ending, a value spreads a long way in one sweep.
    last_states = np.unique(np.flatnonzero(is_good_ending) // is_good_ending[0].size)
    steps_left = _distances(table.successors, goes_on, last_states, True)
    states = np.flatnonzero(reachable)[np.argsort(steps_left[reachable], kind="stable")]
    q, is_optimal = np.zeros((count, actions)), np.ones((count, actions), np.bool_)
    with np.errstate(over="ignore", invalid="ignore"):
        q[states], is_optimal[states] = _settle(table, states, gamma)

    starts_first = np.concatenate([starts, states[~np.isin(states, starts)]])
    scores = _ending_scores(table, is_good_ending, is_optimal, starts_first)
    policy = np.where(is_optimal, scores, -1).argmax(axis=1)
    return Optimum(table, q, is_optimal, policy, scores.any(axis=1), reachable)


def reachable_from(table: TransitionTable, starts: np.ndarray) -> np.ndarray:
    """For each state, whether a forager can come to act in it."""
    return _distances(table.successors, table.goes_on, starts, False) < NEVER


def _over_outcomes(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.einsum("sao,sao->sa", weights, values)


def _good_endings(table: TransitionTable, reachable: np.ndarray) -> np.ndarray:
    """The endings that cost nothing or, if all cost something, the cheapest."""
    endings = table.terminated & (table.probs > 0) & reachable[:, None, None]
    return endings & (table.rewards >= min(0, table.rewards[endings].max(initial=-np.inf)))


def _ending_scores(
    table: TransitionTable, is_good_ending: np.ndarray, is_optimal: np.ndarray, states: np.ndarray
) -> np.ndarray:
    """A score for each optimal action, which is higher the sooner it leads to a good ending.

    It breaks ties, since some optimal actions only go round in a circle. This is value iteration
    again, with a reward only for ending, and it stops when that reward spreads no further.
    """
    scores, values, reached = np.zeros(is_optimal.shape), np.zeros(len(is_optimal)), -1
    while reached < (reached := int(np.count_nonzero(values))):
        _spread_ending_scores(table, is_good_ending, is_optimal, states, values, scores)
    return scores


def _settle(table: TransitionTable, states: np.ndarray, gamma: float) -> tuple[np.ndarray, ...]:
    """These states' Q-values, and which of them are the best."""
    position = np.zeros(len(table.successors), np.uint32)
    position[states] = np.arange(len(states))
    successors, rewards, probs, terminated = (part[states] for part in table)
    rewards, ending = _over_outcomes(probs, rewards), _over_outcomes(probs, terminated)
    successors, weights = position[successors], gamma * probs * ~terminated

    # Values are measured from a baseline: what walking on for ever would earn. Otherwise a distant
    # reward would be lost in rounding, beside the much larger cost of the steps.
    step_reward = rewards[ending == 0].max() if (ending == 0).any() else 0.0
    for_ever = step_reward / (1 - gamma) if gamma < 1 else min(step_reward, 0) * (len(states) + 1)
    baseline = for_ever if gamma ** len(states) < 1e-3 else 0.0
    if baseline:
        is_plain_step = np.isclose(rewards, step_reward, rtol=SETTLED, atol=0)
        rewards = np.where(is_plain_step, 0, rewards - step_reward) - gamma * ending * baseline

    values = np.full(len(states), for_ever - baseline, float)
    sweeps = max(1, UPDATES_AT_A_TIME // len(states))
    blocks = [sweeps] * math.ceil(min(MAX_SWEEPS, MAX_UPDATES // len(states)) / sweeps)
    for block in filter(None, [FIRST_TERMS // successors.size, *blocks]):
        if not (change := value_iteration(successors, rewards, weights, values, block)):
            break
    q = rewards + _over_outcomes(weights, values[successors])
    if not np.isfinite(q + baseline).all():
        raise NoOptimumError("the rewards are so large that their sum overflows: scale them down")
    if change > SETTLED * np.abs(rewards).max():  # a value that fades to 0 never quite stops
        raise NoOptimumError(
            f"with gamma = {gamma} the values do not settle, as when a forager can gain by never "
            "ending its episode: lower gamma, or make the rewards along the way 0 or less"
        )
    sizes = np.abs(rewards) + _over_outcomes(weights, np.abs(values)[successors])
    return q + baseline, q >= q.max(axis=1, keepdims=True) - TIED * sizes


@exact_kernel(lambda successors, *rest: successors.size * rest[-1] / 20)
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
        first = unsettled if change else 0  # the next sweep skips the settled states before it
    return change


@exact_kernel(lambda table, *_: table.successors.size / 10)
def _spread_ending_scores(
    table: TransitionTable,
    is_good_ending: np.ndarray,
    is_optimal: np.ndarray,
    states: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
) -> None:
    for state in states:
        for action in range(scores.shape[1]):
            expected = 0.0
            for outcome in range(is_good_ending.shape[2] * is_optimal[state, action]):
                at = state, action, outcome
                future = 0.0 if table.terminated[at] else 0.999 * values[table.successors[at]]
                expected += table.probs[at] * (is_good_ending[at] + future)
            scores[state, action] = expected
        values[state] = scores[state].max()


@exact_kernel(lambda successors, *_: successors.size / 8)
def _distances(
    successors: np.ndarray, allowed: np.ndarray, sources: np.ndarray, backward: bool
) -> np.ndarray:
    """The fewest allowed transitions from a source to each state, or `backward`, to a source."""
    count, each = len(successors), successors[0].size
    targets = successors.ravel()
    last, earlier = np.full(count, -1, np.int32), np.empty(len(targets), np.int32)
    for edge in np.flatnonzero(allowed):  # make a linked list of each state's edges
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
