"""Work for a low-priority process, which nobody waits for: training, and compiling."""

import json
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import LifoQueue
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from forager_abm import names
from forager_abm.core.checkpoints import load_checkpoint
from forager_abm.engine.optimality import TableCheck
from forager_abm.engine.run import Run
from forager_abm.jit.packing import Packed, class_digest
from forager_abm.params.runs import RunParams
from forager_abm.ui.workspace import TrainingJob

LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)


def start(job: str, **details: Any) -> subprocess.Popen[bytes]:
    """Run a function of `jobs.py`. It reports as lines of JSON, and ends when this process does."""
    command = [sys.executable, "-m", "forager_abm.ui.hosts.jobs", job, json.dumps(details)]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with suppress(psutil.Error):
        psutil.Process(child.pid).nice(LOW_PRIORITY)
    return child


def agree_on_digests() -> None:
    """Before any run. A digest that reaches `has_added_up` takes in the work done until then."""
    for cls in (TableCheck, *map(names.load, (*names.WORLDS.values(), *names.BRAINS.values()))):
        class_digest(cls)


class BackgroundCompiler:
    """Fills the cache of machine code, one kind of run at a time, and the latest first."""

    def __init__(self) -> None:
        self._is_done: dict[str, bool] = {}
        self._orders: LifoQueue[tuple[str, RunParams]] = LifoQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def order(self, run: Run) -> None:
        if (kind := _kind_of(run)) not in self._is_done:
            self._is_done[kind] = False
            self._orders.put((kind, run.params))

    def has_done(self, run: Run) -> bool:
        return self._is_done.get(_kind_of(run), False)

    def _work(self) -> None:
        for kind, params in iter(self._orders.get, None):
            with suppress(OSError), TemporaryDirectory() as folder:  # then the server compiles
                file = Path(folder, "run.pickle")
                file.write_bytes(pickle.dumps((params.world_class, params.given())))
                with start("compile_run", file=str(file)) as child:
                    child.wait()
            self._is_done[kind] = True


def _kind_of(run: Run) -> str:
    """Runs of one kind share their machine code."""
    return Packed(run.cycle).layout.name


class TrainingProcess(TrainingJob):
    """It waits for a free core, and then goes on whether or not anyone is watching."""

    _cores = threading.BoundedSemaphore(os.cpu_count() or 1)

    def __init__(self, world: type, settings: dict[str, Any]) -> None:
        super().__init__()
        self.world, self.settings = world, settings
        self._child: subprocess.Popen[bytes] | None = None
        threading.Thread(target=self._take_turn, daemon=True).start()

    def cancel(self) -> None:
        self.is_cancelled, self.is_running = True, False
        if self._child:
            self._child.kill()

    def _take_turn(self) -> None:
        while not self._cores.acquire(timeout=0.2):
            if self.is_cancelled:
                return
        self.is_queued = False
        try:
            with TemporaryDirectory() as folder:
                self._train(folder)
        finally:
            self.is_running = False
            self._cores.release()

    def _train(self, folder: str) -> None:
        with start("train_agent", folder=folder, **self.settings) as child:
            self._child = child
            if self.is_cancelled:
                child.kill()
            for row in map(json.loads, child.stdout or ()):
                if "failure" in row:
                    self.failure = row["failure"]
                else:
                    self.log.append(row)
            child.wait()
        if child.returncode == 0:
            self.checkpoint = load_checkpoint(folder, self.world)
