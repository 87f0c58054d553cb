"""The Mesa model of any world: the cycle, the fast path, tests and the results."""

import operator
from typing import Any, ClassVar, Self

import mesa
import numpy as np
import pandas as pd

from forager_abm import names
from forager_abm.core import interrupts, mesa_internals, results
from forager_abm.core.changing import change, is_edited
from forager_abm.core.collecting import EpisodeCollector
from forager_abm.core.environment import IllegalActionError
from forager_abm.core.forager import Forager
from forager_abm.core.loading import find_world
from forager_abm.core.offers import declared, has_transitions
from forager_abm.core.params.composing import params_class, run_params
from forager_abm.core.params.declaring import Seed, document
from forager_abm.core.params.runs import RunParams
from forager_abm.core.run import Run
from forager_abm.core.saving import table_checkpoint
from forager_abm.core.step_table import StepTable
from forager_abm.core.testing import try_out
from forager_abm.files import PathLike, refuse_to_overwrite


class ForagerModel(mesa.Model):
    """Foragers in a world, which is given by name, as a class, or as "file.py:ClassName".

    `rng` is the seed. With `episodes_per_step`, each step runs that many episodes at full speed.
    The world's and the brains' own keywords are parameters too.
    """

    world_class: ClassVar[Any] = None  # a world's own model takes that world and its subclasses
    forager_class: ClassVar[type[Forager]] = Forager
    _parameter_names: frozenset[str] = frozenset()
    _removed = False  # Mesa asks at every step, and `__getattr__` is slow to say no

    def __new__(cls, *_: Any, world: Any = None, **__: Any) -> Self:
        if cls is ForagerModel and (
            own := getattr(find_world(world or names.DEFAULT_WORLD), "model", None)
        ):
            cls = names.load(own) if world else cls
        return super().__new__(cls)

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
        self.run = Run(run_params(world, **self._preset(world) | from_scenario | parameters), rng)
        self.seed, self.episodes_per_step = self.run.seed, episodes_per_step
        super().__init__(rng=self.seed)
        self.foragers_by_index = [self.forager_class(self, n) for n in range(self.params.foragers)]
        self.testing = False
        self.tests: list[np.ndarray] = []  # the rows of each finished test episode
        self._trials = 0  # test episodes in mid-training
        self._collector: Any = None
        self._step_table: StepTable | None = None
        self._whole_steps = [(0.0, 0)] if episodes_per_step else None  # times and episodes done
        self._episodes_wanted = self.params.episodes
        self._parameter_names = frozenset(self.params.values)

    def _preset(self, world: type) -> dict[str, Any]:
        """Parameters that a subclass set in its body, or before it called this `__init__`."""
        known = params_class(world, RunParams).model_fields
        bases = type(self).__mro__[: type(self).__mro__.index(ForagerModel)]
        self._in_body = {name for base in bases for name in vars(base) if name in known}
        early = {name: self.__dict__.pop(name) for name in known.keys() & vars(self).keys()}
        return {name: getattr(type(self), name) for name in self._in_body} | early

    def step(self) -> None:
        """One GAMA cycle. Once training is over, one cycle of a test episode."""
        if self._whole_steps is None or self.run.finished:
            self._cycle()
        else:
            self._several_episodes()
        self._catch_up()

    def _cycle(self) -> None:
        run = self.run
        self.__dict__["testing"] = testing = run.finished
        if run.recorder:
            run.recorder.make_room()
        try:
            with run.guard:
                if self._manage_test() if testing else run.cycle.manage_episode():
                    self.agents.do("step")
                    run.env.step()
                    for forager in () if testing else self.foragers_by_index:
                        forager.learn()
                elif not testing:
                    self.running = False
        except IllegalActionError as error:
            raise run.blame_for(error) from None

    def _manage_test(self) -> bool:
        self.run.env.begin_step()
        if not self.run.env.is_over():
            return True
        self._close_test()
        return False

    def _close_test(self) -> None:
        rows = np.zeros(self.params.foragers, self.run.rows.dtype)
        self.run.cycle.report(rows)
        self.tests.append(rows)
        self.run.end_test()

    def _several_episodes(self) -> None:
        last = min(self.episode + (self.episodes_per_step or 1), self.params.episodes)
        last = min(last, self._episodes_wanted) if self._episodes_wanted > self.episode else last
        if self._agents_are_customised():
            while self.episode < last:
                self._cycle()
        else:
            self.run.advance(last - self.episode)
        self.running = self.running and not self.run.finished
        self._whole_steps.append((self.time, self.episode))  # type: ignore[union-attr]

    def _do_step(self) -> None:
        """Mesa's call to `step`, which may be a subclass's."""
        super()._do_step()
        if self._collector is not None and not isinstance(self._collector, EpisodeCollector):
            mesa_internals.collect_once(self, self._collector)

    def run_episodes(self, episodes: int | None = None) -> None:
        """The same run as stepping, compiled: that many more episodes, or all that are left."""
        self.fast_forward(episodes)

    def fast_forward(self, episodes: int | None = None, cycles: int | None = None) -> None:
        """Run until so many more episodes or cycles are done. It steps if that would differ."""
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
            != _VERBS
            for agent in self.foragers_by_index
        )

    def close_episode(self) -> None:
        """If the episode is over, log it now, rather than at the start of the next step."""
        with self.run.guard:
            if self.run.env.is_over():
                self._close_test() if self.run.finished else self.run.cycle.close_episode()
        self.running = self.running and not self.run.finished
        self._catch_up()

    def test_episode(self) -> pd.DataFrame:
        """Run one episode without exploring or learning. It is not in `history`.

        In mid-training it runs on a copy, so the run carries on as if it had never happened.
        """
        if self.run.finished:
            done = len(self.tests)
            while len(self.tests) == done:
                self.step()
            rows = self.tests[-1]
        elif self._agents_are_customised():
            raise ValueError("with agents of your own, test after training: call run_episodes()")
        else:
            rows = try_out(self.run, self._trials)
            self._trials += 1
        columns = ["steps", "reward", *declared(self.params.world_class, "columns")]
        return pd.DataFrame(rows[columns]).rename_axis("forager")

    def set_parameters(self, **changes: Any) -> None:
        """Change parameters in mid-run. The foragers keep what they have learnt."""
        change(self.run, **changes)
        self.__dict__.update({name: getattr(self.params, name) for name in self._in_body})
        self.running = not self.run.finished
        self._catch_up()

    def __getattr__(self, name: str) -> Any:
        if name in self._parameter_names:
            return getattr(self.run.params, name)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        """`model.alpha = 0.9` is `model.set_parameters(alpha=0.9)`."""
        if name in self._parameter_names:
            self.set_parameters(**{name: value})
        else:
            object.__setattr__(self, name, value)

    def _catch_up(self) -> None:
        """Bring Mesa's views of the run up to date, if anyone has asked for them."""
        if isinstance(self._collector, EpisodeCollector):
            self._collector.catch_up(self.run, self._whole_steps)

    @property
    def datacollector(self) -> mesa.DataCollector:
        """GAMA's monitors after each episode. One that you assign collects after each step."""
        if self._collector is None:
            self._collector = EpisodeCollector(self.run)
            self._catch_up()
        return self._collector  # type: ignore[no-any-return]

    @datacollector.setter
    def datacollector(self, collector: mesa.DataCollector) -> None:
        self._collector = collector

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
        return pd.DataFrame(results.summary(results.judged_again(self.run) or self.run))

    def _note_own_rules(self) -> None:
        """No optimum is known to hold for a user's own agents, or a world edited by hand."""
        self.run.optimum_moved |= self._agents_are_customised() or (
            has_transitions(self.world) and is_edited(self.run)
        )

    @property
    def regret(self) -> pd.Series:
        """For each episode, how much less it earned than the optimal policy does on average."""
        self.run.require_solution()
        self._note_own_rules()
        if self.run.optimum_moved:
            raise ValueError(
                "regret is not defined for a run whose world was changed or customised"
            )
        episodes = pd.RangeIndex(1, self.episode + 1, name="episode")
        return pd.Series(results.regret(self.run), episodes, name="regret")

    @property
    def optimal_from(self) -> int | None:
        """The episode after which the greedy policy was optimal and stayed so, if there is one."""
        self.run.require_solution()
        self._table(0)
        self._note_own_rules()
        if not (again := results.judged_again(self.run)):
            raise ValueError("optimal_from is not defined for a run that was changed on the way")
        return results.optimal_from(again)

    def q_table(self, forager: int = 0) -> pd.DataFrame:
        """A copy of a forager's Q-values: a row for each state, a column for each action."""
        values = self._table(forager)
        index: pd.Index = pd.RangeIndex(len(values), name="state")
        if hasattr(self.world, "state_names"):
            index = pd.MultiIndex.from_frame(pd.DataFrame(self.world.state_names()))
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
        return names.load("pictures.policy:plot")(self.run, ax, **choices)

    def save_movie(self, file: PathLike, force: bool = False) -> None:
        """A .gif or .webp of the first, middle and latest episodes, run again from the seed."""
        names.load("pictures.movie:replay")(self.run, file, force)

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
        with self.run.guard:
            table = self.run.table(forager)
        if table is None:
            shape = self.run.env.state_count, self.run.env.action_count
            raise ValueError(
                f"the brain {self.run.brain_name(forager)} has no table q of shape {shape}"
            )
        return table


_STEP, _VERBS = ForagerModel.step, (Forager.step, Forager.learn)  # as they were before any patch
document(ForagerModel, RunParams)
