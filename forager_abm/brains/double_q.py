"""Double Q-learning (Sutton and Barto, section 6.7)."""

from typing import Any

import numpy as np

from forager_abm.brains.choosing import greedy
from forager_abm.brains.explaining import bellman_lines
from forager_abm.brains.tabular import TabularBrain, bellman_update
from forager_abm.core.contract import BrainSetup, Transition
from forager_abm.core.draws import below
from forager_abm.jit import compiled


@compiled
class DoubleQ(TabularBrain):
    """One table picks the best next action, and the other says what that is worth.

    So a value that is too high by luck is not passed on. It acts on `q`, which is their mean.
    """

    def __init__(self, setup: BrainSetup, **keywords: Any) -> None:
        super().__init__(setup, **keywords)
        self.tables = np.zeros((2, *self.q.shape))
        if self.q.any():
            self.tables[:] = self.q
        self.updated = 0  # which of them learnt last

    def learn(self, transition: Transition) -> None:
        state, action, next_state = transition.state, transition.action, transition.next_state
        self.updated = below(2, self.rng)
        one, other = self.tables[self.updated], self.tables[1 - self.updated]

        best = greedy(self.if_allowed(next_state, one[next_state]), self.random_ties, self.rng)
        self.next_value = 0.0 if transition.terminated else float(other[next_state, best])
        self.old_value = float(one[state, action])
        one[state, action] = self.new_value = bellman_update(
            self.old_value, transition.reward, self.next_value, self.alpha, self.gamma
        )
        self.q[state, action] = (one[state, action] + other[state, action]) / 2
        self.count_visit(state, action)

    def explain(self, transition: Transition) -> list[str]:
        one, other = ("Q₂", "Q₁") if self.updated else ("Q₁", "Q₂")
        remark = f"A coin chose {one} to learn. Q is the mean of Q₁ and Q₂."
        return bellman_lines(self, transition, remark, one, f"{other}(s′, argmax {one})")

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"tables": self.tables}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        super().load_state_dict(saved)
        self.tables[:] = saved.get("tables", self.q)
