"""CPU seconds of whole processes, with nothing compiled and then again.

python -m benchmarks.cold_starts [WORD ...]    only the cases with one of these words
python -m benchmarks.cold_starts --against PATH    also times another checkout, in turn
"""

import math
import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts

from forager_abm.names import WORLDS

ROOT = Path(__file__).parents[1]
FORAGER, QUIET = "-m forager_abm", "--seed 0 --quiet"
SHOAL = f"{FORAGER} run shoal.py:Shoal {QUIET}"
OWN_BRAIN = f"{FORAGER} run grid {QUIET} --brain {{}}.py:ExpectedSarsa"
CHECK = "-c \"import forager_abm; forager_abm.check_world('shoal.py:Shoal')\""

# Each case is a row of commands that share one cache, which is empty at first.
CASES = {
    **{f"run {world}": [f"{FORAGER} run {world} {QUIET}"] * 2 for world in WORLDS},
    "solve": [f"{FORAGER} solve"] * 2,
    "analyze": [f"{FORAGER} analyze --out a --force"] * 2,
    "a brain: cold, warm, edited": [OWN_BRAIN.format(n) for n in ("mine", "mine", "edited")],
    "400 foragers: cold, warm, another brain and crowd, check_world": [
        SHOAL,
        SHOAL,
        f"{SHOAL} --brain sarsa --foragers 300",
        CHECK,
    ],
}


def lessons(folder: Path) -> Iterator[tuple[int, str]]:
    """Writes each lesson's first block of Python to a file. Gives its number and its command."""
    for page in (ROOT / "docs/lessons").glob("*.md"):
        text = page.read_text("utf-8")
        number, block = re.match(r"# (\d+)", text), re.search(r"```python\n(.*?)```", text, re.S)
        if number and block:
            (folder / f"lesson{number[1]}.py").write_text(block[1], "utf-8")
            yield int(number[1]), f"lesson{number[1]}.py"


def cpu_seconds(command: str, folder: Path, **environment: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    arguments, env = [sys.executable, *shlex.split(command)], os.environ | environment
    if subprocess.run(arguments, cwd=folder, env=env, capture_output=True).returncode:
        return math.nan  # an older checkout may lack the feature
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def main(*words: str, against: Path | None = None) -> None:
    with TemporaryDirectory() as name:
        folder, brain = Path(name), (ROOT / "examples/my_brain.py").read_text("utf-8")
        shutil.copy(ROOT / "benchmarks/shoal.py", folder)
        (folder / "mine.py").write_text(brain, "utf-8")
        (folder / "edited.py").write_text(brain.replace("* td_error", "* td_error / 2"), "utf-8")
        cases = CASES | {f"lesson {n:02}": [one] * 2 for n, one in sorted(lessons(folder))}
        checkouts = [ROOT, against] if against else [ROOT]
        for number, ((title, commands), checkout) in enumerate(product(cases.items(), checkouts)):
            if not words or any(word in title for word in words):
                cache = str(folder / f"cache{number}")
                environment = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(checkout.resolve())}
                environment["LOKY_MAX_CPU_COUNT"] = (
                    "1"  # whether workers start depends on the clock
                )
                times = [f"{cpu_seconds(one, folder, **environment):.1f}" for one in commands]
                print(f"{title} ({checkout.name}): {', '.join(times)}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
