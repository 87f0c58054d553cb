"""Level-based foraging as a Mesa model."""

from functools import cached_property

from mesa.discrete_space import Cell, CellAgent, OrthogonalVonNeumannGrid, PropertyLayer

from forager_abm.models.forager import Forager
from forager_abm.models.model import ForagerModel
from forager_abm.params.composing import params_class
from forager_abm.params.declaring import document
from forager_abm.params.runs import RunParams
from forager_abm.worlds.levels.rules import Levels


class Loader(Forager, CellAgent):
    """A forager in a cell of the model's Mesa grid, whose x is the column and y the row.

    Setting its `cell` puts it there. `choose(action)` moves it by the rules.
    """

    @property
    def cell(self) -> Cell:
        row, column, _ = self.model.world.foragers[self.index].tolist()
        return self.model.grid[column, row]

    @cell.setter
    def cell(self, cell: Cell) -> None:
        column, row = cell.coordinate
        if not self.model.world.is_open(row, column):
            raise ValueError(f"an item lies at {cell.coordinate}, so no forager can stand there")
        self.model.world.foragers[self.index, :2] = row, column

    @property
    def level(self) -> int:
        """It is drawn anew for each episode."""
        return int(self.model.world.foragers[self.index, 2])

    @property
    def loaded(self) -> int:
        """The items that it has helped to load in this episode so far."""
        return int(self.model.world.loaded[self.index])


class LevelsModel(ForagerModel):
    """Foragers who must load heavy items together, with a network that was trained to.

    >>> model = LevelsModel(task="8x8-2p-2f-c", episodes=20, rng=0)
    >>> model.run_episodes()
    >>> model.history.cleared.mean()

    `rng` is the seed, and `world` may be a subclass of `Levels`. With `episodes_per_step`, each
    step runs that many episodes at full speed.
    """

    world_class = Levels
    forager_class = Loader

    @cached_property
    def _grid(self) -> OrthogonalVonNeumannGrid:
        size = self.world.size, self.world.size
        grid = OrthogonalVonNeumannGrid(size, random=self.random)
        grid.add_property_layer(PropertyLayer("item_level", size, default_value=0, dtype=int))
        return grid

    @property
    def grid(self) -> OrthogonalVonNeumannGrid:
        """Mesa's grid as things are now. Its layer `item_level` is a copy of the world's items."""
        layer = self._grid.item_level.data
        layer.flags.writeable = True
        layer.fill(0)
        rows, columns, levels = self.world.items.T
        layer[columns, rows] = levels
        layer.flags.writeable = False  # a change here would not reach the world
        places = self.world.foragers.tolist()
        for forager, (row, column, _) in zip(self.foragers_by_index, places, strict=True):
            CellAgent.cell.fset(forager, self._grid[column, row])  # type: ignore[attr-defined]
        return self._grid

    def _catch_up(self) -> None:
        super()._catch_up()
        if "_grid" in self.__dict__:  # someone may have kept the grid, or a cell
            _ = self.grid


document(LevelsModel, params_class(Levels, RunParams))
