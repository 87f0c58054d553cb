"""Checks after each episode whether a Q-table's greedy policy is optimal."""

from typing import NamedTuple

import numpy as np

from forager_abm.brains.choosing import best_value
from forager_abm.core.compiling import compilable
from forager_abm.core.solving.optimum import Solution
from forager_abm.core.protocols import ACTIONS


@compilable
class Judge(NamedTuple):
    q: np.ndarray  # the learner's own table; empty when nobody is judged
    random_ties: bool
    home: int
    must_end: bool
    is_optimal: np.ndarray
    successors: np.ndarray  # [state, action, outcome]; -1 where there is none
    ends: np.ndarray  # [state, action]: whether it can end the episode
    reached: np.ndarray  # room for a list of cells
    is_reached: np.ndarray

    def approves(self) -> bool:
        """Whether every action that the greedy policy can come to take is an optimal one."""
        if len(self.q) == 0:
            return False
        self.reached[0], self.is_reached[self.home] = self.home, True
        checked, count, faultless, ends = 0, 1, True, False
        while faultless and checked < count:
            cell = self.reached[checked]
            checked += 1
            best = best_value(self.q[cell])
            for action in range(ACTIONS):
                if self.q[cell, action] == best:
                    faultless &= self.is_optimal[cell, action]
                    ends |= self.ends[cell, action]
                    count = self.reach(self.successors[cell, action], count)
                    if not self.random_ties:
                        break
        for index in range(count):
            self.is_reached[self.reached[index]] = False
        return faultless and (ends or not self.must_end)

    def reach(self, cells: np.ndarray, count: int) -> int:
        for cell in cells:
            if cell >= 0 and not self.is_reached[cell]:
                self.reached[count], self.is_reached[cell] = cell, True
                count += 1
        return count


def make_judge(q: np.ndarray, random_ties: bool, home: int, solution: Solution) -> Judge:
    optimum, table = solution.optimum, solution.optimum.table
    successors = np.where(table.goes_on, table.successors, -1).astype(np.int32)
    ends = (table.terminated & (table.probs > 0)).any(axis=2)
    tables = optimum.is_optimal.copy(), successors, ends
    scratch = np.zeros(len(q), np.int64), np.zeros(len(q), np.bool_)
    return Judge(q, random_ties, home, bool(optimum.can_end[home]), *tables, *scratch)


NO_JUDGE = Judge(
    q=np.zeros((0, ACTIONS)),
    random_ties=False,
    home=0,
    must_end=False,
    is_optimal=np.zeros((0, ACTIONS), np.bool_),
    successors=np.zeros((0, ACTIONS, 0), np.int32),
    ends=np.zeros((0, ACTIONS), np.bool_),
    reached=np.zeros(0, np.int64),
    is_reached=np.zeros(0, np.bool_),
)
