"""The folder that keeps machine code, and what the compiler found out, between processes."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
import numpy as np
import platformdirs
from numba.core.registry import cpu_target

from forager_abm.files import atomically
from forager_abm.jit.digest import digest

MOST_FILES = 3000
ANSWERS = {b"yes": True, b"no": False}


def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("forager-abm"))


def read(key: str) -> bytes | None:
    """What was written under this key, with the same compiler on the same kind of machine."""
    try:
        return _file(key).read_bytes()
    except OSError:
        return None


def holds(key: str) -> bool:
    return _file(key).exists()


def write(key: str, data: bytes) -> None:
    """A folder that is full or read-only only costs time."""
    with suppress(OSError), atomically(_file(key)) as scratch:
        scratch.write_bytes(data)


def trim() -> None:
    with suppress(OSError):
        for oldest in sorted(cache_folder().glob("*.numba"), key=os.path.getmtime)[:-MOST_FILES]:
            oldest.unlink()


def remove(key: str) -> None:
    with suppress(OSError):
        _file(key).unlink()


def remembered(key: str, work: Callable[[], bool]) -> bool:
    """The answer of `work`, which is called only if the folder holds no answer under this key."""
    answer = ANSWERS.get(read(key) or b"")
    if answer is None:
        answer = work()
        write(key, b"yes" if answer else b"no")
    return answer


def _file(key: str) -> Path:
    return cache_folder() / f"{digest(key, _toolchain())}.numba"


@cache
def _toolchain() -> str:
    ours = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    machine = cpu_target.target_context.codegen().magic_tuple()
    return digest(ours, machine, sys.version, numba.__version__, np.__version__)
