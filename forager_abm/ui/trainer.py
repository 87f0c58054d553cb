"""Training for the page: a low-priority process, which reports through a pipe."""

import atexit
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from forager_abm.checkpoints import Checkpoint, load_checkpoint

STEPS = 3_000_000
PATIENCE_SECONDS = 5  # a browser that has not looked for this long has gone
LOW_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)
_places = threading.BoundedSemaphore(os.cpu_count() or 1)


class Trainer:
    def __init__(self, seed: int, push_cost: float) -> None:
        if not _places.acquire(blocking=False):
            raise ValueError("every core is training someone's agent: try again in half a minute")
        self.checkpoint: Checkpoint | None = None
        self._curve: list[list[float]] = []
        self._looked, self._cancelled = time.monotonic(), threading.Event()
        flags = [json.dumps({"seed": seed, "push_cost": push_cost, "steps": STEPS})]
        self._watcher = threading.Thread(target=self._watch, args=(flags,), daemon=True)
        self._watcher.start()

    @property
    def is_running(self) -> bool:
        return self._watcher.is_alive()

    def look(self) -> list[list[float]]:
        """Millions of steps against reward per step, so far."""
        self._looked = time.monotonic()
        return self._curve.copy()

    def cancel(self) -> None:
        self._cancelled.set()
        self._watcher.join()

    def _watch(self, flags: list[str]) -> None:
        atexit.register(self.cancel)
        try:
            with TemporaryDirectory() as folder:
                self._train(Path(folder), flags)
        finally:
            atexit.unregister(self.cancel)
            _places.release()

    def _train(self, folder: Path, flags: list[str]) -> None:
        command = [sys.executable, "-m", "forager_abm.ui.training_process", str(folder), *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            reader = threading.Thread(target=self._read_curve, args=(child.stdout,), daemon=True)
            reader.start()
            try:
                with suppress(psutil.Error):
                    psutil.Process(child.pid).nice(LOW_PRIORITY)
                while child.poll() is None and self._is_wanted():
                    pass
            finally:
                child.kill()
                reader.join()
        if child.returncode == 0:
            self.checkpoint = load_checkpoint(folder, "patches")

    def _is_wanted(self) -> bool:
        return not self._cancelled.wait(0.4) and time.monotonic() - self._looked < PATIENCE_SECONDS

    def _read_curve(self, lines: Iterable[bytes]) -> None:
        for row in map(json.loads, lines):
            self._curve.append([row["steps"] / 1e6, round(row["reward_per_step"], 4)])
