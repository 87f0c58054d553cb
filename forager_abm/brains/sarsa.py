"""SARSA (Sutton and Barto, section 6.4)."""

import numpy as np

from forager_abm.brains.tabular import TabularBrain
from forager_abm.core.compiling import compiled
from forager_abm.core.protocols import BrainSetup, Observation, Transition

UNDECIDED = -1


@compiled
class Sarsa(TabularBrain):
    """Looks ahead to the action that it will really take, and so chooses it one step early."""

    looks_ahead_to = "Q(s′,a′)"

    def __init__(self, setup: BrainSetup) -> None:
        super().__init__(setup)
        self.next_action = np.full(setup.foragers, UNDECIDED)
        self.next_explores = np.zeros(setup.foragers, np.bool_)

    def act(self, observation: Observation) -> int:
        forager = observation.forager
        if self.next_action[forager] == UNDECIDED:
            return super().act(observation)
        self.explored = bool(self.next_explores[forager])
        return int(self.next_action[forager])

    def learn(self, transition: Transition) -> None:
        if transition.terminated:  # nothing follows a true ending
            next_value = 0.0
        else:
            action, self.next_explores[transition.forager] = self.choose(transition.next_state)
            self.next_action[transition.forager] = action
            next_value = float(self.q[transition.next_state, action])
        self.update(transition, next_value)

    def end_episode(self) -> None:
        super().end_episode()
        self.next_action.fill(UNDECIDED)
