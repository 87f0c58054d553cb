"""Training for the page: `forager train` in a low-priority process, which nobody waits for."""

import atexit
import csv
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from forager_abm.checkpoints import LOG_FILE, Checkpoint, load_checkpoint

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
        flags = [f"--seed={seed}", f"--push-cost={push_cost}", f"--steps={STEPS}"]
        self._watcher = threading.Thread(target=self._watch, args=(flags,), daemon=True)
        self._watcher.start()

    @property
    def is_running(self) -> bool:
        return self._watcher.is_alive()

    def look(self) -> list[list[float]]:
        """Millions of steps against reward per step, so far."""
        self._looked = time.monotonic()
        return self._curve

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
        command = [sys.executable, "-m", "forager_abm", "train", "patches", "--save-every=0.5"]
        command += [f"--out={folder}", *flags]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as child:
            try:
                with suppress(psutil.Error):
                    psutil.Process(child.pid).nice(LOW_PRIORITY)
                while child.poll() is None and self._is_wanted():
                    self._read_log(folder)
            finally:
                child.kill()
        if child.returncode == 0:
            self._read_log(folder)
            self.checkpoint = load_checkpoint(folder, "patches")

    def _is_wanted(self) -> bool:
        return not self._cancelled.wait(0.4) and time.monotonic() - self._looked < PATIENCE_SECONDS

    def _read_log(self, folder: Path) -> None:
        with suppress(FileNotFoundError):
            rows = csv.DictReader((folder / LOG_FILE).read_text().splitlines())
            self._curve = [
                [int(row["steps"]) / 1e6, round(float(row["reward_per_step"]), 4)] for row in rows
            ]
