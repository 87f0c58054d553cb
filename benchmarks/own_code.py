"""Sweeps of a user's brain and of a user's world on one core, against the plain Mesa port.

python -m benchmarks.own_code [WORD ...]    only the cases with one of these words
"""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.engine import batch_run, report
from benchmarks.plain_mesa import PlainModel
from forager_abm import sweep

EXAMPLES = Path(__file__).parents[1] / "examples"
ROUNDS = 5


def swept(replicates: int, world: str, fixed: dict[str, Any], seed: int) -> float:
    """CPU seconds for each cycle of a whole sweep, its checks and files included."""
    began = time.process_time()
    spec = {"world": world, "replicates": replicates, "fixed": fixed, "seed": seed}
    rows = sweep(spec, workers=1, progress=False)
    return (time.process_time() - began) / (500 * rows.mean_steps.sum())


def main(words: list[str]) -> None:
    port, brain = partial(batch_run, PlainModel), EXAMPLES / "my_brain.py"
    with TemporaryDirectory() as folder:
        plain = Path(folder, "plain.py")
        plain.write_text(brain.read_text().replace("@compiled", ""))
        cases = {
            "Built-in Q-learning": (1000, "grid", {}),
            "my_brain.py": (1000, "grid", {"brain": f"{brain}:ExpectedSarsa"}),
            "The same without @compiled": (2, "grid", {"brain": f"{plain}:ExpectedSarsa"}),
            "windy.py": (500, f"{EXAMPLES / 'windy.py'}:Windy", {}),
            "corridor.py": (500, f"{EXAMPLES / 'corridor.py'}:Corridor", {"length": 20}),
        }
        for name, case in cases.items():
            if not words or any(word in name for word in words):
                report(f"{name}, a cycle", partial(swept, *case), port, ROUNDS)


if __name__ == "__main__":
    main(sys.argv[1:])
