"""Reading text as people save it, and writing results without ever losing any."""

import errno
import json
import os
import secrets
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

type PathLike = str | os.PathLike[str]

LOCK_FILE = ".writing.lock"
MAX_TOML_BYTES = 10_000_000
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def decode(data: bytes) -> str:
    """Text from UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    return data.decode(json.detect_encoding(data), errors="replace")


def read_text(path: PathLike, max_bytes: int) -> str:
    """A user's text file, refused at once if it is too large."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise ValueError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    return decode(data)


def tidy_keys(table: Mapping[str, Any], keep_case: bool = False) -> dict[str, Any]:
    """Names as people type them: in any case, with hyphens as in the flags."""
    spell = str if keep_case else str.lower
    tidy = {spell(key).strip().replace("-", "_"): value for key, value in table.items()}
    if len(tidy) < len(table):
        raise ValueError(f"one name is given twice among {', '.join(table)}")
    return tidy


def read_toml(path: PathLike) -> tuple[dict[str, Any], str]:
    """A TOML file's contents, and its text."""
    text = "\n".join(read_text(path, MAX_TOML_BYTES).splitlines()) + "\n"
    try:
        return tidy_keys(tomllib.loads(text)), text
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None


def check_suffix(path: PathLike, suffixes: tuple[str, ...], what: str) -> None:
    if Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"{path}: the name of {what} must end in {' or '.join(suffixes)}")


def refuse_to_overwrite(path: PathLike, force: bool, folder: bool = False) -> None:
    """Raise, before any work is done, unless results can go to this file or folder."""
    path = Path(path)
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        raise ValueError(
            f"{path} is in the way: it is not a {'folder' if folder else 'plain file'}"
        )
    is_used = path.exists() and (not folder or set(path.iterdir()) - {path / LOCK_FILE})
    if is_used and not force:
        raise FileExistsError(
            f"{path} already exists: choose another name, "
            "or replace it with --force (force=True in Python)"
        )
    places = [*[path] * folder, *path.resolve().parents]
    nearest = next(place for place in places if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"cannot write {path}: {nearest} is not a folder that can be written to")


@contextmanager
def sole_writer(path: PathLike, force: bool = True, folder: bool = False) -> Iterator[None]:
    """Claim a file or folder for results. A second claim is refused until this one ends or dies."""
    from filelock import FileLock, Timeout

    refuse_to_overwrite(path, force, folder)
    place = Path(path).resolve()
    lock = place / LOCK_FILE if folder else place.with_name(f".{place.name}{LOCK_FILE}")
    lock.parent.mkdir(parents=True, exist_ok=True)
    try:
        claim = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise FileExistsError(
            f"another command is writing to {path}: wait for it, or choose another name"
        ) from None
    with claim:
        try:
            refuse_to_overwrite(path, force, folder)  # another may have finished just now
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file
                lock.unlink()


@contextmanager
def naming_if_full(path: Path, scratch: Path | None = None) -> Iterator[None]:
    """A write that finds the disk full names no file, or only the scratch file. Name this one."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@contextmanager
def atomically(path: PathLike) -> Iterator[Path]:
    """Give a scratch file, which takes the place of `path` only once it is written whole."""
    path = Path(path).resolve()
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a plain file, so it cannot be replaced")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with naming_if_full(path, scratch):
            scratch.touch(exist_ok=False)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically, with the same line ends on every system."""
    with atomically(path) as scratch:
        scratch.write_bytes(text.encode())


@cache
def versions() -> dict[str, str]:
    """What made a result, for its record."""
    import platform
    from importlib.metadata import version

    packages = ("forager-abm", "mesa", "numba", "numpy", "torch")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}


def inert(name: str) -> str:
    """A file's name in a form that still opens it, and that no spreadsheet takes for a formula."""
    return f"./{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
