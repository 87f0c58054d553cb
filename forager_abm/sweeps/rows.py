"""A finished run as lines of CSV."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from forager_abm import results
from forager_abm.engine.run import Run

KEYS = ("run", "replicate", "seed")  # every row begins with these
MAX_TEXTS = 20_000


def csv_line(cells: Iterable[Any]) -> str:
    """None becomes an empty cell."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


def summary_lines(
    keys: list[Any], run: Run, summary: list[dict[str, Any]], columns: tuple[str, ...]
) -> str:
    if "forager_brain" in columns:
        summary = [row | {"forager_brain": run.brain_name(row["forager"])} for row in summary]
    return "".join([csv_line([*keys, *map(row.__getitem__, columns)]) for row in summary])


def episode_lines(keys: list[Any], run: Run, columns: tuple[str, ...]) -> str:
    """Column by column, since `csv` or pandas would take longer to write a run than it ran."""
    history = results.history_arrays(run, columns)
    cells = (map(_texts[name].__getitem__, values.tolist()) for name, values in history.items())
    return "\n".join(map(",".join, zip(repeat(csv_line(keys)[:-1]), *cells))) + "\n"


class _Texts(dict[Any, str]):
    """The cell for each value that a column has had. Thrice as quick as `lru_cache`."""

    def __missing__(self, value: Any) -> str:
        if len(self) >= MAX_TEXTS:
            self.clear()
        text = "" if value is None else str(value)
        self[value] = text = csv_line([text])[:-1] if isinstance(value, str) else text
        return text


_texts: defaultdict[str, _Texts] = defaultdict(_Texts)


def figures_of(summary: list[dict[str, Any]], names: tuple[str, ...]) -> list[float]:
    """Each figure's mean over the foragers that have it."""
    known = ([row[name] for row in summary if row[name] is not None] for name in names)
    return [sum(values) / len(values) if values else np.nan for values in known]
