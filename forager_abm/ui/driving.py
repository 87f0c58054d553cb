"""The app's hold on the engine: it moves a run on, looks at it, and tests its brains."""

import copy
import csv
import io
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from forager_abm import results
from forager_abm.core.contract import Transition
from forager_abm.core.picture import Picture
from forager_abm.engine.changing import change
from forager_abm.engine.run import Run
from forager_abm.engine.testing import copy_to_test, run_tests
from forager_abm.jit.decorators import JIT_IS_OFF
from forager_abm.params.runs import RunParams

SLICE_SECONDS = 0.025  # the most that one request works for, so that others get their turn
COMPILED_STEPS, PYTHON_STEPS = 200_000, 15_000  # in a measurement, by all the foragers together
FEWEST_EPISODES, MOST_EPISODES = 5, 4000  # in a measurement
MEASURING_SEED = 0
# Student's t for 95%, as a series in 1 / degrees of freedom, since the app does without SciPy.
T_QUANTILE = 1.59, 2.556, 2.8225, 2.3723, 1.96

choose_speed: ContextVar[Callable[[Run], bool | None]] = ContextVar("choose_speed")
"""The host's `compiles`, while a request is being answered."""


def advance(run: Run, episodes: int | None, cycles: int) -> None:
    """The host may choose the speed only where that cannot change the history."""
    choose = choose_speed.get(None)
    run.advance(episodes, cycles, choose(run) if choose and run.is_exact else None)


def in_slices(work: Callable[[int], bool], deadline: float, cycles: int = 10**9) -> None:
    """Do `work` on growing numbers of cycles, until they or the time run out or it says to stop."""
    size = 16
    while cycles > 0:
        began = time.perf_counter()
        goes_on, cycles, now = work(min(size, cycles)), cycles - size, time.perf_counter()
        if not goes_on or now > deadline:
            return
        size *= 4 if now - began < SLICE_SECONDS / 16 else 1


class Driver:
    must_log_every_episode = False  # or else the last may stay on show, over but not yet logged

    def __init__(self, run: Run) -> None:
        self.run, self.world = run, run.world
        self._steps = 0
        self.test_steps = 0  # cycles since training ended

    @property
    def steps(self) -> int:
        """Cycles so far, those of tests included."""
        return self._steps

    # Moving on.

    def step(self) -> None:
        """One cycle, in Python. Once training is over, it is one of a test."""
        self.test_steps += self.is_testing
        self.run.step()
        self._steps += 1

    def hurry(self, episodes: int | None, cycles: int) -> None:
        """Train at full speed, until so many more episodes or cycles are done."""
        before = self.run.cycles
        try:
            advance(self.run, episodes, cycles)
        finally:
            self._steps += self.run.cycles - before

    def change(self, parameter: str, value: Any) -> None:
        change(self.run, **{parameter: value})
        self.test_steps *= self.is_testing

    # Looking.

    @property
    def params(self) -> Any:
        return self.run.params

    @property
    def is_testing(self) -> bool:
        return self.run.finished

    @property
    def learns(self) -> bool:
        return any(hasattr(brain, "learn") for brain in self.params.brain_classes)

    @property
    def is_over(self) -> bool:
        """Whether the last move ended an episode, which the next cycle will log."""
        return self.run.is_over()

    @property
    def clock(self) -> int:
        return self.run.env.clock

    @property
    def rewards(self) -> np.ndarray:
        """What each forager has earned in this episode so far."""
        return self.run.env.episode_rewards

    @property
    def moves(self) -> np.ndarray:
        return self.run.env.steps

    @property
    def terminated(self) -> np.ndarray:
        return self.run.env.terminated

    @property
    def episodes(self) -> int:
        """An episode counts as soon as it is over, so that its last move can be looked at."""
        return self.run.episodes_done + (not self.is_testing and self.is_over)

    def logged(self) -> Run:
        """The run, to read its history from: with a row for each of `episodes`."""
        if self.episodes == self.run.episodes_done:
            return self.run
        ahead = copy.copy(self.run)
        ahead.cycle = cycle = copy.copy(self.run.cycle)
        with self.run.guard:
            cycle.report(cycle.rows[cycle.episodes])
        cycle.episodes += 1
        return ahead

    def history_as_csv(self) -> str:
        params, file = self.params, io.StringIO()
        is_mixed = len(set(params.brain)) > 1
        columns = results.history_columns(params.world_class, params.brain_classes, is_mixed)
        arrays = results.history_arrays(self.logged(), columns)
        rows = zip(*(array.tolist() for array in arrays.values()), strict=True)
        csv.writer(file, lineterminator="\n").writerows([columns, *rows])
        return file.getvalue()

    def console_lines(self, first: int) -> list[str]:
        return list(results.console_lines(self.logged(), first))

    def brain(self, forager: int) -> Any:
        return self.run.brains[forager]

    def table(self, forager: int) -> np.ndarray | None:
        return self.run.table(forager)

    def transition(self, forager: int) -> Transition | None:
        return self.run.transition(forager)

    def picture(self) -> Picture:
        return self.run.picture()


def new_game(params: RunParams, seed: int) -> Run:
    """A run whose first episode has all its steps. GAMA spends one of them before any move."""
    run = Run(params, seed)
    run.env.clock = run.env.steps[:] = 0
    return run


class Measurement:
    """What the first `foragers` earn in each of many episodes, worked out a slice at a time.

    Their brains are new, or else copies of those of `learner`, tested as they are now. The random
    draws are always the same, so the result changes only if the brains or the task do. Without a
    number of `tests`, it plays as many episodes as are quickly done.
    """

    def __init__(
        self,
        params: RunParams,
        learner: Driver | None = None,
        foragers: int | None = None,
        tests: int | None = None,
    ) -> None:
        self.length, self.foragers = params.max_steps_per_episode, foragers or params.foragers
        self.run = new_game(params.but(episodes=MOST_EPISODES), MEASURING_SEED)
        if learner:
            _copy_brains(learner.run, self.run, self.foragers)
        self.is_test = bool(learner or tests)
        is_compiled = self.run.guard.compiles and not (JIT_IS_OFF or self.is_test)
        steps = COMPILED_STEPS if is_compiled else PYTHON_STEPS
        affordable = steps // (self.length * params.foragers)
        self.episodes = tests or min(max(affordable, FEWEST_EPISODES), MOST_EPISODES)
        self.rewards: list[float] = []  # of each episode, as the foragers' mean

    @property
    def is_done(self) -> bool:
        return len(self.rewards) >= self.episodes

    def work(self, cycles: int) -> bool:
        try:
            if self.is_test:
                rows = run_tests(self.run, 1, compiles=False)
            else:
                advance(self.run, self.episodes - len(self.rewards), cycles)
                rows = self.run.rows[len(self.rewards) :]
        except Exception:
            self.episodes = 0  # a user's brain that raises is not tried again
            raise
        self.rewards += rows["reward"][:, : self.foragers].mean(axis=1).tolist()
        return not self.is_done

    def rate(self) -> tuple[float, float, float] | None:
        """The reward per step of a whole episode, between the ends of its 95% interval."""
        if len(rewards := self.rewards) < FEWEST_EPISODES:
            return None
        rates, freedom = np.divide(rewards, self.length), len(rewards) - 1
        student = np.polyval(T_QUANTILE, 1 / freedom)
        mean, margin = rates.mean(), student * rates.std(ddof=1) / len(rates) ** 0.5
        return mean - margin, mean, mean + margin


def _copy_brains(source: Run, run: Run, foragers: int) -> None:
    """Give the first foragers of `run` copies of the source's brains, with fresh random draws."""
    theirs = copy_to_test(source, MEASURING_SEED)
    stand_ins = {id(theirs.world): run.world, id(theirs.settings): run.settings}
    run.guard = theirs.guard
    with run.guard:
        run.brains[:foragers] = copy.deepcopy(theirs.brains[:foragers], stand_ins)
        run.cycle.team = run.team()
