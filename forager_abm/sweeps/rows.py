"""A finished run as lines of CSV."""

import csv
import io
from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from forager_abm.engine import results
from forager_abm.engine.run import Run


def csv_line(cells: Iterable[Any]) -> str:
    """None becomes an empty cell."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


def summary_lines(
    keys: list[Any], run: Run, summary: list[dict[str, Any]], columns: tuple[str, ...]
) -> str:
    named = (row | {"forager_brain": run.brain_name(row["forager"])} for row in summary)
    return "".join(csv_line([*keys, *(row[name] for name in columns)]) for row in named)


def episode_lines(keys: list[Any], run: Run, columns: tuple[str, ...]) -> str:
    """Column by column, since `csv` or pandas would take longer to write a run than it ran."""
    history = results.history_arrays(run, columns)
    cells = (map(_cell, values.tolist()) for values in history.values())
    return "\n".join(map(",".join, zip(repeat(csv_line(keys)[:-1]), *cells))) + "\n"


@lru_cache(maxsize=20_000, typed=True)
def _cell(value: Any) -> str:
    if isinstance(value, str):
        return csv_line([value])[:-1]
    return "" if value is None else str(value)


def figures_of(summary: list[dict[str, Any]], names: tuple[str, ...]) -> list[float]:
    """Each figure's mean over the foragers that have it."""
    known = ([row[name] for row in summary if row[name] is not None] for name in names)
    return [sum(values) / len(values) if values else np.nan for values in known]
