"""A design that looks for the best setting, with Optuna's tree-structured Parzen estimator.

Settings are proposed in rounds of a fixed size, so the search depends only on its seed and on the
figures so far. Hearing those again is all that it takes to carry on after an interruption.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import optuna

from forager_abm.names import did_you_mean
from forager_abm.sweeps.designs import Design, are_numbers, rounded
from forager_abm.sweeps.spec import Spec

ROUND = 8
BEST_KEPT, MOST_KEPT = 25, 256  # trials. A proposal costs time for each one that it weighs


class Search(Design):
    def __init__(self, spec: Spec, kinds: dict[str, type | None]) -> None:
        super().__init__(spec, kinds)
        self.size, self.goal = spec.samples or 0, (spec.maximize or spec.minimize or "").strip()
        self.direction = "minimize" if spec.maximize is None else "maximize"
        self.sign = -1 if spec.maximize is None else 1
        self.points: list[dict[str, Any]] = []
        self.outcomes: list[float] = []  # of each run
        self.scores: list[float] = []  # of each setting, such that more is better
        self.open_trials: list[optuna.Trial] = []

    def begin(self, figures: tuple[str, ...]) -> None:
        spelt = {name.lower(): name for name in figures} | {name: name for name in figures}
        if not (goal := spelt.get(self.goal) or spelt.get(self.goal.lower())):
            raise ValueError(
                f"{self.direction}: there is no figure {self.goal}"
                f"{did_you_mean(self.goal, figures)}. Choose from {', '.join(figures)}"
            )
        self.goal, self.figures = goal, figures
        with _quietly():
            sampler = optuna.samplers.TPESampler(
                seed=self.spec.seed % 2**32,
                n_startup_trials=ROUND,
                multivariate=True,
                constant_liar=True,  # so that one round's settings differ
            )
            self.study = optuna.create_study(direction="maximize", sampler=sampler)
        self._propose()

    @property
    def known(self) -> int:
        return len(self.points)

    def point(self, index: int) -> dict[str, Any]:
        return self.points[index]

    def outcomes_in(self, figures: bytes) -> np.ndarray:
        by_run = np.frombuffer(figures, "<f8").reshape(-1, len(self.figures))
        return by_run[:, self.figures.index(self.goal)]

    def hear(self, figures: bytes) -> None:
        """A setting counts as worst if a run of it failed, or lacks the figure."""
        self.outcomes += self.outcomes_in(figures).tolist()
        replicates = self.spec.replicates
        while self.open_trials and len(self.outcomes) >= self.known * replicates:
            for trial in self.open_trials:
                first = len(self.scores) * replicates
                score = self.sign * float(np.mean(self.outcomes[first : first + replicates]))
                self.scores.append(-np.inf if np.isnan(score) else score)
                with _quietly():
                    self.study.tell(trial, self.scores[-1])
            self._propose()

    def _propose(self) -> None:
        self.open_trials = []
        with _quietly():
            self._forget_old_trials()
            for _ in range(min(ROUND, self.size - self.known)):
                self.open_trials.append(trial := self.study.ask())
                self.points.append({name: self._suggest(trial, name) for name in self.values})

    def _forget_old_trials(self) -> None:
        """The sampler contrasts the best few with the rest, and favours the recent among those."""
        trials = self.study.get_trials(deepcopy=False)
        if len(trials) >= MOST_KEPT:
            old, recent = trials[: MOST_KEPT // 2], trials[MOST_KEPT // 2 :]
            best = sorted(old, key=lambda trial: trial.values, reverse=True)[:BEST_KEPT]
            self.study = optuna.create_study(direction="maximize", sampler=self.study.sampler)
            self.study.add_trials([*best, *recent])

    def _suggest(self, trial: optuna.Trial, name: str) -> Any:
        values = self.values[name]
        if self.spans.get(name) is float:
            return rounded(trial.suggest_float(name, *values), *values)
        if name in self.spans:
            return trial.suggest_int(name, *values)
        if are_numbers(values):  # neighbours are likely to be alike
            return sorted(values)[trial.suggest_int(name, 0, len(values) - 1)]
        return values[trial.suggest_categorical(name, range(len(values)))]


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
