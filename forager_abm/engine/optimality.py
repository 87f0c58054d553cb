"""Checks after each episode whether a Q-table's greedy policy is optimal."""

from typing import Any

import numpy as np

from forager_abm.jit import compiled, exact_kernel


@compiled
class OptimalityCheck:
    """For a run that has no Q-table, or no optimum."""

    def holds(self) -> bool:
        return False


@compiled
class TableCheck(OptimalityCheck):
    """Compares a brain's `q` with a solution. Without one, it never holds."""

    def __init__(self, brain: Any, solution: Any = None) -> None:
        self.brain, self.random_ties = brain, bool(getattr(brain, "random_ties", False))
        self.start, self.must_end = 0, False
        self.is_optimal = self.ends = np.zeros((0, 0), np.bool_)
        self.successors = np.zeros((0, 0, 0), np.int32)
        if solution:
            self.start, self.is_optimal = solution.start, solution.optimum.is_optimal.copy()
            self.must_end = bool(solution.optimum.can_end[self.start])
            self.successors, self.ends = solution.successors_and_ends
        self.reached = np.zeros(len(self.ends), np.int64)  # room for a list of states
        self.is_reached = np.zeros(len(self.ends), np.bool_)
        self.taken = np.zeros(len(self.ends), np.int64)  # the greedy action in each reached state
        self.checked, self.held = 0, False  # the states that the last search looked at; its answer

    def holds(self) -> bool:
        q = self.brain.q
        if q.shape != self.is_optimal.shape:
            return False
        if self.random_ties or not takes_the_same(q, self.reached, self.taken, self.checked):
            tables = self.is_optimal, self.successors, self.ends
            room = self.reached, self.is_reached, self.taken
            self.held, self.checked = greedy_is_optimal(
                q, self.random_ties, self.start, self.must_end, tables, room
            )
        return self.held


@exact_kernel(lambda q, *_: 1 + len(q) / 50)
def takes_the_same(q: np.ndarray, states: np.ndarray, taken: np.ndarray, count: int) -> bool:
    """Whether each action is still the first of the best in its state. Mostly it is."""
    is_same = count > 0
    for index in range(count):
        state, chosen = states[index], taken[index]
        value = q[state, chosen] if chosen >= 0 else np.nan
        for action in range(q.shape[1]):
            is_same &= (q[state, action] < value) | (
                (q[state, action] == value) & (action >= chosen)
            )
    return is_same


@exact_kernel(lambda q, *_: 1 + len(q) / 50)
def greedy_is_optimal(
    q: np.ndarray, random_ties: bool, start: int, must_end: bool, tables: Any, room: Any
) -> tuple[bool, int]:
    """Whether every action that the greedy policy can come to take is an optimal one.

    Also how many of the `reached` states decided that.
    """
    (is_optimal, successors, ends), (reached, is_reached, taken) = tables, room
    reached[0], is_reached[start] = start, True
    checked, count, faultless, can_end = 0, 1, True, False
    while faultless and checked < count:
        state = reached[checked]
        taken[checked] = -1  # which stays, if its values hold NaN
        checked += 1
        best = q[state, 0]
        for action in range(1, q.shape[1]):
            best = max(best, q[state, action])
        for action in range(q.shape[1]):
            if q[state, action] == best:
                taken[checked - 1] = action
                faultless &= is_optimal[state, action]
                can_end |= ends[state, action]
                for successor in successors[state, action]:
                    if successor >= 0 and not is_reached[successor]:
                        reached[count], is_reached[successor] = successor, True
                        count += 1
                if not random_ties:
                    break
    for index in range(count):
        is_reached[reached[index]] = False
    return faultless and (can_end or not must_end), checked
