"""The data files that a sweep's runs read. After an edit to one, it is no longer the same sweep."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from forager_abm.usercode.opened_files import Opened


class DataFiles:
    """Each one's SHA-256, by its path from the sweep file's folder, or else by its whole path."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.digests = folder.absolute(), dict[str, str]()
        self._met: set[str] = set()

    def note_named(self, value: Any) -> None:
        """Whatever a parameter names, since a library may read it unseen."""
        self.note({str(Path(name).absolute()): True for name in _names_in(value)})

    def note(self, opened: Opened) -> None:
        """A file that a run writes to is one of its results."""
        for path, is_only_read in opened.items():
            file = Path(path)
            name = (
                file.relative_to(self.folder) if self.folder in file.parents else file
            ).as_posix()
            if not is_only_read:
                self.digests.pop(name, None)
            elif name not in self._met and (digest := sha256_of(file)):
                self.digests[name] = digest
            self._met.add(name)

    def first_edited(self, digests: dict[str, str]) -> str | None:
        edited = (name for name in digests if sha256_of(self.folder / name) != digests[name])
        return next(edited, None)


def _names_in(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _names_in(item)


def sha256_of(path: Path) -> str | None:
    """None if it is not a file that can be read."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None
