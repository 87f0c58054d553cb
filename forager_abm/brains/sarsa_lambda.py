"""SARSA(λ), with replacing traces (Sutton and Barto, section 12.7)."""

from forager_abm.brains.sarsa import Sarsa
from forager_abm.brains.traces import WithTraces
from forager_abm.jit import compiled


@compiled
class SarsaLambda(WithTraces, Sarsa):
    """SARSA, where each update also reaches back along the path that led there."""

    def forget(self, forager: int) -> None:
        super().forget(forager)
        self.cut_traces(forager)
