"""A sweep that has been checked as a whole, and can be cut into chunks of runs."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from forager_abm.core import results
from forager_abm.core.params import WORLDS, RunParams
from forager_abm.core.params.declaring import did_you_mean
from forager_abm.core.params.runs import TABULAR_BRAINS
from forager_abm.training.params import TRAININGS
from forager_abm.sweeps.chunks import Chunk
from forager_abm.sweeps.designs import FullGrid, Sampled
from forager_abm.sweeps.fingerprints import fingerprint
from forager_abm.sweeps.recipe import TRAIN, Recipe, label
from forager_abm.sweeps.spec import MAX_RUNS, Spec

MAX_ROWS = 2_000_000_000
SLOW_SECONDS = 10
# Values of these can be wrong together though each is right alone, or they decide the columns.
ENTANGLED = {"brain", "foragers", "map", "checkpoint", "cue_bins", "episodes"}
ENTANGLED |= {f"{TRAIN}{name}" for name in ("worlds", "minibatches", "sequence_length")}


class Plan:
    """Run number n is replicate `n % replicates` of setting `n // replicates`."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        self.spec, declared = spec, _declarations(spec.world)
        for name in (*spec.fixed, *spec.vary):
            if name not in declared:
                hint = did_you_mean(name, declared) or did_you_mean(TRAIN + name, declared)
                raise ValueError(f"the {spec.world} world has no parameter {name}{hint}")
        whole = {name for name, kind in declared.items() if kind in (int, int | None)}
        self.design = FullGrid(spec) if spec.design == "grid" else Sampled(spec, whole)
        self.runs = self.design.size * spec.replicates
        if self.runs > MAX_RUNS:
            raise ValueError(
                f"{self.design.size:,} settings times {spec.replicates:,} replicates is "
                f"{self.runs:,} runs, past the limit of {MAX_RUNS:,}"
            )
        self.recipe = Recipe(spec.world, spec.fixed)
        for name, values in self._all_values().items():
            for value in values:
                self.recipe.read_files(name, value, folder)
        self._check_runs()
        self.fingerprint = self._fingerprint()
        if isinstance(self.design, Sampled):
            self.design.draw()
        self.first_seed = int(np.random.SeedSequence(spec.seed).generate_state(1)[0]) // 4

    def _all_values(self) -> dict[str, list[Any]]:
        return {name: [value] for name, value in self.spec.fixed.items()} | self.design.values

    def _trial_settings(self) -> Iterator[dict[str, Any]]:
        """Each value once, and every combination of the entangled ones."""
        axes = self.design.values
        first = {name: values[0] for name, values in axes.items()}
        for name, values in axes.items():
            if len(set(map(label, values))) < len(values):
                raise ValueError(f"{name} lists one value twice")
            yield from (first | {name: value} for value in values)
        entangled = [name for name in axes if name in ENTANGLED]
        for combination in product(*(axes[name] for name in entangled)):
            yield first | dict(zip(entangled, combination, strict=True))

    def _check_runs(self) -> None:
        tabular = mixed = trains = self.has_slow_runs = False
        self.rows_per_run = 1
        for setting in self._trial_settings():
            params, training = self.recipe.prepare(setting)
            tabular |= any(kind in TABULAR_BRAINS for kind in params.brain)
            mixed |= len(set(params.brain)) > 1
            trains |= training is not None
            self.has_slow_runs |= trains or _most_seconds(params) > SLOW_SECONDS
            rows = params.foragers * (params.episodes if self.spec.record == "episode" else 1)
            self.rows_per_run = max(self.rows_per_run, rows)
        if not trains and any(TRAIN in name for name in self._all_values()):
            raise ValueError("train. settings are given, but no brain is recurrent")
        if (rows := self.rows_per_run * self.runs) > MAX_ROWS:
            raise ValueError(f"the runs would write {rows:,} rows, past the limit of {MAX_ROWS:,}")
        self.figures = results.SUMMARY_COLUMNS[self.spec.world]
        self.outputs = ("forager", *self.figures, *["forager_brain"] * mixed)
        if self.spec.record == "episode":
            self.outputs = results.history_columns(self.spec.world, tabular, mixed)

    @property
    def header(self) -> tuple[str, ...]:
        return ("run", "replicate", "seed", *self.design.values, *self.outputs)

    def chunk(self, start: int, stop: int) -> Chunk:
        replicates = self.spec.replicates
        settings = self.design.part(start // replicates, (stop - 1) // replicates)
        runs = range(start, stop)
        return Chunk(self.recipe, runs, settings, replicates, self.first_seed, self.outputs)

    def _fingerprint(self) -> str:
        spec = dict(self.spec) | {
            "fixed": sorted(self.spec.fixed.items()),
            "vary": self.design.values,
        }
        return fingerprint(spec, sorted(self.recipe.files.items()))


def _declarations(world: str) -> dict[str, Any]:
    """The type of everything that a sweep can set."""
    kinds = {name: field.annotation for name, field in WORLDS[world].model_fields.items()}
    training = TRAININGS[world].model_fields
    return kinds | {TRAIN + name: field.annotation for name, field in training.items()}


def _most_seconds(params: RunParams) -> float:
    """A rough ceiling on one run's time."""
    step = max(
        5e-5 if isinstance(kind, type) else 5e-6 if kind in ("recurrent", "bayes") else 1e-7
        for kind in params.brain
    )
    return step * params.episodes * params.max_steps_per_episode * params.foragers
