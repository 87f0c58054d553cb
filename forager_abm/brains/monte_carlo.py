"""First-visit Monte Carlo control, with a constant α (Sutton and Barto, sections 5.4 and 6.1)."""

import copy
from typing import Any, Self

import numpy as np

from forager_abm.brains.choosing import best_value
from forager_abm.brains.explaining import number, term
from forager_abm.brains.tabular import TabularBrain, paths_followed
from forager_abm.core.contract import BrainSetup, Transition
from forager_abm.jit import compiled

MOVE = np.dtype([("state", "i4"), ("action", "i4"), ("reward", "f8")], True)
LEAST_ROOM = 1000  # moves in a path. Only a Learner, which has no step limit, can fill one


@compiled
class MonteCarlo(TabularBrain):
    """Waits for the episode's end, then moves each value toward the return that really followed."""

    kept_in_a_change = ("paths",)

    def __init__(self, setup: BrainSetup, **keywords: Any) -> None:
        super().__init__(setup, **keywords)
        count, room = paths_followed(self, setup), setup.params.max_steps_per_episode
        self.paths = np.zeros((count, max(room, LEAST_ROOM)), MOVE)
        self.lengths = np.zeros(count, np.int64)
        self.still_to_come = np.zeros(count)  # the estimated rest of the return, for a cut-off
        self.first_visit = np.zeros(self.q.shape, np.int32)
        self.last_return, self.last_length = 0.0, 0  # for the app to explain

    def learn(self, transition: Transition) -> None:
        path, state, action = (
            transition.forager % len(self.paths),
            transition.state,
            transition.action,
        )
        move = self.paths[path, self.lengths[path]]
        move["state"], move["action"], move["reward"] = state, action, transition.reward
        self.lengths[path] += 1
        self.count_visit(state, action)
        ahead = best_value(self.values(transition.next_state))
        self.still_to_come[path] = 0.0 if transition.terminated else ahead
        if transition.terminated or self.lengths[path] == self.paths.shape[1]:
            self.look_back(path)

    def look_back(self, path: int) -> None:
        moves, length = self.paths[path], self.lengths[path]
        for t in range(length - 1, -1, -1):
            self.first_visit[moves[t]["state"], moves[t]["action"]] = t

        total = float(self.still_to_come[path])
        for t in range(length - 1, -1, -1):
            state, action = moves[t]["state"], moves[t]["action"]
            total = moves[t]["reward"] + self.gamma * total  # G ← r + γ G
            if self.first_visit[state, action] == t:
                old = float(self.q[state, action])
                self.q[state, action] = new = old + self.alpha * (total - old)
                if state == moves[length - 1]["state"] and action == moves[length - 1]["action"]:
                    self.old_value, self.new_value = old, new  # of the last move, to explain it
                    self.last_return, self.last_length = total, length
        self.lengths[path] = 0

    def forget(self, forager: int) -> None:
        """This forager's episode is cut off, though others may go on."""
        self.look_back(forager % len(self.paths))

    def end_episode(self) -> None:
        for path in range(len(self.paths)):
            self.look_back(path)
        super().end_episode()

    def explain(self, transition: Transition) -> list[str]:
        formula = "Q(s,a) ← Q(s,a) + α [G − Q(s,a)], where G is the return"
        path = transition.forager % len(self.paths)
        if waiting := self.lengths[path]:
            return [formula, f"It learns when the episode ends. Moves so far: {waiting}."]
        first, count = self.first_visit[transition.state, transition.action] + 1, self.last_length
        if first < count:
            remark = f"G counts from move {first} of {count}, when it first did this."
            remark += "" if transition.terminated else " Past the cut-off, it is a guess."
        elif transition.terminated:
            remark = "Nothing follows, so G is this reward. Each earlier move has its own G."
        else:
            reward, ahead = term(transition.reward), term(self.still_to_come[path])
            remark = f"Cut off, so G = r + γ max Q(s′,·) = {reward} + {self.gamma:g} × {ahead}"
        new, old, total = number(self.new_value), term(self.old_value), term(self.last_return)
        return [formula, f"{new} ← {old} + {self.alpha:g} × [{total} − {old}]", remark]

    def explain_cut_off(self, transition: Transition) -> list[str]:
        """The update that `end_episode` is about to make, worked out on a copy."""
        ahead = copy.copy(self)
        ahead.q, ahead.lengths = self.q.copy(), self.lengths.copy()
        ahead.first_visit = self.first_visit.copy()
        for path in range(transition.forager % len(self.paths) + 1):
            ahead.look_back(path)
        return ahead.explain(transition)

    def retune(self, fresh: Self, changed: set[str]) -> None:
        """Make room for a step limit that has been raised in mid-run."""
        if (more := fresh.paths.shape[1] - self.paths.shape[1]) > 0:
            self.paths = np.pad(self.paths, ((0, 0), (0, more)))
