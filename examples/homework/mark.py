"""Marks the homework. THIS RUNS EVERY FILE IN hand-ins/, which can do all that you can.

python examples/homework/mark.py
"""

from contextlib import chdir
from pathlib import Path

import pandas as pd

from forager_abm import sweep
from forager_abm.homework import earns_a_point
from forager_abm.sweeps import FailedRunsError


def mark(file):
    """A row for each hand-in: its points on each map, their total, and its first failure."""
    try:
        runs, failures = sweep(file), pd.DataFrame(columns=["brain", "map", "error"])
    except FailedRunsError as error:  # the other runs are marked all the same
        runs, failures = error.results, error.failures
    maps = sorted({*runs["map"], *failures["map"]})
    perfect = runs.loc[list(map(earns_a_point, runs.test_reward, runs["map"], strict=True))]
    marks = pd.crosstab(perfect.brain, perfect["map"])
    marks = marks.reindex(index=sorted({*runs.brain, *failures.brain}), columns=maps, fill_value=0)
    reasons = failures.groupby("brain").error.first().reindex(marks.index, fill_value="")
    return marks.assign(points=marks.sum(axis="columns"), failure=reasons)


if __name__ == "__main__":
    with chdir(Path(__file__).parent):
        marks = mark("marking.toml").rename_axis(index=None, columns=None)
    print(marks.drop(columns="failure").to_string())
    for brain, reason in marks.failure[marks.failure != ""].items():
        print(f"{brain} failed: {reason}")
