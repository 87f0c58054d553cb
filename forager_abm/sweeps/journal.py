"""A sweep's work in progress: the folder `FILE.csv.partial`, which survives any interruption.

Its files only grow. `progress.json` is replaced atomically after each chunk and says how much of
each is sound, so whatever a crash leaves beyond that is cut off.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import filelock

from forager_abm.files import naming_if_full, versions, write_text
from forager_abm.sweeps.chunks import ChunkResult
from forager_abm.sweeps.fingerprints import CODE
from forager_abm.sweeps.plan import Plan
from forager_abm.sweeps.rows import csv_line

FORMAT_VERSION = 1
PARTS = ("rows", "figures", "failures", "agents")


class Journal:
    def __init__(self, out: Path, plan: Plan) -> None:
        self.data_files = plan.data_files
        self.folder = out.with_name(f"{out.name}.partial")
        self.identity = {
            "format_version": FORMAT_VERSION,
            "sweep": plan.fingerprint,
            "code": CODE + (version("optuna") if plan.spec.design == "search" else ""),
            "versions": versions(),
        }
        self.runs, self.sizes = 0, dict.fromkeys(PARTS, 0)

    def path(self, part: str) -> Path:
        return self.folder / part

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second sweep from writing here at the same time."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path("lock")).acquire(blocking=False)
        except filelock.Timeout:
            raise FileExistsError(f"another sweep is writing to {self.folder}") from None
        try:
            with lock:
                yield
        finally:
            self.tidy()

    def resume(self, force: bool) -> bool:
        """Take up this sweep's earlier work, if there is any."""
        if not self.path("progress.json").exists():
            return False
        if problem := self._load():
            if not force:
                raise FileExistsError(
                    f"{self.folder} holds an unfinished sweep, but {problem}: "
                    "put that back to carry on, or start afresh with --force"
                )
            return False
        for part, size in self.sizes.items():
            os.truncate(self.path(part), size)
        return True

    def _load(self) -> str | None:
        saved = json.loads(self.path("progress.json").read_bytes())
        if saved["sweep"] != self.identity["sweep"]:
            return "the sweep file, or a file that it names, has changed"
        if any(saved.get(key) != value for key, value in self.identity.items()):
            return "the package's code has changed, or a library that it uses"
        if edited := self.data_files.first_edited(saved["data_files"]):
            return f"{edited} has changed"
        for part, size in saved["sizes"].items():
            if not self.path(part).exists() or self.path(part).stat().st_size < size:
                return f"its file {part} has been cut short"
        self.data_files.digests |= saved["data_files"]
        self.runs, self.sizes = saved["runs"], saved["sizes"]
        return None

    def begin(self, header: tuple[str, ...]) -> None:
        self.path("progress.json").unlink(missing_ok=True)
        shutil.rmtree(self.path("networks"), ignore_errors=True)
        for part in PARTS:
            self.path(part).write_bytes(b"")
        self.append(ChunkResult(0, 0.0, csv_line(header).encode(), b"", b"", {}))

    def append(self, result: ChunkResult) -> None:
        for part in PARTS:
            if data := getattr(result, part):
                with naming_if_full(self.path(part)), self.path(part).open("ab") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                self.sizes[part] += len(data)
        for run, network in result.networks.items():
            network.save(self.path("networks") / str(run))
        self.runs += result.runs
        self.data_files.note(result.opened)
        progress = self.identity | {"runs": self.runs, "sizes": self.sizes}
        progress["data_files"] = self.data_files.digests
        write_text(self.path("progress.json"), json.dumps(progress))

    def tidy(self) -> None:
        """Remove the folder, unless it holds rows."""
        if not self.path("rows").exists():
            for name in (*PARTS, "progress.json", "lock"):
                self.path(name).unlink(missing_ok=True)
            for scratch in self.folder.glob(".progress.json.*"):
                scratch.unlink()
            with suppress(OSError):
                self.folder.rmdir()
