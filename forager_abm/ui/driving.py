"""The page's hold on a model. What it needs of the engine's insides, it reaches from here."""

import copy
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from forager_abm.core.contract import Transition
from forager_abm.core.picture import Picture
from forager_abm.engine.picturing import picture_of
from forager_abm.engine.run import Run
from forager_abm.models.model import ForagerModel
from forager_abm.params.runs import RunParams
from forager_abm.usercode.seeding import GlobalGenerators

SLICE_SECONDS = 0.025  # the most that one request works for, so that others get their turn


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
    def __init__(self, model: ForagerModel) -> None:
        self.model, self.run, self.world = model, model.run, model.world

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
        with self.run.guard:
            return self.run.env.is_over()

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

    def brain(self, forager: int) -> Any:
        return self.run.brains[forager]

    def table(self, forager: int) -> np.ndarray | None:
        with self.run.guard:
            return self.run.table(forager)

    def transition(self, forager: int) -> Transition | None:
        with self.run.guard:
            return self.model.foragers_by_index[forager].transition

    def picture(self) -> Picture:
        with self.run.guard:
            return picture_of(self.run.env)


def understudy(driver: Driver, params: RunParams, seed: int) -> Run:
    """A run of another task, with a copy of these brains as they are now, for `run_tests`."""
    run, theirs = Run(params, seed), driver.run
    stand_ins = {id(theirs.world): run.world, id(theirs.settings): run.settings}
    run.guard = copy.copy(theirs.guard)
    run.guard.generators = GlobalGenerators(seed)
    run.guard.state = copy.deepcopy(theirs.guard.state)
    with run.guard:
        try:
            run.brains = copy.deepcopy(theirs.brains[: params.foragers], stand_ins)
        except (TypeError, copy.Error) as error:
            raise ValueError(f"the brain cannot be copied for a test: {error}") from None
        run.cycle.team = run.team()
        for brain in run.brains:
            if forget := getattr(brain, "end_test", getattr(brain, "end_episode", None)):
                forget()
    return run
