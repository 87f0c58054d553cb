"""The floor that learners are measured against."""

from forager_abm.core.chance import below
from forager_abm.core.compiling import compiled
from forager_abm.core.protocols import BrainSetup, Observation


@compiled
class RandomChoice:
    needs = ("discrete",)
    shared = True  # it learns nothing, so one serves every forager

    def __init__(self, setup: BrainSetup) -> None:
        self.actions, self.rng = setup.actions, setup.rng

    def act(self, observation: Observation) -> int:
        return below(self.actions, self.rng)
