"""Dyna-Q (Sutton and Barto, section 8.2)."""

from typing import Any

import numpy as np

from forager_abm.brains.choosing import best_value
from forager_abm.brains.explaining import bellman_lines
from forager_abm.brains.q_learning import QLearning
from forager_abm.brains.tabular import bellman_update
from forager_abm.core.contract import BrainSetup, Transition
from forager_abm.core.draws import below
from forager_abm.jit import compiled

OUTCOME = np.dtype(
    [("reward", "f8"), ("next_state", "i4"), ("terminal", "?"), ("known", "?")], True
)


@compiled
class DynaQ(QLearning):
    """Q-learning that also learns a model of the world, and plans by replaying moves from it."""

    grows_at_the_end = ("tried",)  # a Learner extends this list when it meets more states

    def __init__(self, setup: BrainSetup, **keywords: Any) -> None:
        super().__init__(setup, **keywords)
        self.planning_steps = setup.params.planning_steps
        self.outcomes = np.zeros(self.q.shape, OUTCOME)  # what each state and action last led to
        self.tried = np.zeros((self.q.size, 2), np.int32)  # those pairs, as a list
        self.tried_count = 0

    def learn(self, transition: Transition) -> None:
        super().learn(transition)
        self.remember(transition)
        for _ in range(self.planning_steps):
            self.plan()

    def remember(self, transition: Transition) -> None:
        outcome = self.entry(transition.state, transition.action)
        outcome["reward"] = transition.reward
        outcome["next_state"] = transition.next_state
        outcome["terminal"] = transition.terminated

    def entry(self, state: int, action: int) -> Any:
        """The model's entry for this move, which planning can pick from now on."""
        outcome = self.outcomes[state, action]
        if not outcome["known"]:
            outcome["known"] = True
            self.tried[self.tried_count, 0], self.tried[self.tried_count, 1] = state, action
            self.tried_count += 1
        return outcome

    def plan(self) -> None:
        """Learn again from a remembered move, picked at random."""
        pair = below(self.tried_count, self.rng)
        state, action = self.tried[pair, 0], self.tried[pair, 1]
        outcome = self.outcomes[state, action]
        next_value = 0.0 if outcome["terminal"] else best_value(self.values(outcome["next_state"]))
        reward = self.planned_reward(state, action)
        self.q[state, action] = bellman_update(
            self.q[state, action], reward, next_value, self.alpha, self.gamma
        )

    def planned_reward(self, state: int, action: int) -> float:
        return float(self.outcomes[state, action]["reward"])

    def explain(self, transition: Transition) -> list[str]:
        remark = f"Then {self.planning_steps} replays, from a model of {self.tried_count} moves."
        return bellman_lines(self, transition, remark)

    @classmethod
    def step_cost(cls, params: Any) -> float:
        return 1 + params.planning_steps / 2

    @classmethod
    def parameters_in_use(cls, params: Any) -> tuple[str, ...]:
        return *super().parameters_in_use(params), "planning_steps"

    def state_dict(self) -> dict[str, Any]:
        model = {f"model.{name}": self.outcomes[name] for name in OUTCOME.names or ()}
        return super().state_dict() | model

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        super().load_state_dict(saved)
        if "model.known" in saved:
            for name in OUTCOME.names or ():
                self.outcomes[name] = saved[f"model.{name}"]
            known = np.argwhere(self.outcomes["known"])
            self.tried[: len(known)], self.tried_count = known, len(known)
