"""GAMA's Smart Forager as a Mesa model."""

from functools import cached_property

import numpy as np
import pandas as pd
from mesa.discrete_space import Cell, CellAgent, OrthogonalVonNeumannGrid

from forager_abm.core import results
from forager_abm.core.run import Run
from forager_abm.worlds.grid.maps import NO_FOOTING
from forager_abm.models.base import ForagerModel
from forager_abm.models.forager import Forager
from forager_abm.core.params import GridParams
from forager_abm.worlds.grid import ACTION_NAMES


class GridForager(Forager, CellAgent):
    """A forager that stands in a cell of the model's Mesa grid."""

    @property
    def cell(self) -> Cell:
        return self.model.grid[self.coordinate]

    @cell.setter
    def cell(self, cell: Cell) -> None:
        x, y = cell.coordinate
        state = y * self.model.params.map.width + x
        if self.model.params.map.cells[state] in NO_FOOTING:
            raise ValueError(f"a forager cannot stand at {cell.coordinate}")
        self.body.state = state
        self.enter(cell)

    @property
    def coordinate(self) -> tuple[int, int]:
        """(x, y), from the top left."""
        y, x = divmod(self.body.state, self.model.params.map.width)
        return x, y

    def enter(self, cell: Cell) -> None:
        """Tell Mesa's grid where this forager is."""
        CellAgent.cell.fset(self, cell)  # type: ignore[attr-defined]


class GridModel(ForagerModel):
    """With its defaults, Killian Trouillet's Smart Forager tutorial for GAMA, cycle for cycle.

    >>> model = GridModel(alpha=0.2, rng=0)
    >>> model.run_episodes()
    >>> model.history.tail()
    """

    params_class = GridParams
    forager_class = GridForager
    action_names = ACTION_NAMES

    @cached_property
    def grid(self) -> OrthogonalVonNeumannGrid:
        """Mesa's grid, made when first asked for: that takes longer than a whole compiled run."""
        size = self.params.map.width, self.params.map.height
        grid = OrthogonalVonNeumannGrid(size, torus=False, random=self.random)
        self._place_foragers(grid)
        return grid

    def _place_foragers(self, grid: OrthogonalVonNeumannGrid) -> None:
        for forager in self.agents_by_type[self.forager_class]:
            forager.enter(grid[forager.coordinate])

    def _catch_up(self) -> None:
        super()._catch_up()
        if "grid" in self.__dict__:
            self._place_foragers(self.grid)

    @property
    def regret(self) -> pd.Series:
        """For each episode, how much less it earned than the optimal policy does on average."""
        self.run.require_solution()
        if self.run.optimum_moved:
            raise ValueError("regret is not defined for a run whose optimum was changed on the way")
        episodes = pd.RangeIndex(1, self.episode + 1, name="episode")
        return pd.Series(results.regret(self.run), episodes, name="regret")

    @property
    def optimal_from(self) -> int | None:
        """The episode after which the greedy policy was optimal and stayed so, if there is one."""
        self.run.require_solution()
        self._tabular_brain(0)
        if (run := self._judged_run()) is self.run:
            raise ValueError("optimal_from is not defined for a run that was changed on the way")
        return results.optimal_from(run)

    def _judged_run(self) -> Run:
        """The run again from its seed, judged this time. So only those who ask pay for solving."""
        run = self.run
        if run.optimum_moved or run.params.foragers > 1 or not results.has_table(run).all():
            return run
        again = Run(run.params, run.seed, judged=True)
        again.advance(episodes=run.episodes_done)
        again.advance(cycles=run.world.episode.clock - again.world.episode.clock)
        same_table = np.array_equal(again.team.q, run.team.q)  # type: ignore[attr-defined]
        return again if same_table and (again.rows["reward"] == run.rows["reward"]).all() else run

    def _state_index(self) -> pd.MultiIndex:
        y, x = np.divmod(np.arange(self.run.world.state_count()), self.params.map.width)
        return pd.MultiIndex.from_arrays([x, y], names=["x", "y"])
