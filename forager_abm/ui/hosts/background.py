"""Work for a low-priority process, which nobody waits for: training, and compiling ahead."""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from forager_abm.core.checkpoints import load_checkpoint
from forager_abm.ui.workspace import TrainingJob

PRIORITIES = {
    "train_agent": getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10),
    "compile_brains": getattr(psutil, "IDLE_PRIORITY_CLASS", 19),
}


def start(job: str, **details: Any) -> subprocess.Popen[bytes]:
    """Run a function of `jobs.py`. It reports as lines of JSON, and ends when this process does."""
    command = [sys.executable, "-m", "forager_abm.ui.hosts.jobs", job, json.dumps(details)]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with suppress(psutil.Error):
        psutil.Process(child.pid).nice(PRIORITIES[job])
    return child


def warm_up() -> subprocess.Popen[bytes]:
    """Fill the cache of compiled code, so that nobody waits for it in class."""
    child = start("compile_brains")
    atexit.register(child.kill)
    return child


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
