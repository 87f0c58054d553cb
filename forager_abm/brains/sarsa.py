"""SARSA (Sutton and Barto, section 6.4)."""

from typing import Any

import numpy as np

from forager_abm.brains.tabular import TabularBrain
from forager_abm.core.contract import BrainSetup, Observation, Transition
from forager_abm.jit import compiled

UNDECIDED = -1


@compiled
class Sarsa(TabularBrain):
    """Looks ahead to the action that it will really take, and so chooses it one step early."""

    looks_ahead_to = "Q(s′,a′)"
    subjects_next = UNDECIDED  # in a fit, the next action of the subject that it follows

    def __init__(self, setup: BrainSetup, **keywords: Any) -> None:
        super().__init__(setup, **keywords)
        self.next_action = np.full(setup.foragers, UNDECIDED)
        self.next_explores = np.zeros(setup.foragers, np.bool_)
        self.next_chances = np.zeros(setup.actions)  # in a fit, those of that action's choice

    def act(self, observation: Observation) -> int:
        forager = observation.forager
        if observation.testing or self.next_action[forager] == UNDECIDED:
            return super().act(observation)
        self.explored = bool(self.next_explores[forager])
        return int(self.next_action[forager])

    def learn(self, transition: Transition) -> None:
        forager, next_state = transition.forager, transition.next_state
        if transition.terminated:  # nothing follows a true ending
            self.next_action[forager], next_value = UNDECIDED, 0.0
        else:
            action, self.next_explores[forager] = self.choose(self.values(next_state))
            if self.subjects_next != UNDECIDED:
                action = self.subjects_next
            self.next_action[forager], next_value = action, float(self.q[next_state, action])
        self.update(transition, next_value)

    def follow(self, transition: Transition, next_action: int) -> None:
        """In a fit, the subject chooses in its place: also early, before the coming update."""
        self.subjects_next = next_action
        self.next_chances[:] = self.chances(self.values(transition.next_state))

    def probabilities(self, observation: Observation) -> np.ndarray:
        if self.subjects_next == UNDECIDED:
            return super().probabilities(observation)
        return self.next_chances.copy()

    def forget(self, forager: int) -> None:
        """This forager's episode is cut off, though others may go on."""
        self.next_action[forager] = UNDECIDED

    def end_episode(self) -> None:
        super().end_episode()
        self.next_action.fill(UNDECIDED)
