"""Q-learning (Sutton and Barto, section 6.5)."""

from forager_abm.brains.choosing import best_value
from forager_abm.brains.tabular import TabularBrain
from forager_abm.core.contract import Transition
from forager_abm.jit import compiled


@compiled
class QLearning(TabularBrain):
    """Looks ahead to the best next action, whatever it will really do."""

    def learn(self, transition: Transition) -> None:
        next_value = best_value(self.values(transition.next_state))
        if transition.terminated:  # nothing follows a true ending
            next_value = 0.0
        self.update(transition, next_value)
