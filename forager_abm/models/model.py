"""The Mesa model of any world: stepping, running at full speed, and test episodes."""

import operator
import warnings
from typing import Any, ClassVar, NamedTuple, Self

import mesa
import pandas as pd

from forager_abm import names
from forager_abm.core.contract import declared
from forager_abm.engine import interrupts
from forager_abm.engine.changing import change
from forager_abm.engine.run import Run
from forager_abm.engine.testing import try_out
from forager_abm.models import mesa_internals, parameter_attributes
from forager_abm.models.collectors import EpisodeCollector
from forager_abm.models.forager import Forager
from forager_abm.models.model_results import ModelResults
from forager_abm.params.composing import params_class, run_params
from forager_abm.params.declaring import document
from forager_abm.params.runs import RunParams
from forager_abm.usercode.loading import find_world
from forager_abm.usercode.seeding import Seed


class NoEffectWarning(UserWarning):
    """A parameter was given that this run does not use, as when `batch_run` crosses brains."""


class ForagerModel(ModelResults, mesa.Model):
    """Foragers in a world, which is given by name, as a class, or as "file.py:ClassName".

    `rng` is the seed. With `episodes_per_step`, each step runs that many episodes at full speed.
    The world's and the brains' own keywords are parameters too.
    """

    world_class: ClassVar[Any] = None  # if set, the model takes only this world and its subclasses
    forager_class: ClassVar[type[Forager]] = Forager
    _parameter_names: frozenset[str] = frozenset()
    running: bool

    def __new__(cls, *_: Any, world: Any = None, **__: Any) -> Self:
        """For a world that has its own model, such as `GridModel`, make that one instead."""
        own = cls is ForagerModel and world and names.entry_for(find_world(world), names.MODELS)
        return super().__new__(names.load(own) if own else cls)

    def __init__(
        self,
        *,
        world: Any = None,
        rng: Seed = None,
        episodes_per_step: int | None = None,
        scenario: Any = None,
        **parameters: Any,
    ) -> None:
        world = find_world(world or self.world_class or names.DEFAULT_WORLD)
        if self.world_class and not issubclass(world, self.world_class):
            raise ValueError(
                f"world {world.__name__} needs ForagerModel, not {type(self).__name__}"
            )
        if episodes_per_step is not None and operator.index(episodes_per_step) < 1:
            raise ValueError(f"episodes_per_step must be 1 or more, not {episodes_per_step}")
        from_scenario, rng = mesa_internals.scenario_values(scenario, rng)
        preset = parameter_attributes.preset(
            self, ForagerModel, params_class(world, RunParams).model_fields
        )
        self.run = Run(run_params(world, **preset | from_scenario | parameters), rng)
        if episodes_per_step and not self.run.is_exact:  # one of `batch_run`'s many runs
            self.run.is_large = True
        self._maybe_unused = set(parameters)  # given, and not yet warned about
        self._warn_of_unused()
        self.seed, self._episodes_per_step = self.run.seed, episodes_per_step
        super().__init__(rng=self.seed)
        self.foragers_by_index = [self.forager_class(self, n) for n in range(self.params.foragers)]
        self._tests_on_copies = 0  # how many have been played in mid-training
        self._collector: Any = None
        self._collects_itself = False
        # If each step is whole episodes, the time and the number of episodes done after each:
        self._step_log = [(0.0, 0)] if episodes_per_step else None
        self._episodes_wanted = self.params.episodes
        self._parameter_names = frozenset(self.params.values)
        parameter_attributes.add_to(ForagerModel, self._parameter_names)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Add the parameters' attributes, which a new process's class does not have yet."""
        super().__setstate__(state)
        parameter_attributes.add_to(ForagerModel, self._parameter_names)

    @property
    def episodes_per_step(self) -> int | None:
        return self._episodes_per_step

    @property
    def testing(self) -> bool:
        """Whether the latest step was one of a test episode."""
        return self.run.testing

    def step(self) -> None:
        """One cycle, in which every forager acts. After training, it is part of a test episode."""
        if self._step_log is None or self.run.finished:
            self._cycle()
        else:
            with interrupts.held(self.run.guard.compiles and not self._agents_are_customised()):
                self._several_episodes()
        self._catch_up()

    def _cycle(self) -> None:
        self.run.step(_Agents(self))
        self.running = self.running and (self.testing or not self.run.finished)

    def _several_episodes(self) -> None:
        last = min(self.episode + (self.episodes_per_step or 1), self.params.episodes)
        last = min(last, self._episodes_wanted) if self._episodes_wanted > self.episode else last
        if self._agents_are_customised():
            while self.episode < last:
                self._cycle()
        else:
            self.run.advance(last - self.episode)
        self.running = self.running and not self.run.finished
        self._step_log.append((self.time, self.episode))  # type: ignore[union-attr]

    def _do_step(self) -> None:
        """Mesa calls this to run `step`. It also fills a collector that the user assigned."""
        collector = self._collector
        if self._collects_itself or isinstance(collector, EpisodeCollector | None):
            super()._do_step()
            return
        before = len(mesa_internals.collection_times(collector))
        super()._do_step()
        if len(mesa_internals.collection_times(collector)) == before:
            self._rows_collected.append(before)
            collector.collect(self)
        else:  # the user's `step` does the collecting, so our earlier rows are unwanted
            mesa_internals.drop_rows(collector, self._rows_collected)
            self._collects_itself = True

    def run_episodes(self, episodes: int | None = None) -> None:
        """The same run as stepping, but fast: that many more episodes, or all that are left."""
        self.fast_forward(episodes)

    def fast_forward(self, episodes: int | None = None, cycles: int | None = None) -> None:
        """Run so many more episodes or cycles: compiled, unless the user has added to a cycle."""
        if episodes is not None and operator.index(episodes) < 0:
            raise ValueError(f"episodes must be 0 or more, not {episodes}")
        first = self.run.cycles
        if self.episodes_per_step or self._is_customised():
            last = self.params.episodes if episodes is None else self.episode + episodes
            self._step_until(last, first + (2**62 if cycles is None else cycles))
            return
        with interrupts.held(self.run.guard.compiles):
            try:
                self.run.advance(episodes, cycles)
            finally:
                mesa_internals.skip_steps(self, self.run.cycles - first)
                self.running = self.running and not self.run.finished
                self._catch_up()

    def _step_until(self, last_episode: int, last_cycle: int) -> None:
        self._episodes_wanted = last_episode
        try:
            while self.running and self.episode < last_episode and self.run.cycles < last_cycle:
                self.step()
        finally:
            self._episodes_wanted = 0

    def _is_customised(self) -> bool:
        """Whether a user has added something to the cycle that compiled code would skip."""
        has_own_collector = not isinstance(self._collector, EpisodeCollector | None)
        return (
            has_own_collector
            or self._agents_are_customised()
            or mesa_internals.is_watched(self, _STEP)
        )

    def _agents_are_customised(self) -> bool:
        return len(self.agents) > self.params.foragers or any(
            (getattr(agent.step, "__func__", None), getattr(agent.learn, "__func__", None))
            != _FORAGER_METHODS
            for agent in self.foragers_by_index
        )

    def close_episode(self) -> None:
        """If the episode is over, log it now, rather than at the start of the next step."""
        self.run.close_episode()
        self.running = self.running and not self.run.finished
        self._catch_up()

    def test_episode(self) -> pd.DataFrame:
        """Run one episode without exploring or learning. It is not in `history`.

        In mid-training it runs on a copy, so the run carries on as if it had never happened.
        """
        if self.run.finished:
            done = len(self.run.tests)
            while len(self.run.tests) == done:
                self.step()
            rows = self.run.tests[-1]
        elif self._agents_are_customised():
            raise ValueError("with agents of your own, test after training: call run_episodes()")
        else:
            rows = try_out(self.run, self._tests_on_copies)
            self._tests_on_copies += 1
        columns = ["steps", "reward", *declared(self.params.world_class, "columns")]
        return pd.DataFrame(rows[columns]).rename_axis("forager")

    def set_parameters(self, **changes: Any) -> None:
        """Change parameters in mid-run. The foragers keep what they have learnt."""
        change(self.run, **changes)
        self.running = not self.run.finished
        self._catch_up()

    def _catch_up(self) -> None:
        """Bring Mesa's views of the run up to date, if anyone has asked for them."""
        if isinstance(self._collector, EpisodeCollector):
            self._collector.catch_up(self.run, self._step_log)
        if self._maybe_unused and self.run.finished:
            self._warn_of_unused()
            self._maybe_unused = set()

    def _warn_of_unused(self) -> None:
        """Warn of each given parameter that is known by now to have no effect.

        A user's class that keeps `setup.params` may read one later, so that waits for the end.
        """
        params, fields = self.params, type(self.params).model_fields
        for name, why in self.run.unused_parameters().items() if self._maybe_unused else ():
            if name in self._maybe_unused and getattr(params, name) != fields[name].default:
                warnings.warn(f"{name} has no effect: {why}", NoEffectWarning, stacklevel=3)
                self._maybe_unused.remove(name)

    @property
    def datacollector(self) -> mesa.DataCollector:
        """By default it has a row for each episode. One that you assign gets one for each step."""
        if self._collector is None:
            self._collector = EpisodeCollector(self.run)
            self._catch_up()
        return self._collector  # type: ignore[no-any-return]

    @datacollector.setter
    def datacollector(self, collector: mesa.DataCollector) -> None:
        self._collector, self._collects_itself = collector, False
        self._rows_collected: list[int] = []  # the rows that `_do_step` added


class _Agents(NamedTuple):
    """Plays a step through Mesa's agents, whose own methods make the calls to the brains."""

    model: ForagerModel

    def choose_actions(self, testing: bool) -> None:
        self.model.agents.do("step")

    def take_outcomes(self, testing: bool) -> None:
        for forager in () if testing else self.model.foragers_by_index:
            forager.learn()


# The original methods, by which to tell that a user has overridden or patched one.
_STEP, _FORAGER_METHODS = ForagerModel.step, (Forager.step, Forager.learn)
document(ForagerModel, RunParams)
