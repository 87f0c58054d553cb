"""The Mesa agent of both worlds."""

from typing import TYPE_CHECKING, Any

import mesa

from forager_abm.brains.user import UserBrain
from forager_abm.core import cycle
from forager_abm.worlds.bodies import Body

if TYPE_CHECKING:
    from forager_abm.models.base import ForagerModel


class Forager(mesa.Agent):
    """Asks its brain what to do, and tells it what came of that."""

    def __init__(self, model: "ForagerModel", index: int) -> None:
        super().__init__(model)
        self.index = index  # the `forager` column of the history

    def step(self) -> None:
        """Observe, and choose an action. The world then resolves everyone's at once."""
        run = self.model.run
        cycle.act(run.world, run.brains[self.index], self.index, self.model.testing)

    def learn(self) -> None:
        run = self.model.run
        cycle.learn(run.world, run.brains[self.index], self.index)

    def remove(self) -> None:
        raise ValueError("a forager cannot leave its world: make a model with fewer foragers")

    @property
    def brain(self) -> Any:
        """A built-in brain, or this forager's instance of a user's class."""
        brain = self.model.run.brains[self.index]
        return brain.of[self.index] if isinstance(brain, UserBrain) else brain

    @property
    def body(self) -> Body:
        """Its state, last action and reward, and this episode's totals, as the world has them."""
        return self.model.run.world.bodies[self.index]
