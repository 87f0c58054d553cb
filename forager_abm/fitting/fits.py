"""Fits brains to each subject, compares them, and checks that the estimates can be trusted."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product, repeat
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from tqdm import tqdm

from forager_abm.files import PathLike, read_toml, tidy_keys
from forager_abm.fitting import simulating
from forager_abm.fitting.choices import Subject, read_choices
from forager_abm.fitting.likelihood import Candidate, fittable
from forager_abm.fitting.parameters import boxes_for
from forager_abm.fitting.searching import Box, Values, maximize
from forager_abm.fitting.spec import FitSpec
from forager_abm.params.composing import listed_brains
from forager_abm.params.declaring import document
from forager_abm.params.keywords import keywords_of
from forager_abm.usercode.loading import FileClass, names_a_file

FIGURES = ("log_likelihood", "aic", "bic", "trials", "missed", "on_bound")
RECOVERY = ("subject", "brain", "parameter", "simulated", "recovered")
EVALUATIONS = 40  # of a likelihood, about so many for each start and parameter


class SubjectFit(NamedTuple):
    values: Values
    on_bound: list[str]
    log_likelihood: float


def fit(
    data: Any, brain: Any = "q-learning", *, progress: bool = False, **spec: Any
) -> pd.DataFrame:
    """Fit a brain to each subject's choices, by maximum likelihood.

    >>> fit("choices.csv", "q-learning", fixed={"exploration": "softmax"},
    ...     vary={"alpha": (0.001, 1), "temperature": (0.01, 10)})

    Gives a row for each subject and brain. For plots and parameter recovery, see `Fitting`.
    """
    return Fitting(data, brain, progress=progress, **spec).fits


document(fit, FitSpec)


class Fitting:
    """Takes what `fit` takes, and checks it. The search is made once, when it is first needed."""

    def __init__(
        self,
        data: Any,
        brain: Any = "q-learning",
        *,
        folder: PathLike = ".",
        progress: bool = False,
        **spec: Any,
    ) -> None:
        kinds = [_located(kind, Path(folder)) for kind in listed_brains(brain)]
        keywords = {name for kind in kinds for name in keywords_of(fittable(kind))}
        self.spec = FitSpec(data=data, brain=brain, **spec).spelt_for(keywords)
        self.choices, self.progress = read_choices(self.spec, Path(folder)), progress
        evaluations = 1 + EVALUATIONS * self.spec.starts * len(self.spec.vary)
        self._steps = evaluations * sum(len(subject.trials) for subject in self.choices.subjects)
        self.candidates = [Candidate(kind, self.spec, self.choices, self._steps) for kind in kinds]
        if len({one.name for one in self.candidates}) < len(self.candidates):
            raise ValueError("brain lists one name twice")
        for name in sorted(self.spec.vary.keys() & {"subject", *FIGURES}):
            raise ValueError(f"{name} cannot be fitted, as the fits have such a column: rename it")
        self._with_trials = [subject for subject in self.choices.subjects if len(subject.trials)]
        self.boxes = boxes_for(self.candidates, self.spec, self._with_trials)

    @classmethod
    def from_file(cls, file: PathLike, progress: bool = False) -> Self:
        """From a TOML file, in which paths begin beside it."""
        given, _ = read_toml(file)
        for table in ("vary", "fixed", "columns"):
            if isinstance(given.get(table), dict):
                given[table] = tidy_keys(given[table], keep_case=table != "columns")
        return cls(**FitSpec(**given).given(), folder=Path(file).parent, progress=progress)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """A row for each subject and brain. A parameter that a brain does not use is empty."""
        rows = []
        for subject, candidate, estimate in self._estimates:
            k, n, log_l = len(estimate.values), len(subject.trials), estimate.log_likelihood
            aic, bic = 2 * k - 2 * log_l, k * math.log(n or 1) - 2 * log_l
            figures = log_l, aic, bic, n, subject.missed, ",".join(estimate.on_bound)
            values = [estimate.values.get(name, math.nan) for name in self.spec.vary]
            rows.append([subject.name, candidate.name, *values, *figures])
        return pd.DataFrame(rows, columns=["subject", "brain", *self.spec.vary, *FIGURES])

    def compare(self) -> pd.DataFrame:
        """The brains, best first: sums over the subjects, and for how many each BIC is least."""
        fits = self.fits[self.fits["trials"] > 0]
        sums = fits.groupby("brain", sort=False)[["log_likelihood", "aic", "bic"]].sum()
        sums.insert(0, "parameters", [len(self.boxes[one].bounds) for one in self.candidates])
        is_best = np.isclose(fits["bic"], fits.groupby("subject")["bic"].transform("min"), 0, 1e-4)
        sums["best_for"] = fits.assign(is_best=is_best).groupby("brain")["is_best"].sum()
        return sums.sort_values("bic", kind="stable").reset_index()

    def chances(self) -> pd.DataFrame:
        """For each trial and fitted brain, the `chance` of the action taken, and that of each."""
        parts, actions = [], self.choices.actions
        for subject, candidate, estimate in self._estimates:
            if count := len(taken := subject.trials["action"]):
                _, chances = candidate.evaluate(subject, estimate.values)
                columns = {"subject": subject.name, "brain": candidate.name}
                columns |= {"trial": range(1, count + 1), "action": [actions[n] for n in taken]}
                columns["chance"] = chances[np.arange(count), taken]
                columns |= {f"chance_{one}": chances[:, n] for n, one in enumerate(actions)}
                parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    def plot(
        self, out: PathLike, subjects: Iterable[Any] | None = None, force: bool = False
    ) -> None:
        """Draw each subject's choices, with the chances of the brain that has the least BIC."""
        from forager_abm.plots.fits import check_plot, plot_subjects

        names = [subject.name for subject in self._with_trials]
        wanted = names if subjects is None else list(subjects)
        for name in (name for name in wanted if name not in names):
            raise ValueError(f"there is no subject {name!r} with a trial")
        check_plot(Path(out), len(wanted), force)
        best = self.fits.sort_values("bic", kind="stable").drop_duplicates("subject")
        shown = best.set_index("subject").loc[wanted]
        plot_subjects(Path(out), shown, self.chances(), list(self.spec.vary))

    def recover(self, world: Any = None, **parameters: Any) -> pd.DataFrame:
        """Simulate each subject from its fit, and fit that. Gives `simulated` and `recovered`.

        The task is this world, with these parameters. Without one, it is resampled from the data.
        """
        if world is None and parameters:
            raise ValueError(f"{min(parameters)} would have no effect without a world")
        if not self.spec.vary:
            raise ValueError("there is nothing to recover, as no parameter is in vary")
        tasks = simulating.resampled_tasks(self.choices) if world is None else repeat(parameters)
        task_of = dict(zip((one.name for one in self.choices.subjects), tasks, strict=False))
        seeds = iter(np.random.SeedSequence(self.spec.seed).generate_state(len(self._estimates)))
        rows = []
        for subject, candidate, truth in self._counted(self._estimates, "Recovery"):
            if not (values := truth.values):
                continue
            task, count = task_of[subject.name], len(subject.trials)
            choices = simulating.simulate(candidate, values, count, world, task, int(next(seeds)))
            again = Candidate(candidate.kind, self.spec, choices, self._steps)
            found = self._estimate(again, self.boxes[candidate], choices.subjects[0]).values
            rows += [[subject.name, candidate.name, one, values[one], found[one]] for one in values]
        return pd.DataFrame(rows, columns=RECOVERY)

    @cached_property
    def _estimates(self) -> list[tuple[Subject, Candidate, SubjectFit]]:
        pairs = self._counted(list(product(self.choices.subjects, self.candidates)), "Fit")
        return [
            (subject, one, self._estimate(one, self.boxes[one], subject)) for subject, one in pairs
        ]

    def _counted[T](self, items: list[T], title: str) -> Iterator[T]:
        return iter(tqdm(items, title, unit="fit", disable=not self.progress, delay=1))

    def _estimate(self, candidate: Candidate, box: Box, subject: Subject) -> SubjectFit:
        if not (count := len(subject.trials)):
            return SubjectFit({}, [], math.nan)

        def score(values: Values) -> float:
            return candidate.evaluate(subject, values)[0] / count

        point = maximize(score, box, self.spec.starts, self.spec.seed)
        log_likelihood, chances = candidate.evaluate(subject, values := box.values(point))
        is_possible = chances[np.arange(count), subject.trials["action"]].all()
        return SubjectFit(
            values, box.on_a_bound(point), log_likelihood if is_possible else -math.inf
        )


def _located(kind: Any, folder: Path) -> Any:
    """A file is read once, so that a fit and its recovery have the same code."""
    if names_a_file(kind):
        return FileClass.read(kind, str(folder / kind.rpartition(":")[0]))
    if not isinstance(kind, str | type):
        raise ValueError(f"brain: give a brain's name or its class, not {kind!r:.80}")
    return kind
