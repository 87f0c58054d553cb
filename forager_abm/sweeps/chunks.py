"""A worker's job: a stretch of runs, returned as CSV text."""

import time
import warnings
from typing import Any, NamedTuple

import numpy as np

from forager_abm.core import results
from forager_abm.core.params.composing import CheckpointWarning
from forager_abm.core.run import Run
from forager_abm.sweeps.recipe import Recipe, label
from forager_abm.sweeps.rows import csv_line, episode_lines, figures_of, summary_lines


class Chunk(NamedTuple):
    recipe: Recipe
    runs: range
    settings: list[dict[str, Any]]  # those that these runs have
    replicates: int
    first_seed: int
    outputs: tuple[str, ...]


class ChunkResult(NamedTuple):
    runs: int
    seconds: float
    rows: bytes
    figures: bytes  # float64: each run's summary, averaged over its foragers
    failures: bytes  # CSV lines


class Outcome(NamedTuple):
    rows: str
    figures: list[float]
    failure: str


class Job:
    """Carries out the runs of one chunk."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk = chunk
        with warnings.catch_warnings(
            action="ignore", category=CheckpointWarning
        ):  # the plan warned
            self.prepared = [chunk.recipe.prepare(setting) for setting in chunk.settings]
        self.labels = [[label(value) for value in setting.values()] for setting in chunk.settings]
        self.figures = results.summary_columns(self.prepared[0][0].world_class)

    def outcome_of(self, number: int) -> Outcome:
        chunk = self.chunk
        setting, replicate = divmod(number, chunk.replicates)
        setting -= chunk.runs.start // chunk.replicates
        seed = chunk.first_seed + replicate
        keys = [number, replicate, seed, *self.labels[setting]]
        try:
            run = self._finished_run(setting, seed)
        except (MemoryError, ImportError):  # the machine's fault, so worth another try
            raise
        except Exception as error:
            message = f"{type(error).__name__}: {error}".replace("\n", " ")
            return Outcome("", [np.nan] * len(self.figures), csv_line([*keys, message]))
        summary = results.summary(run)
        if "episode" in chunk.outputs:
            rows = episode_lines(keys, run, chunk.outputs)
        else:
            rows = summary_lines(keys, run, summary, chunk.outputs)
        return Outcome(rows, figures_of(summary, self.figures), "")

    def _finished_run(self, setting: int, seed: int) -> Run:
        params, training = self.prepared[setting]
        if training:
            from forager_abm.training.training import train

            trained = train(params.world_class, seed=seed, progress=False, **training.given())
            params = params.but(checkpoint=trained.checkpoint)
        run = Run(params, seed, judged=True)
        run.advance()
        return run


def run_chunk(chunk: Chunk) -> ChunkResult:
    began = time.perf_counter()
    text, figures, failures = zip(*map(Job(chunk).outcome_of, chunk.runs), strict=True)
    return ChunkResult(
        runs=len(chunk.runs),
        seconds=time.perf_counter() - began,
        rows="".join(text).encode(),
        figures=np.array(figures, "<f8").tobytes(),
        failures="".join(failures).encode(),
    )
