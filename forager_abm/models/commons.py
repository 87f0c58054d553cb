"""The commons as a Mesa model."""

from functools import cached_property

from mesa.discrete_space import Cell, CellAgent, OrthogonalMooreGrid, PropertyLayer

from forager_abm.models.forager import Forager
from forager_abm.models.model import ForagerModel
from forager_abm.params.composing import params_class
from forager_abm.params.declaring import document
from forager_abm.params.runs import RunParams
from forager_abm.worlds.commons.rules import Commons


class CommonsForager(Forager, CellAgent):
    """A forager in a cell of the model's Mesa grid.

    Setting its `cell` puts it there, and eats nothing. `choose(action)` moves it by the rules.
    """

    @property
    def cell(self) -> Cell:
        y, x = divmod(int(self.model.world.cells[self.index]), self.model.world.size)
        return self.model.grid[x, y]

    @cell.setter
    def cell(self, cell: Cell) -> None:
        x, y = cell.coordinate
        self.model.world.put(self.index, y * self.model.world.size + x)

    @property
    def eaten(self) -> int:
        """How many plants it has eaten in this episode so far."""
        return int(self.model.world.eaten[self.index])


class CommonsModel(ForagerModel):
    """Foragers on a shared pasture, with a network trained either to be selfish or to share.

    >>> model = CommonsModel(sharing=1, episodes=20, rng=0)
    >>> model.run_episodes()
    >>> model.history.groupby("episode").eaten.sum().mean()

    `rng` is the seed, and `world` may be a subclass of `Commons`. With `episodes_per_step`, each
    step runs that many episodes at full speed.
    """

    world_class = Commons
    forager_class = CommonsForager

    @cached_property
    def _grid(self) -> OrthogonalMooreGrid:
        size = self.world.size, self.world.size
        grid = OrthogonalMooreGrid(size, torus=True, random=self.random)
        grid.add_property_layer(PropertyLayer("plants", size, default_value=False, dtype=bool))
        return grid

    @property
    def grid(self) -> OrthogonalMooreGrid:
        """Mesa's grid as things are now. Its layer `plants` is a copy of the world's."""
        plants = self._grid.plants.data
        plants.flags.writeable = True
        plants[:] = self.world.plants.reshape(plants.shape).T
        plants.flags.writeable = False  # a change here would not reach the world
        for forager, cell in zip(self.foragers_by_index, self.world.cells.tolist(), strict=True):
            y, x = divmod(cell, self.world.size)
            CellAgent.cell.fset(forager, self._grid[x, y])  # type: ignore[attr-defined]
        return self._grid

    def _catch_up(self) -> None:
        super()._catch_up()
        if "_grid" in self.__dict__:  # a user may have kept the grid or a cell, so update it
            _ = self.grid


document(CommonsModel, params_class(Commons, RunParams))
