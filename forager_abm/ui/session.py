"""One run in the page: its choices, its changes in mid-run, and the ways of moving it on."""

import secrets
import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from forager_abm.engine.speed import classes_of
from forager_abm.params.runs import RunParams
from forager_abm.solver.optimum import Solution, solution_for
from forager_abm.solver.value_iteration import NoOptimumError
from forager_abm.ui.choices import Change, Choices
from forager_abm.ui.driving import Driver, in_slices
from forager_abm.ui.edits import NamedClass, outdated
from forager_abm.ui.last_move import last_move
from forager_abm.ui.messages import Frame
from forager_abm.ui.view import view_of

MOST_REPLAYED_TESTS = 100


@dataclass
class Stage:
    """The parameters from the start of a run, or from a change in mid-run."""

    params: RunParams
    choices: Choices | None = None  # which replay the run up to here
    episode: int = 0  # how many had ended before it
    parameter: str = ""  # the one that changed
    when: str = ""  # in words, and to the step
    resumes: bool = False  # training had ended, and this change began it again

    @cached_property
    def solution(self) -> Solution | None:
        try:
            return solution_for(self.params) if self.params.foragers == 1 else None
        except NoOptimumError:
            return None


class Session:
    """With a run that is given, as in a notebook, there are no choices."""

    choices: Choices

    def __init__(self, source: Choices | Driver, options: dict[Any, Any], steps: int = 0) -> None:
        self.id, self.options = secrets.token_hex(6), options
        self.ahead: list[tuple[int, str, Any]] = []  # changes that a link has still to replay
        self.replay_until = steps
        if isinstance(source, Driver):
            self._drive(source, None)
            return
        for step, name, was in sorted(source.changes, key=lambda change: change.step)[::-1]:
            if not source.parameter_behind(name):
                raise ValueError(f"{name[:40]} cannot change in mid-run")
            self.ahead.insert(0, (step, name, source.value(name)))
            source = source.but(name, was)
        self._begin(replace(source, changes=()))

    def _begin(self, choices: Choices) -> None:
        self._drive(Driver(choices.run()), choices)
        self.choices = choices

    def _drive(self, driver: Driver, choices: Choices | None) -> None:
        self.driver = driver
        self.view = view_of(type(driver.world))(driver, self.options)
        self.stages = [Stage(driver.params, choices)]
        self._last_moves: tuple[int, list[list[str]]] = -1, []  # the step, and each forager's

    @property
    def steps(self) -> int:
        return self.driver.steps

    @property
    def edited(self) -> list[NamedClass]:
        """Those of its classes whose files have changed since it began."""
        return outdated(*classes_of(self.driver.params))

    def last_move(self) -> list[str]:
        step, moves = self._last_moves
        forager = self.view.watched
        return moves[forager] if step == self.steps else last_move(self.view, forager)

    # Changing a setting.

    def change(self, name: str, value: Any) -> Choices | None:
        """Change a setting in this run. If that needs a new run, give its choices instead."""
        choices, driver = self.choices.but(name, value), self.driver
        if not (parameter := choices.parameter_behind(name)):
            return choices
        if not self.steps:
            self._begin(choices)
            return None
        if choices.params.checkpoint is not driver.params.checkpoint:
            return choices
        if self._last_moves[0] != self.steps:  # explain them while α and γ are those that were used
            foragers = range(driver.params.foragers)
            self._last_moves = self.steps, [last_move(self.view, one) for one in foragers]
        when, was_testing, episodes = self._when(), driver.is_testing, driver.episodes
        try:
            driver.change(parameter, getattr(choices.params, parameter))
        except ValueError as error:
            if "cannot change in mid-run" in str(error):
                return choices
            raise
        if resumes := was_testing and not driver.is_testing:
            self._last_moves = -1, []
        self._note(Change(self.steps, name, self.choices.value(name)), choices)
        episodes = min(episodes, driver.episodes)  # a new step limit may end one, or prolong it
        stage = Stage(driver.params, self.choices, episodes, parameter, when, resumes)
        self.stages = [*self.stages[: len(self.choices.changes)], stage]
        return None

    def _when(self) -> str:
        driver = self.driver
        if driver.is_testing:
            tested = f" and {driver.test_steps} test steps" * bool(driver.test_steps)
            return f"after {driver.episodes} episodes{tested}"
        if driver.is_over:
            return f"after episode {driver.episodes}"
        return f"at step {driver.clock} of episode {driver.episodes + 1}"

    def _note(self, change: Change, choices: Choices) -> None:
        """All the values that a slider passes through in one step count as one change."""
        last = choices.changes[-1] if choices.changes else None
        is_slide = last and last[:2] == change[:2] and isinstance(change.was, float)
        self.choices = choices if is_slide else replace(choices, changes=(*choices.changes, change))

    @property
    def is_replaying(self) -> bool:
        return bool(self.ahead) or self.steps < self.replay_until

    def replay(self, deadline: float) -> None:
        """Run on to where a link's last change was made, or to where a lost run had got."""
        try:
            while self.is_replaying and time.perf_counter() < deadline:
                left = (self.ahead[0][0] if self.ahead else self.replay_until) - self.steps
                if len(self.driver.run.tests) > MOST_REPLAYED_TESTS:
                    raise ValueError("this link goes on too long after the end of training")
                if left <= 0:
                    if self.change(*self.ahead.pop(0)[1:]):
                        raise ValueError("this link has a change that the run cannot take")
                elif self.view.has_ended:
                    self.view.step()
                else:
                    in_slices(self.view.hurry, deadline, left)
        except Exception:
            self.ahead, self.replay_until = [], 0
            raise

    # Moving on. Each says whether playing should stop.

    def advance(self, cycles: int, deadline: float, frames: list[Frame]) -> bool:
        """Some cycles, as a few frames. Stops where training ends, or a test does."""
        view = self.view
        count, is_test = min(cycles, view.most_frames), view.has_ended
        for index in range(count):
            share = (cycles + index) // count
            if share > 1 and not (is_test or view.watches_every_step):
                in_slices(view.hurry, deadline, share)
            else:
                for _ in range(share):
                    view.step()
                    if self._should_stop(is_test) or time.perf_counter() > deadline:
                        break
            frames.append(view.frame())
            if (should_stop := self._should_stop(is_test)) or time.perf_counter() > deadline:
                return should_stop
        return False

    def _should_stop(self, is_test: bool) -> bool:
        return self.driver.is_over if is_test else self.view.has_ended

    def finish_episode(self, deadline: float) -> bool:
        """Stops on the episode's last move, so that its update can be seen."""
        view, had_ended = self.view, self.view.has_ended
        while True:
            view.step()
            if self.driver.is_over or view.has_ended != had_ended:
                return True
            if time.perf_counter() > deadline:
                return False

    def finish(self, deadline: float) -> bool:
        """To the end of training or, after that, of a test."""
        if self.view.has_ended:
            return self.finish_episode(deadline)
        in_slices(self.view.hurry, deadline)
        return self.view.has_ended
