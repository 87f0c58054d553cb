"""Watkins's Q(λ), with replacing traces (Sutton and Barto, section 12.10)."""

from forager_abm.brains.choosing import best_value
from forager_abm.brains.q_learning import QLearning
from forager_abm.brains.traces import WithTraces
from forager_abm.core.contract import Observation
from forager_abm.jit import compiled


@compiled
class QLambda(WithTraces, QLearning):
    """Q-learning, where each update also reaches back, as far as the last exploring move."""

    def act(self, observation: Observation) -> int:
        action, values = super().act(observation), self.values(observation.state)
        if values[action] < best_value(values):  # what follows says nothing of the best policy
            self.cut_traces(observation.forager)
        return action

    def forget(self, forager: int) -> None:
        self.cut_traces(forager)
