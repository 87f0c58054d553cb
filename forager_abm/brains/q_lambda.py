"""Watkins's Q(λ), with replacing traces (Sutton and Barto, section 12.10)."""

from forager_abm.brains.choosing import best_value
from forager_abm.brains.q_learning import QLearning
from forager_abm.brains.traces import WithTraces
from forager_abm.core.contract import Observation, Transition
from forager_abm.jit import compiled


@compiled
class QLambda(WithTraces, QLearning):
    """Q-learning, where each update also reaches back, as far as the last exploring move."""

    def act(self, observation: Observation) -> int:
        action = super().act(observation)
        self.cut_if_exploring(observation.forager, observation.state, action)
        return action

    def follow(self, transition: Transition, next_action: int) -> None:
        """In a fit, the subject acts in its place."""
        self.cut_if_exploring(transition.forager, transition.state, transition.action)

    def cut_if_exploring(self, forager: int, state: int, action: int) -> None:
        values = self.values(state)
        if values[action] < best_value(values):  # what follows says nothing of the best policy
            self.cut_traces(forager)

    def forget(self, forager: int) -> None:
        self.cut_traces(forager)
