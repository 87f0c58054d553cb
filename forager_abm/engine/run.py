"""One run: a world, its brains and their history. Models, sweeps and the app all drive one."""

import math
import time
import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

import numpy as np

from forager_abm.core.contract import (
    Settings,
    Transition,
    end_test,
    has_transitions,
    is_built_in,
    needs_of,
    table_of,
)
from forager_abm.core.draws import stream
from forager_abm.core.picture import Picture
from forager_abm.engine import interrupts, speed
from forager_abm.engine.cycle import Cycle
from forager_abm.engine.environment import IllegalActionError
from forager_abm.engine.features import FeatureWatch, any_reads_features
from forager_abm.engine.making import WatchedSettings, deal_brains, make_environment, stop_watching
from forager_abm.engine.optimality import OptimalityCheck, TableCheck
from forager_abm.engine.picturing import picture_of
from forager_abm.engine.rows import check_inherited_columns, row_layout
from forager_abm.engine.team import distinct, team_of
from forager_abm.jit.calling import Caller
from forager_abm.jit.compiling import NotCompiledYetError, without_compiling
from forager_abm.params.runs import RunParams
from forager_abm.usercode.errors import UserCodeError
from forager_abm.usercode.guard import Guard
from forager_abm.usercode.loading import label_of
from forager_abm.usercode.seeding import Seed, choose_seed

SECONDS_AT_A_TIME = 0.05  # compiled code cannot hear Ctrl-C, so it returns about this often
ENDLESS = 2**62


def guarded[**P, R](
    function: Callable[Concatenate[Run, P], R], is_one_step: bool = False
) -> Callable[Concatenate[Run, P], R]:
    """Marks a function of a run that calls its world or its brains, or reads their data."""

    @wraps(function)
    def call(run: Run, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        try:
            if not run.guard.roles:  # built-in classes need none, and a step would feel its cost
                return function(run, *arguments, **keywords)
            with run.guard.for_one_step() if is_one_step else run.guard:
                return function(run, *arguments, **keywords)
        except IllegalActionError as error:
            forager, action = error.args
            name = type(run.brains[forager]).__name__
            raise UserCodeError(
                f"brain {name} chose the action {action!r}, but {run.env.legal_actions()}"
            ) from None

    return call


def guarded_step[**P, R](
    function: Callable[Concatenate[Run, P], R],
) -> Callable[Concatenate[Run, P], R]:
    """The same, for something brief that may be called at every step."""
    return guarded(function, is_one_step=True)


class Run:
    """Given a `solution`, it checks after each episode whether the greedy policy is optimal."""

    def __init__(
        self, params: RunParams, seed: Seed = None, solution: Any = None, guard: Guard | None = None
    ) -> None:
        """Whoever makes its `guard` can stay inside that for the whole run, which is quicker."""
        self.params, self.seed = params, choose_seed(seed)
        self.guard = guard or Guard(params.world_class, params.brain_classes, self.seed)
        self.optimum_moved = False  # by a change in mid-run, so that none holds for all episodes
        self.testing = False  # whether the latest cycle was one of a test episode
        self.tests: list[np.ndarray] = []  # the rows of each finished test episode
        self.has_run_compiled = False
        self.is_large: bool | None = None  # settled at the first advance, or by a sweep
        self.line_count = speed.LineCount(params)
        self.recorder: Any = None  # of every step, once `recording.record` is called
        self.settings = Settings(params)  # what the built-in classes read
        self.parameters_read: dict[type, set[str]] = {}  # by each class of a user's
        self._begin(solution)

    @guarded
    def _begin(self, solution: Any) -> None:
        self._make_world_and_brains()
        rows = np.zeros((self.params.episodes, self.params.foragers), self._row_layout())
        self.cycle = Cycle(self.env, self.team(), rows, self.optimality_check(solution))

    def _make_world_and_brains(self) -> None:
        params, watched = self.params, []

        def settings_for(cls: type) -> Settings:
            if is_built_in(cls):
                return self.settings
            settings = WatchedSettings(params, self.parameters_read.setdefault(cls, set()))
            watched.append(weakref.ref(settings))
            return settings

        world, brains = params.world_class, params.brain_classes
        has_features = any("features" in needs_of(brain) for brain in brains) or not (
            hasattr(world, "state") or all(map(is_built_in, brains))
        )
        # The world's, and then one for each kind of brain.
        rng, *others = self.streams = [stream(self.seed, n) for n in range(1 + len(brains))]
        self.env = make_environment(params, rng, params.foragers, settings_for(world), has_features)
        self.world = self.env.world
        self.brains = deal_brains(params, settings_for, self.env, others)
        self.kept_settings = [settings for one in watched if (settings := one()) is not None]
        self.read_at_first = {cls: set(read) for cls, read in self.parameters_read.items()}
        given = params.model_fields_set & params.of_learning()
        if given <= set().union(*self.parameters_read.values()):  # so none is left to watch for
            self._stop_noting_reads()
        if idle := getattr(self.world, "idle_first_steps", 0):
            self.env.clock = self.env.steps[:] = idle
        self.note_task()

    def note_task(self) -> None:
        """Remember the world's own copies of its parameters, to tell if one is set by hand."""
        own = getattr(self.world, "__dict__", {})
        self.task_as_made = {name: own[name] for name in self.params.task_names if name in own}

    def _row_layout(self) -> np.dtype:
        layout = row_layout(self.params.world_class, self.params.brain_classes)
        for thing in (self.world, *distinct(self.brains)) if self.guard.roles else ():
            check_inherited_columns(thing, layout)
        return layout

    def team(self) -> Any:
        """What hands each forager's calls to its brain."""
        team = team_of(self.brains)
        if all(map(is_built_in, self.params.brain_classes)):  # each says what it needs
            return team
        return FeatureWatch(self.env, team)

    def optimality_check(self, solution: Any) -> OptimalityCheck:
        if self.params.foragers > 1 or not has_transitions(self.world) or self.table(0) is None:
            return OptimalityCheck()
        return TableCheck(self.brains[0], solution)

    @property
    def cycles(self) -> int:
        return self.cycle.cycles

    @property
    def episodes_done(self) -> int:
        return self.cycle.episodes

    @property
    def finished(self) -> bool:
        return self.cycle.episodes == len(self.cycle.rows)

    @property
    def rows(self) -> np.ndarray:
        """A row for each finished episode and forager. A view: copy it to keep it."""
        return self.cycle.rows[: self.cycle.episodes]

    @property
    def can_compile(self) -> bool:
        return speed.compiles(self.params, is_large=True)

    @property
    def is_exact(self) -> bool:
        """Whether both speeds give the same bits, so that it may change between them at will."""
        return speed.is_exact(self.params)

    @property
    def compiles(self) -> bool:
        """Whether `advance` runs as machine code, unless it is told otherwise."""
        if self.is_large is None:
            self.is_large = speed.is_large(self.params, speed.most_work(self.params))
        return speed.compiles(self.params, self.is_large or self.line_count.is_large)

    def choose_as(self, other: Run) -> None:
        """Take the speed that another run took, so as to repeat it bit for bit."""
        self.is_large, self.line_count.most = other.is_large, other.line_count.most

    def brain_name(self, forager: int) -> str:
        return label_of(self.params.brain[forager % len(self.params.brain)])

    def unused_parameters(self) -> dict[str, str]:
        """Those that are known by now to have no effect, each with the reason."""
        unused = self.params.unused()
        if not self.guard.roles or (self.kept_settings and not self.finished):
            return unused
        unread = self.params.unread(set().union(*self.parameters_read.values()))
        if self.kept_settings:  # later reads are watched only for the parameters that were given
            unread = {name: unread[name] for name in unread.keys() & self.params.model_fields_set}
            if self.has_run_compiled:  # then only the compiler knows what was read
                unread = {name: why for name, why in unread.items() if self._compiles_without(name)}
        return unused | unread

    def _stop_noting_reads(self) -> None:
        for settings in self.kept_settings:
            stop_watching(settings)

    @guarded
    def _compiles_without(self, name: str) -> bool:
        from forager_abm.jit.probing import would_compile

        values = [vars(settings).pop(name) for settings in self.kept_settings]
        try:
            return would_compile(self.cycle, {"run": (1, 1)})
        finally:
            for settings, value in zip(self.kept_settings, values, strict=True):
                vars(settings)[name] = value

    @guarded_step
    def table(self, forager: int) -> np.ndarray | None:
        """This forager's own Q-values, if its brain has any."""
        return table_of(self.brains[forager], self.env.state_count, self.env.action_count)

    @guarded_step
    def transition(self, forager: int) -> Transition | None:
        """What came of this forager's action in the last cycle, if it took one."""
        return self.cycle.transition(forager) if self.env.active[forager] else None

    @guarded_step
    def is_over(self) -> bool:
        """Whether the last move ended an episode, which the next cycle will log."""
        return self.env.is_over()

    @guarded_step
    def picture(self) -> Picture:
        return picture_of(self.env)

    @guarded_step
    def step(self, players: Any = None) -> None:
        """One cycle, in Python. Once training is over, it is one of a test episode.

        `players` make the foragers' calls, in place of the `Cycle`: see `Environment.step`.
        """
        self.testing = self.finished
        if self.recorder:
            self.recorder.make_room()
        if self.testing and self.env.is_over():
            self.close_episode()
        elif self.testing or self.cycle.manage_episode():
            self.env.step(players or self.cycle, self.testing)

    @guarded_step
    def close_episode(self) -> None:
        """If the episode is over, log it now, rather than at the start of the next cycle."""
        if not self.env.is_over():
            return
        if not self.finished:
            self.cycle.close_episode()
            return
        self.tests.append(np.zeros(self.params.foragers, self.rows.dtype))
        self.cycle.report(self.tests[-1])
        self.end_test()

    @guarded_step
    def end_test(self) -> None:
        """Leave a test episode. Memories of it are cleared, but no built-in schedule moves on."""
        for brain in distinct(self.brains):
            end_test(brain)
        self.env.reset()

    @guarded
    def advance(
        self, episodes: int | None = None, cycles: int | None = None, compiles: bool | None = None
    ) -> None:
        """Run at full speed to the end, or until that many more episodes or cycles are done.

        `compiles` chooses the speed for this call. Left out, the size of the run does.
        Whoever keeps the run after Ctrl-C calls this inside `interrupts.held`.
        """
        left, last = ENDLESS if cycles is None else cycles, self.params.episodes
        if episodes is not None:
            last = min(last, self.episodes_done + episodes)
        if compiles is None and self._is_undecided():
            left -= self._sample(left, last)
        if left > 0 and self.episodes_done < last:
            self.advance_by(self.caller(compiles), left, last)

    def advance_by(self, caller: Caller, left: int = ENDLESS, last: int | None = None) -> None:
        """For so many cycles, or until the `last` episode is logged, in brief blocks."""
        block, first = 1 + 64 // self.params.foragers, self.cycles
        last = self.params.episodes if last is None else last
        with caller as call:
            while left > 0 and not interrupts.is_pending():
                began = time.perf_counter()
                room = self.recorder.make_room() if self.recorder else left
                if call("run", count := min(block, left, room), last):
                    break
                left -= count
                pace = SECONDS_AT_A_TIME / (time.perf_counter() - began + 1e-9)
                block = max(1, int(count * min(pace, 32)))
        if self.is_exact:
            speed.count(self.params, math.inf if call.packed else self.cycles - first)

    def _is_undecided(self) -> bool:
        is_early = self.cycles < self.line_count.cycles
        return is_early and not self.compiles and self.can_compile and not self.is_exact

    def _sample(self, cycles: int, last_episode: int) -> int:
        """The first cycles, in Python, until their lines tell the run's size. Gives how many."""
        first, call = self.cycles, self.caller(False)
        while self.cycles - first < cycles and self._is_undecided():
            if self.recorder:
                self.recorder.make_room()
            with self.line_count.counting():
                if call("run", 1, last_episode):
                    break
        return self.cycles - first

    def caller(self, compiles: bool | None = None) -> Caller:
        """What calls the cycle's methods: as machine code, if that is wanted and possible."""
        if not (self.compiles if compiles is None else compiles and self.can_compile):
            self.guard.trusts_the_mark = False  # as no compiler has looked at the classes
            return Caller(self.cycle, False)
        self.has_run_compiled = True
        self._stop_noting_reads()  # the compiler can tell what its code reads
        holder = self.recorder or self.cycle
        if not isinstance(watch := holder.team, FeatureWatch):
            return Caller(self.cycle, True)
        holder.team = watch.team
        try:
            call = Caller(self.cycle, True)
            if not (watch.is_waiting and any_reads_features(self.brains, self.env, call)):
                return call
        except BaseException:
            holder.team = watch
            raise
        watch.stop_waiting()
        return Caller(self.cycle, True)

    @guarded
    def has_machine_code(self) -> bool:
        """Whether it could advance compiled at once. Asking loads numba, but never compiles."""
        if not self.can_compile:
            return False
        holder, senses = self.recorder or self.cycle, self.env.senses
        before = holder.team, self.has_run_compiled
        try:
            with without_compiling():
                return self.caller(True).is_ready("run", 1, 1)
        except NotCompiledYetError:
            return False
        finally:
            (holder.team, self.has_run_compiled), self.env.senses = before, senses
