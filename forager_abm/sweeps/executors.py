"""Where chunks run: in this process, in a pool of workers, or on a Dask cluster."""

import logging
import math
import os
import sys
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import cloudpickle
import loky

from forager_abm.sweeps.chunks import Chunk, ChunkResult, run_chunk
from forager_abm.sweeps.fingerprints import CODE
from forager_abm.sweeps.plan import Plan
from forager_abm.sweeps.shipping import UnsendableError, pack
from forager_abm.sweeps.subprocesses import call_in_subprocess, follow_parent

CHUNK_SECONDS = 0.3
MAX_CHUNK_RUNS, MAX_CHUNK_ROWS = 1000, 50_000
WORTH_WORKERS_SECONDS = 5  # starting them takes two or three
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

type Submit = Callable[..., Any]


class Pacer:
    """Cuts the remaining runs into chunks of a steady duration. Results do not depend on it."""

    def __init__(self, plan: Plan, first: int) -> None:
        self.plan, self.next, self.size, self.seconds_per_run = plan, first, 1, 0.0
        self.largest = max(1, min(MAX_CHUNK_RUNS, MAX_CHUNK_ROWS // plan.forecast.rows))
        self.checked: set[str] = set()  # the code that has been tried for repeating

    @property
    def left(self) -> int:
        return self.plan.runs - self.next

    @property
    def ready(self) -> int:
        """The runs that can start now. A search must hear from these before it has more."""
        return self.plan.design.known * self.plan.spec.replicates - self.next

    def cut(self, workers: int = 1) -> Chunk:
        """The first run of each piece of a user's code is repeated, after another run."""
        start, known = self.next, self.next + self.ready
        stop = start + min(self.size, math.ceil(self.ready / workers))
        to_repeat = self._first_of_their_code(start, stop)
        self.next = min(known, max([stop, *(number + 2 for number in to_repeat)]))
        to_repeat += self._first_of_their_code(stop, self.next)
        return self.plan.chunk(start, self.next)._replace(to_repeat=to_repeat)

    def _first_of_their_code(self, start: int, stop: int) -> tuple[int, ...]:
        plan, firsts = self.plan, []
        for number in range(start, stop) if plan.recipe.runs_users_code else ():
            setting, replicate = divmod(number, plan.spec.replicates)
            if number == start or not replicate:
                code = plan.recipe.code_label(plan.design[setting])
                firsts += [number] * (code not in self.checked)
                self.checked.add(code)
        return tuple(firsts)

    def note(self, result: ChunkResult) -> None:
        self.plan.design.hear(result.figures)
        self.seconds_per_run = result.seconds / result.runs
        wanted = int(CHUNK_SECONDS / (self.seconds_per_run + 1e-9))
        self.size = max(1, min(wanted, self.largest, 8 * result.runs))


def chunk_results(
    plan: Plan, workers: int | None, scheduler: str | None, first: int = 0
) -> Generator[ChunkResult]:
    """The results of the runs from `first` on, in order.

    If one run may have affected another, those are made again, each in a new process.
    """
    recipe = plan.recipe
    while first < plan.runs:
        with closing(_in_order(pacer := Pacer(plan, first), workers, scheduler)) as results:
            for result in results:
                if result.leak and not recipe.in_new_processes:
                    _say(f"each run gets a new process, since in {recipe.title} {result.leak}")
                    recipe.in_new_processes = True
                    os.environ.clear()  # which those processes inherit
                    os.environ.update(plan.environment)
                    break
                if result.leak and plan.seeds_repeat:
                    _say(f"seeds do not repeat {recipe.title}, but its rows are valid samples")
                    plan.seeds_repeat = False
                pacer.note(result)
                first += result.runs
                yield result


def _say(text: str) -> None:
    warnings.warn(text, stacklevel=1)


def _in_order(pacer: Pacer, workers: int | None, scheduler: str | None) -> Generator[ChunkResult]:
    workers = min(workers or loky.cpu_count(), pacer.left)
    if not scheduler:
        yield from _work_here(pacer, workers)
    if not pacer.left:
        return
    is_users = pacer.plan.recipe.runs_users_code
    with _cluster(scheduler, is_users) if scheduler else _pool(workers) as (submit, count):
        waiting: deque[Any] = deque()
        while pacer.left or waiting:
            while pacer.ready and len(waiting) < 4 * (workers := count()):
                waiting.append(submit(pack(pacer.cut(workers)), CODE))
            yield waiting.popleft().result()


def _work_here(pacer: Pacer, workers: int) -> Iterator[ChunkResult]:
    """Until it is clear that workers would save time. The first run also compiles."""
    long_estimates = 2 if pacer.plan.forecast.is_slow else 0
    while pacer.left:
        if workers > 1 and long_estimates >= 2:
            with suppress(UnsendableError):  # such as a script's open file
                pack(pacer.plan.chunk(pacer.next, pacer.next + 1))
                return
            workers = 1
        yield run_chunk(pacer.cut())
        is_long = pacer.left * pacer.seconds_per_run > WORTH_WORKERS_SECONDS
        long_estimates = long_estimates + 1 if is_long else 0


def unpack_and_run(packed: bytes, fingerprint: str) -> ChunkResult:
    if fingerprint != CODE:
        raise ValueError("a worker has other code than this machine: install the same on all")
    return run_chunk(cloudpickle.loads(packed))


def run_on_dask(packed: bytes, fingerprint: str, is_users: bool) -> ChunkResult:
    """Dask's other threads draw from the global generator, which a user's code may also use."""
    work = partial(unpack_and_run, packed, fingerprint)
    return call_in_subprocess(cloudpickle.dumps(work), None) if is_users else work()  # type: ignore[no-any-return]


@contextmanager
def _pool(workers: int) -> Iterator[tuple[Submit, Callable[[], int]]]:
    """loky's pool needs no `if __name__ == "__main__"` in a user's script, and can be killed."""
    pool = loky.ProcessPoolExecutor(
        workers, timeout=60, initializer=follow_parent, initargs=(os.getpid(),), env=ONE_THREAD
    )
    try:
        yield partial(pool.submit, unpack_and_run), lambda: workers
    except BrokenExecutor:
        raise ChildProcessError("a worker was killed: run the same command to carry on") from None
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs tracebacks of the very faults that are reported here in one line.

    After such a fault it stays quiet, since its thread goes on trying to reconnect for a while.
    """
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    yield
    for logger, level in zip(loggers, levels, strict=True):
        logger.setLevel(level)


@contextmanager
def _cluster(address: str, is_users: bool) -> Iterator[tuple[Submit, Callable[[], int]]]:
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
    except ImportError:
        raise ImportError('--scheduler needs Dask: pip install ".[dask]"') from None

    def run_there(packed: bytes, fingerprint: str) -> Any:
        """An inner function travels by value, so it also runs where the package is missing."""
        try:
            from forager_abm.sweeps.executors import run_on_dask
        except ImportError as error:
            raise ImportError(
                f"a Dask worker cannot import forager_abm ({error}): install it on every worker, "
                "then run the same command to carry on"
            ) from None
        return run_on_dask(packed, fingerprint, is_users)

    with _quiet_dask(), Client(address, timeout=10, set_as_default=False) as client:
        try:
            if not client.nthreads():
                print(f"Waiting for a worker to join {address}", file=sys.stderr)
            yield (
                partial(client.submit, run_there, pure=False),
                lambda: max(1, sum(client.nthreads().values())),
            )
        except KilledWorker as error:
            raise ChildProcessError(f"Dask gave up on a chunk of runs: {error}") from None
        except CancelledError, ClosedClientError, OSError:
            raise ConnectionError(
                f"the scheduler at {address} was lost: run the same command to carry on"
            ) from None
