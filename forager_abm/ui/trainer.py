"""Training for the page. It goes on whether or not anyone is watching."""

import json
import os
import subprocess
import threading
from tempfile import TemporaryDirectory
from typing import Any

from forager_abm.core.checkpoints import Checkpoint, load_checkpoint
from forager_abm.ui import background

_cores = threading.BoundedSemaphore(os.cpu_count() or 1)


class Trainer:
    def __init__(self, world: type, settings: dict[str, Any]) -> None:
        self.world, self.settings = world, settings
        self.log: list[dict[str, float]] = []
        self.checkpoint: Checkpoint | None = None
        self.failure = ""
        self.is_waiting = True  # for a free core
        self.is_cancelled = self.is_collected = False
        self._child: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._take_turn, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive() and not self.is_cancelled

    def cancel(self) -> None:
        self.is_cancelled = True
        if self._child:
            self._child.kill()

    def _take_turn(self) -> None:
        while not _cores.acquire(timeout=0.2):
            if self.is_cancelled:
                return
        self.is_waiting = False
        try:
            with TemporaryDirectory() as folder:
                self._train(folder)
        finally:
            _cores.release()

    def _train(self, folder: str) -> None:
        child = background.start("train_agent", folder=folder, **self.settings)
        with child:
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
