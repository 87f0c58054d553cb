"""A worker's job: a stretch of runs, returned as CSV text."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from forager_abm.sweeps.designs import Setting
from forager_abm.sweeps.recipe import Outcome, Recipe
from forager_abm.sweeps.rows import csv_line
from forager_abm.sweeps.subprocesses import StoppedError, call_apart


class Chunk(NamedTuple):
    recipe: Recipe
    runs: range
    settings: list[Setting]  # those that these runs have
    names: tuple[str, ...]  # of the varied parameters
    replicates: int
    first_seed: int


class ChunkResult(NamedTuple):
    runs: int
    seconds: float
    rows: bytes
    figures: bytes  # float64: each run's summary, averaged over its foragers
    failures: bytes  # CSV lines
    networks: dict[int, Any]  # by run


class Job:
    """Carries out the runs of one setting."""

    def __init__(self, recipe: Recipe, setting: Setting) -> None:
        self.recipe, self.setting, self.prepared = recipe, setting, None
        self.own_code = recipe.own_code(setting)

    def outcome(self, seed: int, keys: list[Any]) -> Outcome:
        recipe = self.recipe
        try:
            if recipe.is_apart:
                run = partial(_alone, recipe, self.setting, seed, keys)
                return call_apart(self.own_code.pack(run), recipe.timeout)  # type: ignore[no-any-return]
            return self.run(seed, keys)
        except MemoryError, ImportError, ChildProcessError:  # the machine's fault: try again
            raise
        except Exception as error:
            reason = f"{type(error).__name__}: " * (type(error) is not StoppedError) + str(error)
            failure = csv_line([*keys, " ".join(reason.split())])
            return Outcome("", [np.nan] * len(recipe.figures), failure)

    def run(self, seed: int, keys: list[Any]) -> Outcome:
        with self.own_code.afresh() if self.own_code.code else nullcontext():
            if self.prepared is None:
                self.prepared = self.recipe.prepare(self.setting)
            return self.recipe.carry_out(self.prepared, seed, keys)


def _alone(recipe: Recipe, setting: Setting, seed: int, keys: list[Any]) -> Outcome:
    return Job(recipe, setting).run(seed, keys)


def _outcomes(chunk: Chunk) -> Iterator[Outcome]:
    by_setting = groupby(chunk.runs, lambda number: number // chunk.replicates)
    for setting, (_, runs) in zip(chunk.settings, by_setting, strict=True):
        job, labels = Job(chunk.recipe, setting), chunk.recipe.labels(setting, chunk.names)
        for number in runs:
            replicate = number % chunk.replicates
            seed = chunk.first_seed + replicate
            yield job.outcome(seed, [number, replicate, seed, *labels])


def run_chunk(chunk: Chunk) -> ChunkResult:
    began = time.perf_counter()
    text, figures, failures, networks = zip(*_outcomes(chunk), strict=True)
    return ChunkResult(
        runs=len(chunk.runs),
        seconds=time.perf_counter() - began,
        rows="".join(text).encode(),
        figures=np.array(figures, "<f8").tobytes(),
        failures="".join(failures).encode(errors="replace"),
        networks={run: one for run, one in zip(chunk.runs, networks, strict=True) if one},
    )
