"""What the two Mesa models share: the cycle, the fast path, test mode and the results."""

import operator
from functools import cached_property
from typing import Any, ClassVar

import mesa
import numpy as np
import pandas as pd

from forager_abm.brains.tabular import TabularBrain
from forager_abm.core import cycle, results
from forager_abm.core.changing import change
from forager_abm.core.run import Run
from forager_abm.core.saving import tables_checkpoint
from forager_abm.files import PathLike, refuse_to_overwrite
from forager_abm.models.collecting import EpisodeCollector
from forager_abm.models.forager import Forager
from forager_abm.core.params import RunParams, Seed
from forager_abm.core.protocols import EPISODE_ROW


class ForagerModel(mesa.Model):
    """Foragers in a world. Takes one keyword for each parameter, and the seed as `rng`."""

    params_class: ClassVar[type[RunParams]]
    forager_class: ClassVar[type[Forager]] = Forager
    action_names: ClassVar[tuple[str, ...]]

    def __init__(self, *, rng: Seed = None, **parameters: Any) -> None:
        self.run = Run(self.params_class(**parameters), rng)
        self.seed = self.run.seed
        super().__init__(rng=self.seed)
        for index in range(self.params.foragers):
            self.forager_class(self, index)
        self.testing = False
        self.tests: list[np.ndarray] = []  # the `EPISODE_ROW`s of each finished test episode
        self._collector: EpisodeCollector | None = None

    def step(self) -> None:
        """One GAMA cycle. Once training is over, one cycle of a test episode."""
        world, team, log = self.run.world, self.run.team, self.run.log
        self.testing = log.progress.episodes == len(log.rows)
        if self.testing:
            if self._manage_test():
                self.agents.do("step")
                world.resolve()
        elif cycle.manage_episode(world, team, log):
            self.agents.do("step")
            world.resolve()
            self.agents.do("learn")
        else:
            self.running = False
        self._catch_up()

    def _manage_test(self) -> bool:
        world = self.run.world
        if not world.is_over():
            return True
        rows = np.zeros(self.params.foragers, EPISODE_ROW)
        for index, row in enumerate(rows):
            cycle.write_row(world, self.run.team, index, row)
        self.tests.append(rows)
        self.run.end_test()
        return False

    def run_episodes(self, episodes: int | None = None) -> None:
        """The same run as stepping, compiled: that many more episodes, or all that are left."""
        if episodes is not None and operator.index(episodes) < 0:
            raise ValueError(f"episodes must be 0 or more, not {episodes}")
        if self._is_customised():
            last = self.episode + (self.params.episodes if episodes is None else episodes)
            while self.running and self.episode < last:
                self.step()
        else:
            self.fast_forward(episodes=episodes)

    def fast_forward(self, episodes: int | None = None, cycles: int | None = None) -> None:
        """Run the engine's own loop, and move Mesa's clock on to match."""
        before = self.run.cycles
        try:
            self.run.advance(episodes, cycles)
        finally:
            self._default_schedule.pause()  # or Mesa would make up the steps that it missed
            self.steps += self.run.cycles - before
            self.time += self.run.cycles - before
            self._default_schedule.resume()
            self.running = self.running and not self.run.finished
            self._catch_up()

    def _is_customised(self) -> bool:
        """Whether a user has added something to the cycle that compiled code would skip."""
        return (
            type(self).step is not ForagerModel.step
            or len(self._event_list) > 1
            or [(type(agent).step, getattr(type(agent), "learn", None)) for agent in self.agents]
            != [(Forager.step, Forager.learn)] * self.params.foragers
        )

    def test_episode(self) -> pd.DataFrame:
        """After training, run one episode without exploring or learning. It is not in `history`."""
        if not self.run.finished:
            raise ValueError("training is not over: call run_episodes() first")
        done = len(self.tests)
        while len(self.tests) == done:
            self.step()
        names = ["steps", "reward", *results.WORLD_COLUMNS[self.params.world]]
        return pd.DataFrame(self.tests[-1][names]).rename_axis("forager")

    def set_parameters(self, **changes: Any) -> None:
        """Change parameters in mid-run. The foragers keep what they have learnt."""
        change(self.run, **changes)
        self.running = not self.run.finished
        self._catch_up()

    def _catch_up(self) -> None:
        """Bring Mesa's views of the run up to date, if anyone has asked for them."""
        if self._collector:
            self._collector.catch_up(self.run)

    @cached_property
    def datacollector(self) -> mesa.DataCollector:
        """GAMA's monitors at the start and after each episode. Made when first asked for."""
        self._collector = EpisodeCollector(self.run)
        return self._collector

    @property
    def params(self) -> Any:
        return self.run.params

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
        return pd.DataFrame(results.summary(self._judged_run()))

    def _judged_run(self) -> Run:
        return self.run

    def q_table(self, forager: int = 0) -> pd.DataFrame:
        """A copy of a forager's Q-values: a row for each state, a column for each action."""
        brain = self._tabular_brain(forager)
        values = brain.q[brain.minds[forager].table]
        return pd.DataFrame(values, self._state_index(), list(self.action_names), copy=True)

    def save_brain(self, folder: PathLike, forager: int = 0, force: bool = False) -> None:
        """Save a forager's tabular brain. `checkpoint=folder` loads it."""
        brain = self._tabular_brain(forager)
        refuse_to_overwrite(folder, force, folder=True)
        tables_checkpoint(self.run.brain_name(forager), brain, forager, self.params).save(folder)

    def _tabular_brain(self, forager: int) -> TabularBrain:
        if not 0 <= forager < self.params.foragers:
            raise ValueError(f"forager must be from 0 to {self.params.foragers - 1}, not {forager}")
        if not isinstance(brain := self.run.brains[forager], TabularBrain):
            raise ValueError(f"the brain {self.run.brain_name(forager)} is not a built-in table")
        return brain

    def _state_index(self) -> pd.MultiIndex:
        raise NotImplementedError
