"""The arena as a Mesa model."""

from functools import cached_property
from typing import Any

import numpy as np
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent

from forager_abm.models.forager import Forager
from forager_abm.models.mesa_internals import join_space
from forager_abm.models.model import ForagerModel
from forager_abm.params.composing import params_class
from forager_abm.params.declaring import document
from forager_abm.params.runs import RunParams
from forager_abm.worlds.arena.rules import Arena


class ArenaForager(ContinuousSpaceAgent, Forager):
    """A forager in the model's Mesa space.

    Setting its `position` puts it there, and earns nothing. `choose((ax, ay))` obeys the rules.
    """

    def __init__(self, model: ArenaModel, index: int) -> None:
        Forager.__init__(self, model, index)
        join_space(self, model.space)

    @property
    def position(self) -> np.ndarray:
        """x and y, from the top left. To move it, assign a whole new position."""
        position = self.model.space.agent_positions[self.index].copy()
        position.flags.writeable = False
        return position

    @position.setter
    def position(self, position: Any) -> None:
        x, y = map(float, position)
        if not self.model.world.has_room(x, y):
            raise ValueError(f"a forager cannot stand at {x, y}")
        self.model.world.positions[self.index] = x, y
        self.model.world.is_sorted = False

    @property
    def velocity(self) -> np.ndarray:
        return self.model.world.velocities[self.index].copy()


class ArenaModel(ForagerModel):
    """The continuous world of Killian Trouillet's tutorial for GAMA, with a trained network.

    >>> model = ArenaModel(foragers=10, episodes=1, rng=0)
    >>> model.run_episodes()
    >>> model.history

    `rng` is the seed, and `world` may be a subclass of `Arena`. With `episodes_per_step`, each
    step runs that many episodes at full speed.
    """

    world_class = Arena
    forager_class = ArenaForager

    @cached_property
    def _space(self) -> ContinuousSpace:
        return ContinuousSpace([[0, self.world.width], [0, self.world.height]], random=self.random)

    @property
    def space(self) -> ContinuousSpace:
        """Mesa's continuous space, with the foragers where they are now."""
        foragers = self._space.agent_positions[: self.params.foragers]
        foragers[:] = self.world.positions[: len(foragers)]
        return self._space

    def _catch_up(self) -> None:
        super()._catch_up()
        _ = self.space  # reading it updates it, for a user who has kept a reference


document(ArenaModel, params_class(Arena, RunParams))
