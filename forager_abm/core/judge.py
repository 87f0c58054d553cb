"""Checks after each episode whether a Q-table's greedy policy is optimal."""

from typing import Any

import numpy as np

from forager_abm.core.compiling import compiled


@compiled
class Judge:
    """Judges nobody."""

    def approves(self) -> bool:
        return False


@compiled
class TableJudge(Judge):
    """Judges a brain with a `q` against a solution. Without one it approves of nothing."""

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

    def approves(self) -> bool:
        """Whether every action that the greedy policy can come to take is an optimal one."""
        if len(self.ends) == 0:
            return False
        q = self.brain.q
        checked, count, faultless, ends = 0, self.reach(self.start, 0), True, False
        while faultless and checked < count:
            state = self.reached[checked]
            checked += 1
            best = q[state, 0]
            for action in range(1, q.shape[1]):
                best = max(best, q[state, action])
            for action in range(q.shape[1]):
                if q[state, action] == best:
                    faultless &= self.is_optimal[state, action]
                    ends |= self.ends[state, action]
                    for outcome in range(self.successors.shape[2]):
                        count = self.reach(self.successors[state, action, outcome], count)
                    if not self.random_ties:
                        break
        for index in range(count):
            self.is_reached[self.reached[index]] = False
        return faultless and (ends or not self.must_end)

    def reach(self, state: int, count: int) -> int:
        if state < 0 or self.is_reached[state]:
            return count
        self.reached[count], self.is_reached[state] = state, True
        return count + 1
