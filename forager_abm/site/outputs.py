"""What a page's Python blocks print and draw. Running them is slow, so the results are kept."""

import io
import json
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from forager_abm.files import write_text
from forager_abm.site.places import COURSE, cache_folder, package_files

PICTURES = ".png", ".svg", ".gif", ".jpg"
PRINTED = "printed.json"


class Output(NamedTuple):
    text: str
    pictures: list[Path]


def outputs_of(page: str, blocks: list[str]) -> list[Output]:
    """The blocks run in order in a process of their own, in a folder with `examples/`."""
    key = sha256(json.dumps([_digest_of_code(), blocks]).encode()).hexdigest()[:24]
    kept = cache_folder("outputs") / key
    if not (kept / PRINTED).exists():
        with TemporaryDirectory() as folder:
            shutil.copytree(COURSE / "examples", Path(folder, "examples"))
            command = sys.executable, "-m", __name__, kept
            given = json.dumps(blocks).encode()
            done = subprocess.run(command, input=given, cwd=folder, capture_output=True)
        if done.returncode:
            fault = done.stderr.decode(errors="replace").strip()[-2000:]
            raise ValueError(f"the Python of {page} failed. --no-outputs leaves it unrun:\n{fault}")
    texts = json.loads((kept / PRINTED).read_text("utf-8"))
    return [Output(text, sorted(kept.glob(f"{number}-*"))) for number, text in enumerate(texts)]


@cache
def _digest_of_code() -> str:
    digest = sha256()
    for file in (*package_files(), *sorted((COURSE / "examples").glob("*.py"))):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _pictures_here() -> set[tuple[Path, int]]:
    files = (file for file in Path().rglob("*") if file.suffix in PICTURES)
    return {(file, file.stat().st_mtime_ns) for file in files}


def _run(blocks: list[str], kept: Path) -> None:
    kept.mkdir(exist_ok=True)
    namespace, texts = {"__name__": "lesson"}, []
    for number, block in enumerate(blocks):
        before = _pictures_here()
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(block, f"block {number + 1}", "exec"), namespace)
        texts.append(printed.getvalue())
        for file, _ in _pictures_here() - before:
            shutil.copyfile(file, kept / f"{number}-{file.name}")
    write_text(kept / PRINTED, json.dumps(texts))


if __name__ == "__main__":
    _run(json.load(sys.stdin), Path(sys.argv[1]))
