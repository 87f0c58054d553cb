"""A pinned run: its curves, the settings that made them, and those settings over 100 seeds."""

from itertools import pairwise
from typing import cast

import numpy as np

from forager_abm.engine.run import Run
from forager_abm.engine.speed import classes_of
from forager_abm.ui.choices import Choices
from forager_abm.ui.driving import Driver
from forager_abm.ui.edits import outdated, version_of
from forager_abm.ui.session import Session, Stage
from forager_abm.ui.view import View

SEEDS = 100
MOST_NAMED_CHANGES = 3  # of one setting. More are only counted
SYMBOLS = {"alpha": "α", "gamma": "γ", "epsilon": "ε", "trace_decay": "λ", "agent": ""}


class Pin:
    """It stands for the whole run, however early it was pinned."""

    def __init__(self, session: Session) -> None:
        self.episodes, self.seed = session.driver.params.episodes, session.choices.seed
        # A change that was made after the last episode had no part in the curves.
        self.stages = [stage for stage in session.stages if stage.episode < self.episodes]
        self.settings = _settings(session, self.stages)
        self.place = session.view.place(self.stages[-1].params)
        # The settings leave out the maps, and only count the changes if there are many.
        self._details = [session.view.place(self.stages[0].params)] + [
            f"{stage.when} {getattr(stage.params, stage.parameter)}"
            for stage in self.stages[1:]
            if stage.parameter != "episodes"
        ]
        self.curves = _curves(session.view)
        self.colour = ""
        self.band: Band | None = None
        self._rerun: Session | None = None

    def is_same_run(self, other: Pin) -> bool:
        """Whether the two agree in every episode that both have."""
        return (self.settings, self._details) == (other.settings, other._details)

    @property
    def episodes_done(self) -> int:
        return max(map(len, self.curves.values()))

    def follow(self, now: Pin) -> None:
        """Take whatever more the run on show, which is this one, has done."""
        if now.episodes_done >= self.episodes_done:
            self.band = self.band if now.episodes == self.episodes else None
            self.episodes, self.stages, self.curves = now.episodes, now.stages, now.curves
            self._rerun = None

    def complete(self, deadline: float) -> None:
        """Work out the rest of a run that was left before its end, by running it again."""
        if outdated(*classes_of(self.stages[0].params)):  # the new code would give another run
            self.episodes = self.episodes_done
            return
        rerun = self._rerun = self._rerun or Session(cast(Choices, self.stages[-1].choices), {})
        try:
            rerun.replay(deadline)
            if not (rerun.is_replaying or rerun.view.has_ended):
                rerun.finish(deadline)
        except Exception:
            self.episodes = self.episodes_done  # a user's code that raises is not tried again
            raise
        if rerun.driver.episodes > self.episodes_done:
            self.curves = _curves(rerun.view)


def _curves(view: View) -> dict[str, np.ndarray]:
    return {column: view.curve(column) for column in view.columns().values()}


def _settings(session: Session, stages: list[Stage]) -> dict[str, str]:
    """Each setting that has an effect, in words: its first value, and then any changes."""
    first = stages[0].params
    settings = {"brain": session.choices.brain.replace(",", "+")}
    if versions := [version for version in map(version_of, classes_of(first)) if version]:
        settings["version"] = "+".join(map(str, versions))  # of a user's files
    if first.checkpoint:
        settings["agent"] = str(first.checkpoint)
    unused = set.intersection(*(set(stage.params.unused()) for stage in stages))
    for name in first.controls():
        if name not in {*unused, "brain", "episodes"}:
            settings[name] = _history_of(name, stages)
    for name in filter(None, session.view.own_settings.values()):
        if edits := [stage for stage in stages if stage.parameter == name]:
            settings[name] = f"edited {_times(edits)}"
    if resumed := [stage for stage in stages if stage.resumes]:
        settings["resumed"] = _times(resumed)
    return settings | {"seed": str(session.choices.seed)}


def _times(stages: list[Stage]) -> str:
    times = list(dict.fromkeys(stage.when for stage in stages))
    return "; ".join(times) if len(times) <= MOST_NAMED_CHANGES else f"{len(times)} times"


def _history_of(name: str, stages: list[Stage]) -> str:
    def value(stage: Stage) -> str:
        if (one := getattr(stage.params, name)) is None:
            return "not set"
        return f"{one:.10g}" if type(one) is float else str(one)

    changes = [stage for stage in stages if stage.parameter == name]
    if len(changes) > MOST_NAMED_CHANGES:
        return f"{value(stages[0])}→{value(changes[-1])} in {len(changes)} changes"
    steps = pairwise([stages[0], *changes])
    return "; ".join(f"{value(a)}→{value(b)} {b.when}" for a, b in steps) or value(stages[0])


def labels_of(pins: list[Pin]) -> list[str]:
    """Each one's brain, what changed in it, and the settings in which it differs from others."""

    def is_telling(name: str) -> bool:
        values = {pin.settings[name] for pin in pins if name in pin.settings}
        changed = {stage.parameter for pin in pins for stage in pin.stages}
        return len(values) > 1 or name in {*changed, "resumed"}

    def words(name: str, value: str) -> str:
        return f"{SYMBOLS.get(name, name.replace('_', ' '))} {value}".strip()

    return [
        ", ".join(
            value if name == "brain" else words(name, value)
            for name, value in pin.settings.items()
            if name == "brain" or is_telling(name)
        )
        for pin in pins
    ]


class Band:
    """A pin's settings over 100 seeds. Its changes are made again, after as many episodes."""

    def __init__(self, pin: Pin, view: View) -> None:
        self.stages, self.first_seed, self.seeds_done = pin.stages, pin.seed, 0
        self.curves = {column: np.zeros((SEEDS, pin.episodes), np.float32) for column in pin.curves}
        self.drawn: dict[tuple[str, int], list[np.ndarray]] = {}  # by column and smoothing
        self._episodes, self._by_episode = pin.episodes, view.by_episode
        self._driver: Driver | None = None
        self._ahead: list[Stage] = []

    @property
    def is_done(self) -> bool:
        return self.seeds_done == SEEDS

    def work(self, cycles: int) -> bool:
        if not (driver := self._driver):
            params = self.stages[0].params.but(episodes=self._episodes)
            driver = self._driver = Driver(Run(params, self.first_seed + self.seeds_done))
            self._ahead = [stage for stage in self.stages[1:] if stage.parameter != "episodes"]
        run = driver.run
        while self._ahead and self._ahead[0].episode <= run.episodes_done:
            stage = self._ahead.pop(0)
            driver.change(stage.parameter, getattr(stage.params, stage.parameter))
        driver.hurry(self._ahead[0].episode - run.episodes_done if self._ahead else None, cycles)
        if run.finished:
            for column, curves in self.curves.items():
                curves[self.seeds_done] = self._by_episode(run.rows, column)
            self._driver, self.seeds_done = None, self.seeds_done + 1
        return not self.is_done
