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
from forager_abm.fitting.likelihood import OF_A_RUN, Candidate
from forager_abm.fitting.searching import Box, Values, maximize
from forager_abm.fitting.spec import FitSpec
from forager_abm.names import did_you_mean
from forager_abm.params.composing import listed_brains
from forager_abm.params.declaring import document
from forager_abm.usercode.loading import FileClass, names_a_file

FIGURES = ("log_likelihood", "aic", "bic", "trials", "missed", "on_bound")
EVALUATIONS = 40  # about so many for each start and parameter
PROBES = 4  # points at which a parameter is moved, to see whether it matters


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
        self.spec, self.progress = FitSpec(data=data, brain=brain, **spec), progress
        self.choices = read_choices(self.spec, Path(folder))
        evaluations = 1 + EVALUATIONS * self.spec.starts * len(self.spec.vary)
        self._steps = evaluations * sum(len(subject.trials) for subject in self.choices.subjects)
        self.candidates = [
            Candidate(_located(kind, Path(folder)), self.spec, self.choices, self._steps)
            for kind in listed_brains(brain)
        ]
        if len({one.name for one in self.candidates}) < len(self.candidates):
            raise ValueError("brain lists one name twice")
        self._check_names()
        self.boxes = {one: self._box_for(one) for one in self.candidates}
        self._check_effects()

    @classmethod
    def from_file(cls, file: PathLike, progress: bool = False) -> Self:
        """From a TOML file, in which paths begin beside it."""
        given, _ = read_toml(file)
        for table in given.keys() & {"vary", "fixed", "columns"}:
            given[table] = (
                tidy_keys(given[table]) if isinstance(given[table], dict) else given[table]
            )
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

        names = [subject.name for subject in self.choices.subjects if len(subject.trials)]
        wanted = names if subjects is None else list(subjects)
        for name in (name for name in wanted if name not in names):
            raise ValueError(f"there is no subject {name!r} with a trial")
        check_plot(Path(out), len(wanted), force)
        plot_subjects(Path(out), self._best(wanted), self.chances(), list(self.spec.vary))

    def _best(self, subjects: list[Any]) -> pd.DataFrame:
        by_merit = self.fits.sort_values("bic", kind="stable").drop_duplicates("subject")
        return by_merit.set_index("subject").loc[subjects]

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
        seeds = np.random.SeedSequence(self.spec.seed).generate_state(len(self._estimates)).tolist()
        rows = []
        for (subject, candidate, truth), seed in zip(
            self._counted(self._estimates, "Recovery"), seeds, strict=True
        ):
            if truth.values:
                steps, states, actions = simulating.simulate(
                    candidate,
                    truth.values,
                    len(subject.trials),
                    world or simulating.Resampled,
                    task_of[subject.name],
                    seed,
                )
                sizes: dict[str, Any] = {"actions": actions, "states": states or None}
                choices = read_choices(FitSpec(data=steps, **sizes))
                again = Candidate(candidate.kind, self.spec, choices, self._steps)
                found = self._estimate(again, self.boxes[candidate], choices.subjects[0]).values
                rows += [
                    [subject.name, candidate.name, name, truth.values[name], found[name]]
                    for name in found
                ]
        return pd.DataFrame(
            rows, columns=["subject", "brain", "parameter", "simulated", "recovered"]
        )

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

    def _check_names(self) -> None:
        known = dict.fromkeys(name for one in self.candidates for name in one.names)
        for name in (*self.spec.vary, *self.spec.fixed):
            if name in OF_A_RUN:
                raise ValueError(f"{name} belongs to a run, and has no part in a fit")
            if name not in known:
                brains = " or ".join(one.name for one in self.candidates)
                raise ValueError(f"{brains} has no parameter {name}{did_you_mean(name, known)}")
            if name in self.spec.vary and name in ("subject", *FIGURES):
                raise ValueError(
                    f"{name} cannot be fitted, as the fits have such a column: rename it"
                )

    def _box_for(self, candidate: Candidate) -> Box:
        """The parameters that are seen to change its likelihood. Only those count in its BIC."""
        box = Box({name: one for name, one in self.spec.vary.items() if name in candidate.names})
        size, rng = len(box.bounds), np.random.default_rng(0)
        points = list(map(box.values, box.spread(PROBES, rng).tolist()))
        for values in (box.values([0] * size), box.values([1] * size), *points):
            candidate.params.but(**values)  # which refuses those out of range, or not whole

        def matters(name: str) -> bool:
            return any(
                len(
                    {
                        candidate.evaluate(subject, values | {name: one})[0]
                        for one in (values[name], *box.bounds[name])
                    }
                )
                > 1
                for subject, values in product(self._with_trials, points)
            )

        return Box({name: bounds for name, bounds in box.bounds.items() if matters(name)})

    @property
    def _with_trials(self) -> list[Subject]:
        return [subject for subject in self.choices.subjects if len(subject.trials)]

    def _check_effects(self) -> None:
        unused = {one: one.unused(self._with_trials[0]) for one in self.candidates}
        for name in (*self.spec.vary, *self.spec.fixed):
            having = [one for one in self.candidates if name in one.names]
            if name in self.spec.vary:
                is_used = any(name in self.boxes[one].bounds for one in having)
            else:
                is_used = any(name not in unused[one] for one in having)
            if not is_used:
                reason = unused[having[0]].get(
                    name, "it changes the chance of no choice in the data"
                )
                raise ValueError(f"{name} would have no effect: {reason}")


def _located(kind: Any, folder: Path) -> Any:
    """A file is read once, so that a fit and its recovery have the same code."""
    if names_a_file(kind):
        return FileClass.read(kind, str(folder / kind.rpartition(":")[0]))
    if not isinstance(kind, str | type):
        raise ValueError(f"brain: give a brain's name or its class, not {kind!r:.80}")
    return kind
