"""Gets the libraries of `libraries.toml` with the user's own pip and npm, and keeps them."""

import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from forager_abm.site.places import cache_folder

PINNED = tomllib.loads(Path(__file__).with_name("libraries.toml").read_text("utf-8"))
MOST_QUOTED_LINES = 4  # npm goes on with a trace of its own code
NO_NODE = (
    "building a site needs Node.js, and {program} is not on PATH. Install Node.js, or let "
    "GitHub build the site, as docs/site.md shows. Visitors need only a browser"
)


class Library(NamedTuple):
    name: str
    version: str
    sha256: str
    module: str = ""

    @property
    def archive(self) -> Path:
        return cache_folder("libraries") / self.sha256

    def is_kept(self) -> bool:
        return self.archive.is_file() and _hash_of(self.archive) == self.sha256


WHEELS, SCRIPTS = (
    {name: Library(name, **entry) for name, entry in PINNED[kind].items()}
    for kind in ("wheels", "npm")
)


def node_program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise ValueError(NO_NODE.format(program=name))
    return found


def fetch_libraries(say: Callable[[str], None]) -> None:
    """Afterwards each library's `archive` is there, and has the right hash."""
    for client, libraries, fetch in (("npm", SCRIPTS, _npm), ("pip", WHEELS, _pip)):
        if missing := [one for one in libraries.values() if not one.is_kept()]:
            say(f"Fetching {len(missing)} libraries with {client}")
            with TemporaryDirectory(dir=cache_folder("libraries")) as folder:
                done = subprocess.run(
                    fetch(missing, folder), capture_output=True, text=True, errors="replace"
                )
                if done.returncode:
                    said = "\n".join(done.stderr.splitlines()[:MOST_QUOTED_LINES])
                    raise ValueError(
                        f"{client} could not fetch the site's libraries. It said:\n{said}\nIf you "
                        "are offline, connect for one build: later ones need no network"
                    )
                _keep(missing, Path(folder))


def _npm(libraries: list[Library], folder: str) -> list[str]:
    wanted = [f"{one.name}@{one.version}" for one in libraries]
    flags = "--loglevel=error", "--ignore-scripts", "--fetch-retries=0"
    return [node_program("npm"), "pack", *flags, f"--pack-destination={folder}", *wanted]


def _pip(libraries: list[Library], folder: str) -> list[str]:
    wanted = [f"{one.name}=={one.version}" for one in libraries]
    target = f"--platform={PINNED['platform']}", f"--python-version={PINNED['python']}"
    flags = "--quiet", "--retries=1", "--no-deps", "--only-binary=:all:", f"--dest={folder}"
    return [sys.executable, "-m", "pip", "download", *flags, *target, *wanted]


def _keep(libraries: list[Library], folder: Path) -> None:
    fetched = {_hash_of(file): file for file in folder.iterdir()}
    for library in libraries:
        if library.sha256 in fetched:
            fetched.pop(library.sha256).replace(library.archive)
    if wrong := [f"{one.name} {one.version}" for one in libraries if not one.is_kept()]:
        found = ", ".join(f"{file.name} has {digest}" for digest, file in fetched.items())
        raise ValueError(
            f"{', '.join(wrong)} came with another SHA-256 hash than libraries.toml gives, so no "
            f"site was built: {found}"
        )


def _hash_of(file: Path) -> str:
    return sha256(file.read_bytes()).hexdigest()
