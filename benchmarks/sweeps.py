"""`forager sweep` as a user runs it: cost per run, a second worker, and peak memory.

python -m benchmarks.sweeps [--no-large]
"""

import resource
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
import mesa

from benchmarks.commands import measure
from benchmarks.engine import seconds
from benchmarks.plain_mesa import PlainModel


def sweep(runs: int, workers: int, record: str = "run") -> tuple[float, float]:
    """The command's seconds, and the peak megabytes of its largest process."""
    with TemporaryDirectory() as folder:
        text = f'world = "grid"\nreplicates = {runs}\nrecord = "{record}"'
        Path(folder, "s.toml").write_text(text)
        return measure(
            f"-m forager_abm sweep s.toml --out=s.csv --workers={workers}".split(), folder
        )


def further_run(record: str) -> float:
    """CPU seconds, without the start of the process."""
    clock = [sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])]
    for runs in (10, 5010):
        sweep(runs, 1, record)
        clock.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    return float((clock[2] - clock[1]) - (clock[1] - clock[0])) / 5000


def port() -> float:
    arguments = {"rng": range(4), "max_steps": 10**6, "display_progress": False}
    return seconds(lambda: mesa.batch_run(PlainModel, {}, **arguments)) / 4


def main(large: bool = True) -> None:
    sweep(10, 1)  # compile
    for record in ("run", "episode"):
        rounds = [(further_run(record), port()) for _ in range(3)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"A further run, by {record}: {ours * 1e3:.2f} ms against {theirs * 1e3:.0f}, "
            f"{theirs / ours:.0f} times faster"
        )
    if not large:
        return
    one, two = (statistics.median(sweep(10, workers)[0] for _ in range(5)) for workers in (1, 2))
    print(f"10 runs: {one:.2f} s with one worker, {two:.2f} s with two")
    (one, large), (two, _) = sweep(100_000, 1), sweep(100_000, 2)
    print(
        f"100,000 runs: {one:.0f} s with one worker, {two:.0f} s with two, "
        f"{one / two:.2f} times as fast"
    )
    small, rows = sweep(10_000, 1)[1], sweep(10_000, 1, "episode")[1]
    print(
        f"Peak memory: {small:.0f} MB at 10,000 runs, {large:.0f} at 100,000, "
        f"{rows:.0f} at 5 million rows"
    )


if __name__ == "__main__":
    cyclopts.run(main)
