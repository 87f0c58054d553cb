"""GAMA's Smart Forager as a Mesa model."""

from functools import cached_property

from mesa.discrete_space import Cell, CellAgent, OrthogonalVonNeumannGrid, PropertyLayer

from forager_abm.models.forager import Forager
from forager_abm.models.model import ForagerModel
from forager_abm.params.composing import params_class
from forager_abm.params.declaring import document
from forager_abm.params.runs import RunParams
from forager_abm.worlds.grid.rules import Grid
from forager_abm.worlds.maps import NO_FOOTING


class GridForager(Forager, CellAgent):
    """A forager that stands in a cell of the model's Mesa grid.

    Setting its `cell` puts it there, and earns nothing. `choose(action)` moves it by the rules.
    """

    @property
    def cell(self) -> Cell:
        return self.model.grid[self.coordinate]

    @cell.setter
    def cell(self, cell: Cell) -> None:
        x, y = cell.coordinate
        world = self.model.world
        if world.terrain[y * world.width + x] in NO_FOOTING:
            raise ValueError(f"a forager cannot stand at {cell.coordinate}")
        world.cells[self.index] = y * world.width + x
        self.model.run.optimum_moved = True
        self.enter(cell)

    @property
    def coordinate(self) -> tuple[int, int]:
        """(x, y), from the top left."""
        y, x = divmod(int(self.model.world.cells[self.index]), self.model.world.width)
        return x, y

    def enter(self, cell: Cell) -> None:
        """Tell Mesa's grid where this forager is."""
        CellAgent.cell.fset(self, cell)  # type: ignore[attr-defined]


class GridModel(ForagerModel):
    """With its defaults, Killian Trouillet's Smart Forager tutorial for GAMA, cycle for cycle.

    >>> model = GridModel(alpha=0.2, rng=0)
    >>> model.run_episodes()
    >>> model.history.tail()

    `rng` is the seed, and `world` may be a subclass of `Grid`. With `episodes_per_step`, each step
    runs that many episodes at full speed.
    """

    world_class = Grid
    forager_class = GridForager

    @cached_property
    def grid(self) -> OrthogonalVonNeumannGrid:
        """Mesa's grid. It is made on first use, as that takes longer than a whole compiled run.

        Its layer `terrain` has the `ord` of each cell's letter. To change that, set the `map`.
        """
        size = self.world.width, self.world.height
        grid = OrthogonalVonNeumannGrid(size, torus=False, random=self.random)
        grid.add_property_layer(PropertyLayer("terrain", size, default_value=0, dtype=int))
        self._show_on(grid)
        return grid

    def _show_on(self, grid: OrthogonalVonNeumannGrid) -> None:
        for forager in self.foragers_by_index:
            forager.enter(grid[forager.coordinate])  # type: ignore[attr-defined]
        letters = grid.terrain.data
        letters.flags.writeable = True
        letters[:] = self.world.terrain.reshape(self.world.height, -1).T
        letters.flags.writeable = False  # a change here would not reach the world

    def _catch_up(self) -> None:
        super()._catch_up()
        if "grid" in self.__dict__:
            self._show_on(self.grid)


document(GridModel, params_class(Grid, RunParams))
