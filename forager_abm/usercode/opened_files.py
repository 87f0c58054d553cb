"""Watches which data files a user's code reads and writes."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from forager_abm.usercode.origins import is_users_file

type Opened = dict[str, bool]
"""For each file's absolute path, whether it was only read."""

_NOT_DATA = (".py", ".pyc", ".numba", ".partial")
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/")


class _Watching(threading.local):
    def __init__(self) -> None:
        self.stack: list[Opened] = []


_watching = _Watching()


@contextmanager
def opened_files() -> Iterator[Opened]:
    """Those that Python opens. A library that is written in C may open others unseen."""
    _listen()
    opened: Opened = {}
    _watching.stack.append(opened)
    try:
        yield opened
    finally:
        _watching.stack.pop()


@cache
def _listen() -> None:
    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watching.stack and not isinstance(arguments[0], int):
            path, _, flags = arguments
            _note(str(Path(os.fsdecode(path)).absolute()), not flags & (os.O_WRONLY | os.O_RDWR))

    sys.addaudithook(hear)


def _note(path: str, is_read: bool) -> None:
    if is_users_file(path) and not path.endswith(_NOT_DATA) and not path.startswith(_SYSTEM):
        for opened in _watching.stack:
            opened[path] = is_read and opened.get(path, True)
