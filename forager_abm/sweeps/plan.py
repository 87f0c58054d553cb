"""A sweep that has been checked as a whole, and can be cut into chunks of runs."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np

from forager_abm.core import results
from forager_abm.core.blaming import UserCodeError
from forager_abm.core.compiling import is_compiled
from forager_abm.core.isolation import restore
from forager_abm.core.loading import find_world, names_a_file, world_name
from forager_abm.core.offers import is_built_in, may_read
from forager_abm.core.params.composing import default_brain, params_class
from forager_abm.core.params.declaring import did_you_mean
from forager_abm.core.params.runs import RunParams
from forager_abm.core.run import Run
from forager_abm.sweeps.chunks import Chunk
from forager_abm.sweeps.designs import FullGrid, Sampled
from forager_abm.sweeps.fingerprints import fingerprint
from forager_abm.sweeps.recipe import TRAIN, Recipe, label, read_class
from forager_abm.sweeps.spec import MAX_RUNS, Spec
from forager_abm.training.params import training_class

MAX_ROWS = 2_000_000_000
SLOW_SECONDS = 10
MAX_COMBINATIONS = 2000


class Plan:
    """Run number n is replicate `n % replicates` of setting `n // replicates`."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        self.spec = spec
        world = read_class(spec.world, folder) if names_a_file(spec.world) else spec.world
        self.recipe, self.world = Recipe(world, spec.fixed), find_world(world)
        declared = self._declarations(folder)
        for name in (*spec.fixed, *spec.vary):
            if name not in declared:
                hint = did_you_mean(name, declared) or did_you_mean(TRAIN + name, declared)
                raise ValueError(
                    f"the {world_name(self.world)} world has no parameter {name}{hint}"
                )
        whole = {name for name, kind in declared.items() if kind in (int, int | None)}
        self.design = FullGrid(spec) if spec.design == "grid" else Sampled(spec, whole)
        self.runs = self.design.size * spec.replicates
        if self.runs > MAX_RUNS:
            raise ValueError(
                f"{self.design.size:,} settings times {spec.replicates:,} replicates is "
                f"{self.runs:,} runs, past the limit of {MAX_RUNS:,}"
            )
        for name, values in self._all_values().items():
            for value in () if name == "brain" else values:
                self.recipe.read_files(name, value, folder)
        self._check_runs()
        self.fingerprint = self._fingerprint()
        if isinstance(self.design, Sampled):
            self.design.draw()
        self.first_seed = int(np.random.SeedSequence(spec.seed).generate_state(1)[0]) // 4

    def _declarations(self, folder: Path) -> dict[str, Any]:
        """The type of everything that this sweep can set, with the keywords of its brains."""
        spec, self.brains = self.spec, []
        listed = spec.vary.get("brain", [spec.fixed.get("brain", default_brain(self.world))])
        for value in listed if isinstance(listed, list) else ():
            self.recipe.read_files("brain", value, folder)
            self.brains += self.recipe.brain_classes(value)
        everyones = params_class(self.world, RunParams).model_fields
        fields = dict(everyones)
        for brain in self.brains:
            fields |= params_class(self.world, RunParams, (brain,)).model_fields
        self.recipe.keywords = fields.keys() - everyones.keys()
        if not any(TRAIN in name for name in (*spec.fixed, *spec.vary)) and not is_built_in(
            self.world
        ):
            return {name: field.annotation for name, field in fields.items()}
        fields |= {
            TRAIN + name: one for name, one in training_class(self.world).model_fields.items()
        }
        return {name: field.annotation for name, field in fields.items()}

    def _all_values(self) -> dict[str, list[Any]]:
        return {name: [value] for name, value in self.spec.fixed.items()} | self.design.values

    def _single_values(self) -> Iterator[dict[str, Any]]:
        """A setting with each value of each parameter."""
        axes = self.design.values
        first = {name: values[0] for name, values in axes.items()}
        for name, values in axes.items():
            if len(set(map(label, values))) < len(values):
                raise ValueError(f"{name} lists one value twice")
            yield from (first | {name: value} for value in values)

    def _corners(self) -> Iterator[dict[str, Any]]:
        """Where values can be wrong together: all choices, with whole numbers at their extremes."""
        axes = {}
        for name, values in self.design.values.items():
            kinds = set(map(type, values))
            is_choice = not kinds <= {int, float}
            axes[name] = (
                values
                if is_choice
                else values[:1]
                if float in kinds
                else {min(values), max(values)}
            )
        for corner in islice(product(*axes.values()), MAX_COMBINATIONS):
            yield dict(zip(axes, corner, strict=True))

    def _check_runs(self) -> None:
        mixed = trains = self.has_slow_runs = False
        brains: dict[type, None] = {}
        self.rows_per_run, idle = 1, dict.fromkeys(self.design.values, "")
        for settings, is_corner in ((self._single_values(), False), (self._corners(), True)):
            for setting in settings:
                params, training = self.recipe.prepare(setting)
                if is_corner and not training:
                    _try_making(params)
                brains |= dict.fromkeys(params.brain_classes)
                mixed |= len(set(params.brain)) > 1
                trains |= training is not None
                self.has_slow_runs |= trains or _most_seconds(params) > SLOW_SECONDS
                rows = params.foragers * (params.episodes if self.spec.record == "episode" else 1)
                self.rows_per_run = max(self.rows_per_run, rows)
                if idle:
                    unused = params.unused() | dict.fromkeys(
                        self.recipe.keywords - params.values.keys(), ""
                    )
                    idle = {name: idle[name] or unused[name] for name in idle if name in unused}
        for name, reason in idle.items():
            raise ValueError(
                f"{name} is varied, but it can matter in none of the settings: {reason}"
            )
        if not trains and any(TRAIN in name for name in self._all_values()):
            raise ValueError("train. settings are given, but no brain is recurrent")
        if (rows := self.rows_per_run * self.runs) > MAX_ROWS:
            raise ValueError(f"the runs would write {rows:,} rows, past the limit of {MAX_ROWS:,}")
        self.figures = results.summary_columns(self.world)
        self.outputs = ("forager", *self.figures, *["forager_brain"] * mixed)
        if self.spec.record == "episode":
            self.outputs = results.history_columns(self.world, brains, mixed)

    @property
    def header(self) -> tuple[str, ...]:
        return ("run", "replicate", "seed", *self.design.values, *self.outputs)

    def chunk(self, start: int, stop: int) -> Chunk:
        replicates = self.spec.replicates
        settings = self.design.part(start // replicates, (stop - 1) // replicates)
        runs = range(start, stop)
        return Chunk(self.recipe, runs, settings, replicates, self.first_seed, self.outputs)

    def _fingerprint(self) -> str:
        restore([self.world, *self.brains])
        spec = dict(self.spec) | {
            "world": self.recipe.world,
            "fixed": sorted(self.spec.fixed.items()),
            "vary": self.design.values,
        }
        return fingerprint(spec, sorted(self.recipe.files.items()))


def _try_making(params: RunParams) -> None:
    """Meet the world's and the brains' limits now. A fault in a user's code fails only its runs."""
    with suppress(UserCodeError):
        Run(params.but(episodes=1), 0)


def _most_seconds(params: RunParams) -> float:
    """A rough ceiling on one run's time."""
    step = 1e-7
    if not all(map(is_compiled, (params.world_class, *params.brain_classes))):
        step = 5e-5
    elif any(is_built_in(brain) and may_read(brain, "features") for brain in params.brain_classes):
        step = 5e-6
    return step * params.episodes * params.max_steps_per_episode * params.foragers
