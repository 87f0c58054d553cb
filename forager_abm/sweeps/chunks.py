"""A worker's job: a stretch of runs, returned as CSV text."""

import time
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from forager_abm.sweeps.designs import Setting
from forager_abm.sweeps.recipe import Recipe, Replicator, RunResult
from forager_abm.sweeps.rows import csv_line
from forager_abm.sweeps.shipping import UnsendableError, pack
from forager_abm.sweeps.subprocesses import StoppedError, call_in_subprocess
from forager_abm.usercode.opened_files import Opened, opened_files
from forager_abm.usercode.seeding import GlobalGenerators, one_run_at_a_time
from forager_abm.usercode.state import CodeState

DIFFERED = "one seed gave two different runs"


class Chunk(NamedTuple):
    recipe: Recipe
    runs: range
    settings: list[Setting]  # those that these runs have
    names: tuple[str, ...]  # of the varied parameters
    replicates: int
    first_seed: int
    to_repeat: tuple[int, ...] = ()  # runs that are made again at the end, as a check


class ChunkResult(NamedTuple):
    runs: int
    seconds: float
    rows: bytes
    figures: bytes  # float64: each run's summary, averaged over its foragers
    failures: bytes  # CSV lines
    networks: dict[int, Any]  # by run
    opened: Opened = {}  # noqa: RUF012
    leak: str = ""  # why one of these runs may have affected another
    agents: bytes = b""  # CSV lines


class Job:
    """Carries out the runs of one setting."""

    def __init__(self, recipe: Recipe, setting: Setting) -> None:
        self.recipe, self.setting = recipe, setting
        self.state: CodeState | None = None
        self.replicator: Replicator | None = None

    def result(self, seed: int, keys: list[Any]) -> RunResult:
        recipe = self.recipe
        try:
            if recipe.in_subprocess or recipe.in_new_processes:
                run = pack(partial(_run_once, recipe, self.setting, seed, keys))
                return call_in_subprocess(run, recipe.timeout, recipe.in_new_processes)  # type: ignore[no-any-return]
            return self.run(seed, keys)
        except MemoryError, ImportError, ChildProcessError, UnsendableError:  # not this run's fault
            raise
        except Exception as error:
            reason = f"{type(error).__name__}: " * (type(error) is not StoppedError) + str(error)
            failure = csv_line([*keys, " ".join(reason.split())])
            return RunResult("", [np.nan] * len(recipe.figures), failure, leak=self.leak())

    def run(self, seed: int, keys: list[Any]) -> RunResult:
        if not self.recipe.runs_users_code:
            return self._carry_out(seed, keys)
        self.state = self.state or self.recipe.code_state(self.recipe.fixed | self.setting)
        with one_run_at_a_time, opened_files() as opened:
            try:
                result = self._carry_out(seed, keys)
            finally:
                self.state.put_back()
        return result._replace(opened=opened, leak=self.leak())

    def _carry_out(self, seed: int, keys: list[Any]) -> RunResult:
        recipe, state = self.recipe, self.state
        if not self.replicator:
            given = recipe.fixed | self.setting
            with state.afresh(seed) if state else nullcontext((given, None)) as (values, _):
                prepared = recipe.prepare(values)
                self.replicator = recipe.replicator(prepared, state)
                if not self.replicator:
                    return recipe.carry_out(prepared, seed, keys)
        return self.replicator(seed, keys)

    def leak(self) -> str:
        for name, thing in self.state.snapshot.uncopyable if self.state else ():
            return f"{name} holds a {type(thing).__name__}, which cannot be copied"
        return ""


def _run_once(recipe: Recipe, setting: Setting, seed: int, keys: list[Any]) -> RunResult:
    job = Job(recipe, setting)
    try:
        return job.run(seed, keys)
    except Exception:
        if job.leak() and not recipe.in_new_processes:  # which may be why it failed
            return RunResult("", [np.nan] * len(recipe.figures), leak=job.leak())
        raise


def run_chunk(chunk: Chunk) -> ChunkResult:
    with GlobalGenerators(0) if chunk.recipe.runs_users_code else nullcontext():
        return _run_chunk(chunk)


def _run_chunk(chunk: Chunk) -> ChunkResult:
    began, results, repeats = time.perf_counter(), list[RunResult](), []
    by_setting = groupby(chunk.runs, lambda number: number // chunk.replicates)
    for setting, (_, runs) in zip(chunk.settings, by_setting, strict=True):
        job, labels = Job(chunk.recipe, setting), chunk.recipe.labels(setting, chunk.names)
        for number in runs:
            replicate = number % chunk.replicates
            seed = chunk.first_seed + replicate
            results.append((run := partial(job.result, seed, [number, replicate, seed, *labels]))())
            if number in chunk.to_repeat and not results[-1].failure:
                repeats.append((run, results[-1].rows + results[-1].agents))
    seconds = time.perf_counter() - began
    text, figures, failures, networks, opened, leaks, agents = zip(*results, strict=True)
    leak = "" if chunk.recipe.in_new_processes else max(leaks)
    if not leak and any((again := run()).rows + again.agents != rows for run, rows in repeats):
        leak = DIFFERED
    only_read = sorted((item for one in opened for item in one.items()), key=lambda item: -item[1])
    return ChunkResult(
        runs=len(chunk.runs),
        seconds=seconds,
        rows="".join(text).encode(),
        figures=np.array(figures, "<f8").tobytes(),
        failures="".join(failures).encode(errors="replace"),
        networks={run: one for run, one in zip(chunk.runs, networks, strict=True) if one},
        opened=dict(only_read),
        leak=leak,
        agents="".join(agents).encode(),
    )
