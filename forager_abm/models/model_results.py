"""What a model has to show: its history, its tables, its regret and its pictures."""

from typing import Any

import numpy as np
import pandas as pd

from forager_abm import results
from forager_abm.core.contract import has_transitions
from forager_abm.engine.changing import is_edited
from forager_abm.engine.run import Run
from forager_abm.engine.saving import table_checkpoint
from forager_abm.engine.step_table import StepTable, state_names
from forager_abm.files import PathLike, refuse_to_overwrite
from forager_abm.solver.optimum import lone_solution, solution_if_any


class ModelResults:
    """The part of `ForagerModel` that only looks at its run."""

    run: Run
    _step_table: StepTable | None = None

    def _agents_are_customised(self) -> bool:
        raise NotImplementedError

    @property
    def params(self) -> Any:
        return self.run.params

    @property
    def world(self) -> Any:
        return self.run.world

    @property
    def episode(self) -> int:
        """How many episodes have been logged."""
        return self.run.episodes_done

    @property
    def history(self) -> pd.DataFrame:
        """One row for each finished episode and forager."""
        return results.history(self.run)

    def summary(self) -> pd.DataFrame:
        """One row for each forager: the figures that a sweep records for a run."""
        if not self.episode:
            raise ValueError("no episode has finished yet: call run_episodes() first")
        self._note_own_rules()
        run = results.replayed_against_the_optimum(self.run) or self.run
        solution = None if run.optimum_moved else solution_if_any(self.params)
        return pd.DataFrame(results.summary(run, solution))

    def _note_own_rules(self) -> None:
        """Mark the optimum as unknown if the user has added agents, or edited the world."""
        self.run.optimum_moved |= self._agents_are_customised() or (
            has_transitions(self.world) and is_edited(self.run)
        )

    @property
    def regret(self) -> pd.Series:
        """For each episode, how much less it earned than the optimal policy does on average."""
        solution = lone_solution(self.params)
        self._note_own_rules()
        if self.run.optimum_moved:
            raise ValueError(
                "regret is not defined for a run whose world was changed or customised"
            )
        episodes = pd.RangeIndex(1, self.episode + 1, name="episode")
        return pd.Series(results.regret(self.run, solution), episodes, name="regret")

    @property
    def optimal_from(self) -> int | None:
        """The episode after which the greedy policy was optimal and stayed so, if there is one."""
        lone_solution(self.params)
        self._table(0)
        self._note_own_rules()
        if not (again := results.replayed_against_the_optimum(self.run)):
            raise ValueError("optimal_from is not defined for a run that was changed on the way")
        return results.optimal_from(again)

    def q_table(self, forager: int = 0) -> pd.DataFrame:
        """A copy of a forager's Q-values: a row for each state, a column for each action."""
        values = self._table(forager)
        index: pd.Index = pd.RangeIndex(len(values), name="state")
        if parts := state_names(self.run):
            index = pd.MultiIndex.from_frame(pd.DataFrame(parts))
        return pd.DataFrame(values, index, list(self.world.actions), copy=True)

    def record_steps(self, network: bool = False) -> None:
        """Fill `step_table` from now on. `network` adds its features, probabilities and memory."""
        self._step_table = StepTable(self.run, network)

    @property
    def step_table(self) -> pd.DataFrame:
        """One row for each recorded step and forager: state, action, reward and next state."""
        if not self._step_table:
            raise ValueError("no steps were recorded: call record_steps() before running")
        return self._step_table.whole()

    def plot(
        self,
        forager: int = 0,
        *,
        values: bool = True,
        arrows: bool = True,
        path: bool = True,
        ax: Any = None,
    ) -> Any:
        """A Matplotlib figure: the world, a forager's values and best moves, and a test's path."""
        self._check_forager(forager)
        path = path and not self._agents_are_customised()  # a copy of the run would lack them
        choices = {"forager": forager, "values": values, "arrows": arrows, "path": path}
        from forager_abm.plots.policy import plot

        return plot(self.run, ax, **choices)

    def save_movie(self, file: PathLike, force: bool = False) -> None:
        """A .gif or .webp of the first, middle and latest episodes, run again from the seed."""
        from forager_abm.plots.movie import replay

        replay(self.run, file, force)

    def save_brain(self, folder: PathLike, forager: int = 0, force: bool = False) -> None:
        """Save a forager's brain, which must have a Q-table. `checkpoint=folder` loads it."""
        self._table(forager)
        refuse_to_overwrite(folder, force, folder=True)
        name, brain = self.run.brain_name(forager), self.run.brains[forager]
        table_checkpoint(name, brain, self.params).save(folder)

    def _check_forager(self, forager: int) -> None:
        if not 0 <= forager < self.params.foragers:
            raise ValueError(f"forager must be from 0 to {self.params.foragers - 1}, not {forager}")

    def _table(self, forager: int) -> np.ndarray:
        self._check_forager(forager)
        if (table := self.run.table(forager)) is None:
            shape = self.run.env.state_count, self.run.env.action_count
            raise ValueError(
                f"the brain {self.run.brain_name(forager)} has no table q of shape {shape}"
            )
        return table
