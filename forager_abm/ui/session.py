"""One run in the page: its choices, its model, and the ways of moving it on."""

import secrets
import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from forager_abm.models.model import ForagerModel
from forager_abm.params.runs import RunParams
from forager_abm.solver.optimum import Solution, solution_for
from forager_abm.solver.value_iteration import NoOptimumError
from forager_abm.ui.choices import Change, Choices
from forager_abm.ui.driving import Driver, in_slices
from forager_abm.ui.messages import Frame
from forager_abm.ui.view import view_of

MOST_REPLAYED_TESTS = 100


@dataclass
class Stage:
    """The parameters from this episode on."""

    episode: int
    params: RunParams

    @cached_property
    def solution(self) -> Solution | None:
        try:
            return solution_for(self.params) if self.params.foragers == 1 else None
        except NoOptimumError:
            return None


class Session:
    """With a model that is given, as in a notebook, there are no choices."""

    choices: Choices

    def __init__(
        self, source: Choices | ForagerModel, options: dict[Any, Any], steps: int = 0
    ) -> None:
        self.id, self.options = secrets.token_hex(6), options
        self.ahead: list[tuple[int, str, Any]] = []  # changes that a link has still to replay
        self.replay_until = steps
        if isinstance(source, ForagerModel):
            self._drive(source)
            return
        for step, name, was in sorted(source.changes, key=lambda change: change.step)[::-1]:
            if not self._can_change(source, name):
                raise ValueError(f"{name[:40]} cannot change in mid-run")
            self.ahead.insert(0, (step, name, source.value(name)))
            source = source.but(name, was)
        self.begin(replace(source, changes=()))

    def begin(self, choices: Choices) -> None:
        self._drive(choices.model())
        self.choices = choices

    def _drive(self, model: ForagerModel) -> None:
        self.driver = Driver(model)
        self.view = view_of(type(model.world))(self.driver, self.options)
        self.stages = [Stage(0, model.params)]

    @property
    def steps(self) -> int:
        return self.driver.model.steps

    # Changing a setting.

    @staticmethod
    def _can_change(choices: Choices, name: str) -> str | None:
        """The parameter behind a setting, if it can change in mid-run."""
        control = choices.kind.controls().get(name)
        return name if control and control.live else choices.view.own_settings.get(name)

    def change(self, name: str, value: Any) -> Choices | None:
        """Change a setting in this run. If that needs a new run, give its choices instead."""
        choices = self.choices.but(name, value)
        if not (parameter := self._can_change(choices, name)):
            return choices
        if self.steps and choices.params.checkpoint is not self.driver.params.checkpoint:
            choices = choices.but("agent", self.choices.agent)  # another would now fit better
        if not self.steps:
            self.begin(choices)
            return None
        try:
            self.driver.model.set_parameters(**{parameter: getattr(choices.params, parameter)})
        except ValueError as error:
            if "cannot change in mid-run" in str(error):
                return choices
            raise
        self._note(Change(self.steps, name, self.choices.value(name)), choices)
        return None

    def _note(self, change: Change, choices: Choices) -> None:
        """All the values that a slider passes through in one step count as one change."""
        last = choices.changes[-1] if choices.changes else None
        is_slide = last and last[:2] == change[:2] and isinstance(change.was, float)
        self.choices = choices if is_slide else replace(choices, changes=(*choices.changes, change))
        earlier = self.stages[:-1] if is_slide else self.stages
        self.stages = [*earlier, Stage(self.driver.episodes, self.driver.params)]

    @property
    def is_replaying(self) -> bool:
        return bool(self.ahead) or self.steps < self.replay_until

    def replay(self, deadline: float) -> None:
        """Run on to where a link's last change was made, or to where a lost run had got."""
        driver = self.driver
        try:
            while self.is_replaying and time.perf_counter() < deadline:
                left = (self.ahead[0][0] if self.ahead else self.replay_until) - self.steps
                if len(driver.run.tests) > MOST_REPLAYED_TESTS:
                    raise ValueError("this link goes on too long after the end of training")
                if left <= 0:
                    self.change(*self.ahead.pop(0)[1:])
                    driver = self.driver
                elif driver.is_testing:
                    self.view.step()
                else:
                    in_slices(self.view.hurry, deadline, left)
        except Exception:
            self.ahead, self.replay_until = [], 0
            raise

    # Moving on. Each says whether playing should stop.

    def advance(self, cycles: int, deadline: float, frames: list[Frame]) -> bool:
        """Some cycles, as a few frames. Stops where training ends, or a test does."""
        driver, view = self.driver, self.view
        count, was_testing = min(cycles, view.most_frames), driver.is_testing
        for index in range(count):
            share = (cycles + index) // count
            if share > 1 and not (was_testing or view.watches_every_step):
                in_slices(view.hurry, deadline, share)
            else:
                for _ in range(share):
                    view.step()
                    if self._has_ended(was_testing) or time.perf_counter() > deadline:
                        break
            frames.append(view.frame())
            if (has_ended := self._has_ended(was_testing)) or time.perf_counter() > deadline:
                return has_ended
        return False

    def _has_ended(self, was_testing: bool) -> bool:
        return self.driver.is_over if was_testing else self.driver.is_testing

    def finish_episode(self, deadline: float) -> bool:
        """Stops on the episode's last move, so that its update can be seen."""
        driver, was_testing = self.driver, self.driver.is_testing
        while True:
            self.view.step()
            if driver.is_over or driver.is_testing != was_testing:
                return True
            if time.perf_counter() > deadline:
                return False

    def finish(self, deadline: float) -> bool:
        """To the end of training or, after that, of a test."""
        if self.driver.is_testing:
            return self.finish_episode(deadline)
        in_slices(self.view.hurry, deadline)
        return self.driver.is_testing
