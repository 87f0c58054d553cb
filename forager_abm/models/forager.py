"""The Mesa agent of every world."""

from typing import TYPE_CHECKING, Any

import mesa

from forager_abm.core.contract import Transition

if TYPE_CHECKING:
    from forager_abm.models.model import ForagerModel


class Forager(mesa.Agent):
    """Asks its brain what to do, and tells it what came of that."""

    def __init__(self, model: ForagerModel, index: int) -> None:
        super().__init__(model)
        self.index = index  # the `forager` column of the history

    def step(self) -> None:
        """Observe, and choose an action. The world then carries out everyone's at once."""
        self.model.run.cycle.act(self.index, self.model.testing)

    def choose(self, action: Any) -> None:
        """In a `step` of your own: take this action, instead of asking the brain."""
        cycle = self.model.run.cycle
        if not self.terminated:
            cycle.states[self.index] = self.state
            cycle.env.choose(self.index, action)

    def learn(self) -> None:
        self.model.run.cycle.learn(self.index)

    def remove(self) -> None:
        raise ValueError("a forager cannot leave its world: make a model with fewer foragers")

    @property
    def brain(self) -> Any:
        return self.model.run.brains[self.index]

    @property
    def state(self) -> int:
        return int(self.model.run.env.state(self.index))

    @property
    def terminated(self) -> bool:
        """Whether it has met a true ending, and sits out the rest of the episode."""
        return bool(self.model.run.env.terminated[self.index])

    @property
    def episode_reward(self) -> float:
        """What it has earned in this episode so far."""
        return float(self.model.run.env.episode_rewards[self.index])

    @property
    def transition(self) -> Transition | None:
        """What came of its action in the last cycle, if it took one."""
        return self.model.run.transition(self.index)
