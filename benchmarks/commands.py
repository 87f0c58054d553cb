"""Seconds and peak memory of each command and entry point, with nothing compiled yet and after.

python -m benchmarks.commands
"""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

FORAGER = "-m forager_abm"
CASES = {
    "`forager --help`": f"{FORAGER} --help",
    "`run grid`": f"{FORAGER} run grid",
    "`run grid`, a million episodes to CSV": (
        f"{FORAGER} run grid --episodes 1000000 --quiet --out r.csv --force"
    ),
    "`run grid`, 1,000 foragers on 300 by 300": (
        f"{FORAGER} run grid --map big.txt --foragers 1000 --shared-brain --episodes 100 --quiet"
    ),
    "`run patches`, 500 episodes": f"{FORAGER} run patches",
    "`solve`": f"{FORAGER} solve",
    "`solve`, 300 by 300 with slip": f"{FORAGER} solve --map big.txt --slip 0.2 --gamma 0.999",
    "`train patches`, 100,000 steps": f"{FORAGER} train patches --steps 100000 --out t --force",
    "`analyze`": f"{FORAGER} analyze --out a --force",
    "`plot`, a million rows": f"{FORAGER} plot r.csv --force",
    "Python: import and `run_episodes`": (
        "-c 'from forager_abm import GridModel; GridModel().run_episodes()'"
    ),
}


def measure(arguments: list[str], folder: str | Path, **environment: str) -> tuple[float, float]:
    """The seconds that this Python command takes, and the peak megabytes of its largest process."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    began = time.perf_counter()
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, cwd=folder, env=os.environ | environment, **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{shlex.join(arguments)} failed"
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main() -> None:
    cells = np.random.default_rng(0).choice([".", "#"], (300, 300), p=[0.9, 0.1])
    cells[0], cells[-1], cells[0, 0], cells[-1, -1] = ".", ".", "S", "F"
    with TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "big.txt"), cells, fmt="%s", delimiter="")
        for number, (name, command) in enumerate(CASES.items()):
            cache = {"NUMBA_CACHE_DIR": str(Path(folder, f"cache{number}"))}
            (cold, _), (warm, size) = (measure(shlex.split(command), folder, **cache) for _ in "12")
            print(f"| {name} | {cold:.1f} s | {warm:.1f} s | {size:.0f} MB |")


if __name__ == "__main__":
    main()
