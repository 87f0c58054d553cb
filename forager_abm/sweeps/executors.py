"""Where chunks run: in this process, in a pool of workers, or on a Dask cluster."""

import logging
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

import cloudpickle
import loky

from forager_abm.core.isolation import restore
from forager_abm.core.offers import is_built_in
from forager_abm.core.params.composing import listed_brains
from forager_abm.sweeps.chunks import Chunk, ChunkResult, run_chunk
from forager_abm.sweeps.fingerprints import CODE
from forager_abm.sweeps.plan import Plan

CHUNK_SECONDS = 0.3
MAX_CHUNK_RUNS, MAX_CHUNK_ROWS = 1000, 50_000
WORTH_WORKERS_SECONDS = 5  # starting them takes two or three
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

type Submit = Callable[..., Any]


class Pacer:
    """Cuts the remaining runs into chunks of a steady duration. Results do not depend on it."""

    def __init__(self, plan: Plan, first: int) -> None:
        self.plan, self.next, self.size, self.seconds_per_run = plan, first, 1, 0.0
        self.largest = max(1, min(MAX_CHUNK_RUNS, MAX_CHUNK_ROWS // plan.rows_per_run))

    @property
    def left(self) -> int:
        return self.plan.runs - self.next

    def cut(self) -> Chunk:
        start, self.next = self.next, self.next + min(self.size, self.left)
        return self.plan.chunk(start, self.next)

    def note(self, result: ChunkResult) -> ChunkResult:
        self.seconds_per_run = result.seconds / result.runs
        wanted = int(CHUNK_SECONDS / (self.seconds_per_run + 1e-9))
        self.size = max(1, min(wanted, self.largest, 8 * result.runs))
        return result


def chunk_results(
    plan: Plan, first: int, workers: int | None, scheduler: str | None
) -> Generator[ChunkResult]:
    """The results of the runs from `first` on, in order."""
    pacer = Pacer(plan, first)
    workers = min(workers or loky.cpu_count(), pacer.left)
    if not scheduler:
        yield from _work_alone(pacer, workers)
    if not pacer.left:
        return
    with _cluster(scheduler) if scheduler else _pool(workers) as (submit, count):
        waiting: deque[Any] = deque()
        while pacer.left or waiting:
            while pacer.left and len(waiting) < 4 * count():
                waiting.append(submit(_pack(pacer.cut()), CODE))
            yield pacer.note(waiting.popleft().result())


def _work_alone(pacer: Pacer, workers: int) -> Iterator[ChunkResult]:
    """Run here until it is clear that workers would save time. The first run also compiles."""
    long_estimates = 2 if pacer.plan.has_slow_runs else 0
    while pacer.left and (workers == 1 or long_estimates < 2):
        yield pacer.note(run_chunk(pacer.cut()))
        is_long = pacer.left * pacer.seconds_per_run > WORTH_WORKERS_SECONDS
        long_estimates = long_estimates + 1 if is_long else 0


def _pack(chunk: Chunk) -> bytes:
    """A user's own class travels by value, since a worker may not be able to import it."""
    brains = [values.get("brain") for values in (chunk.recipe.fixed, *chunk.settings)]
    kinds = [chunk.recipe.world, *(kind for one in brains for kind in listed_brains(one))]
    classes = [base for kind in kinds if isinstance(kind, type) for base in kind.__mro__[:-1]]
    restore(classes := [cls for cls in classes if not is_built_in(cls)])
    names = {cls.__module__ for cls in classes} - sys.stdlib_module_names
    modules = set(filter(None, map(sys.modules.get, names)))
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(chunk)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def unpack_and_run(packed: bytes, fingerprint: str) -> ChunkResult:
    if fingerprint != CODE:
        raise ValueError("a worker has other code than this machine: install the same on all")
    return run_chunk(cloudpickle.loads(packed))


@contextmanager
def _pool(workers: int) -> Iterator[tuple[Submit, Callable[[], int]]]:
    """loky's pool needs no `if __name__ == "__main__"` in a user's script, and can be killed."""
    pool = loky.ProcessPoolExecutor(
        workers, timeout=60, initializer=_follow_parent, initargs=(os.getpid(),), env=ONE_THREAD
    )
    try:
        yield partial(pool.submit, unpack_and_run), lambda: workers
    except BrokenExecutor:
        raise ChildProcessError("a worker was killed: run the same command to carry on") from None
    finally:
        pool.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the sweep, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _quiet(library: str) -> Iterator[None]:
    """It logs tracebacks of the very faults that are reported here in one line."""
    logger = logging.getLogger(library)
    handlers, logger.handlers = logger.handlers, [logging.NullHandler()]
    try:
        yield
    finally:
        logger.handlers = handlers


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Submit, Callable[[], int]]]:
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
    except ImportError:
        raise ImportError('--scheduler needs Dask: pip install ".[dask]"') from None

    def run_there(packed: bytes, fingerprint: str) -> Any:
        """An inner function travels by value, so it also runs where the package is missing."""
        try:
            from forager_abm.sweeps.executors import unpack_and_run
        except ImportError as error:
            raise ImportError(
                f"a Dask worker cannot import forager_abm ({error}): install it on every worker, "
                "then run the same command to carry on"
            ) from None
        return unpack_and_run(packed, fingerprint)

    with _quiet("distributed"), Client(address, timeout=10, set_as_default=False) as client:
        try:
            if not client.nthreads():
                print(f"Waiting for a worker to join {address}", file=sys.stderr)
            yield (
                partial(client.submit, run_there, pure=False),
                lambda: max(1, sum(client.nthreads().values())),
            )
        except KilledWorker as error:
            raise ChildProcessError(f"Dask gave up on a chunk of runs: {error}") from None
        except (CancelledError, ClosedClientError, OSError):
            raise ConnectionError(
                f"the scheduler at {address} was lost: run the same command to carry on"
            ) from None
