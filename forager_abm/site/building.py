"""Builds a site beside its place, and moves it there once it is whole."""

import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from forager_abm.files import PathLike, sole_writer, write_text
from forager_abm.site.app import WEB, write_app
from forager_abm.site.libraries import fetch_libraries, node_program
from forager_abm.site.manual import write_manual
from forager_abm.site.own_files import own_files

CONTENTS, FORMAT_VERSION = "contents.json", 1


def build_site(
    out: PathLike,
    worlds: Sequence[str] = (),
    brains: Sequence[str] = (),
    checkpoints: Sequence[str] = (),
    *,
    outputs: bool = True,
    force: bool = False,
    say: Callable[[str], None] = print,
) -> None:
    """With `force`, an earlier site's files are replaced. Others, such as `.git`, stay."""
    node_program("node")
    own = own_files(worlds, brains, checkpoints)
    with sole_writer(out, force, folder=True), TemporaryDirectory() as scratch:
        fetch_libraries(say)
        for file in own.files:
            say(f"Publishing your file {file}")
        say("Building the app")
        site = Path(scratch)
        write_app(site / "app", own)
        write_manual(site, outputs, say)
        _write_contents(site)
        _move(site, Path(out).resolve())


def _files_in(site: Path) -> list[str]:
    return sorted(file.relative_to(site).as_posix() for file in site.rglob("*") if file.is_file())


def _write_contents(site: Path) -> None:
    """The list of files, which a browser keeps for use offline, and a later build replaces."""
    files, digest = _files_in(site), sha256()
    for name in files:
        digest.update((site / name).read_bytes())
    # A browser fetches everything again only if this script has changed.
    script = (WEB / "site/offline.js").read_text("utf-8")
    write_text(site / "offline.js", script.replace("DIGEST", digest.hexdigest()[:16]))
    write_text(site / CONTENTS, json.dumps({"format_version": FORMAT_VERSION, "files": files}))
    write_text(site / ".nojekyll", "")  # or GitHub Pages would leave out _static/


def _move(site: Path, out: Path) -> None:
    earlier, files = [], _files_in(site)
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = json.loads((out / CONTENTS).read_text("utf-8"))
        if listed["format_version"] == FORMAT_VERSION:
            earlier = [(out / name).resolve() for name in {*listed["files"]} - {*files}]
    for file in earlier:
        if file.is_relative_to(out) and file.is_file():
            file.unlink()
    for name in files:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(site / name, out / name)
