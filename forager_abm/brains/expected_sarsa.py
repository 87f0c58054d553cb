"""Expected SARSA (Sutton and Barto, section 6.6)."""

import numpy as np

from forager_abm.brains.choosing import best_value, mean_value
from forager_abm.brains.tabular import TabularBrain
from forager_abm.core.contract import Transition
from forager_abm.jit import compiled


@compiled
class ExpectedSarsa(TabularBrain):
    """Looks ahead to all the next actions, each weighted by its chance of being taken."""

    looks_ahead_to = "Σ π(a|s′) Q(s′,a)"

    def learn(self, transition: Transition) -> None:
        values = self.values(transition.next_state)
        if transition.terminated:  # nothing follows a true ending
            next_value = 0.0
        elif self.is_softmax:
            next_value = mean_value(values, self.temperature)
        else:
            best, at_random = best_value(values), mean_value(values, np.inf)
            next_value = (1 - self.epsilon) * best + self.epsilon * at_random
        self.update(transition, next_value)
