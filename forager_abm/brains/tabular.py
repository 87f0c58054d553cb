"""What the brains with a Q-table have in common. Each adds its own `learn`."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from forager_abm.brains.choosing import epsilon_greedy_chances, greedy
from forager_abm.brains.explaining import bellman_lines
from forager_abm.brains.value_based import ValueBrain
from forager_abm.core.contract import BrainSetup, Observation, Transition, is_shared
from forager_abm.jit import compiled
from forager_abm.params.declaring import Control

InitialQ = Annotated[
    float,
    Field(description="Every Q-value at first. A high one makes whatever is untried look best."),
    Control("Initial Q", "RL", (-100, 200, 1), live=False),
]


def bellman_update(
    value: float, reward: float, next_value: float, alpha: float, gamma: float
) -> float:
    """Q(s, a) ← Q(s, a) + α [r + γ Q(s', a') − Q(s, a)]"""
    td_error = reward + gamma * next_value - value
    return value + alpha * td_error


@compiled
class TabularBrain(ValueBrain):
    needs = ("state", "discrete")

    def __init__(self, setup: BrainSetup, initial_q: InitialQ = 0.0, **keywords: Any) -> None:
        super().__init__(setup, **keywords)
        self.q = np.zeros((setup.states, setup.actions))
        if np.any(initial_q):  # zeros take no memory until they are used
            self.q[:] = initial_q  # a Learner may give a whole table

    def values(self, state: int) -> np.ndarray:
        """Q(s, ·)"""
        return self.if_allowed(state, self.q[state])

    def act(self, observation: Observation) -> int:
        values = self.values(observation.state)
        if observation.testing:
            return greedy(values, self.random_ties, self.rng)
        action, self.explored = self.choose(values)
        return action

    def probabilities(self, observation: Observation) -> np.ndarray:
        """π(·|s)"""
        values = self.values(observation.state)
        if observation.testing:
            return epsilon_greedy_chances(values, 0.0, self.random_ties)
        return self.chances(values)

    def update(self, transition: Transition, next_value: float) -> None:
        """Move the value of the action just taken toward its target."""
        state, action = transition.state, transition.action
        self.old_value, self.next_value = float(self.q[state, action]), next_value
        self.q[state, action] = self.new_value = bellman_update(
            self.old_value, transition.reward, next_value, self.schedule.alpha, self.gamma
        )
        self.count_visit(state, action)

    def explain(self, transition: Transition) -> list[str]:
        return bellman_lines(self, transition)

    @classmethod
    def parameters_in_use(cls, params: Any) -> tuple[str, ...]:
        return *super().parameters_in_use(params), *["initial_q"] * (not params.checkpoint)


def paths_followed(brain: Any, setup: BrainSetup) -> int:
    """How many foragers this brain keeps separate records for. Index them by `forager % paths`."""
    return setup.foragers if setup.params.shared_brain or is_shared(type(brain)) else 1
