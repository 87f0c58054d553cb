"""Series for the page's charts, and the way it writes numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from forager_abm.ui.messages import Chart, Series

BLUE, RED, GREEN = "#0000ff", "#e02020", "#12a150"


def number(value: float, places: int = 2) -> str:
    return f"{round(float(value), places) + 0.0:.10g}"


def short(value: float) -> str:
    """To three figures."""
    return f"{float(f'{value:.3g}') + 0.0:g}"


def series(name: str, y: ArrayLike, colour: str, kind: str = "line", **others: ArrayLike) -> Series:
    """Over episodes 1, 2, 3 and so on, unless `x` is given. A band has `low` and `high` too."""
    arrays = {"x": np.arange(1, np.size(y) + 1), "y": y} | others
    made: Any = {key: np.asarray(one, float).round(4).tolist() for key, one in arrays.items()}
    return made | {"kind": kind, "name": name, "colour": colour}


def smoothed(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of each episode and those just before it, along the last axis."""
    sums = np.cumsum(values, axis=-1, dtype=float)
    sums[..., window:] = sums[..., window:] - sums[..., :-window]
    return sums / np.minimum(np.arange(1, values.shape[-1] + 1), window)


def scaled(chart: Chart, column: str, share: float) -> Chart:
    """With an axis that may leave out that share of the episodes: the worst, or the longest."""
    curves = [one for one in chart["series"] if one["kind"] != "dashed"]
    floor: float | None = 0
    ceiling = None
    if column == "reward":
        floor = _floor(np.concatenate([one.get("low", one["y"]) for one in curves]), share)
    elif column == "steps":
        highs = np.concatenate([one.get("high", one["y"]) for one in curves])
        ceiling = None if (cut := _floor(-highs, share)) is None else -cut
    else:
        return chart
    is_cut = (floor if column == "reward" else ceiling) is not None
    note = f"{chart.get('note', '')} {'Some episodes are off the scale.' * is_cut}".strip()
    return chart | {"y_range": (floor, ceiling), "note": note}


def _floor(values: np.ndarray, share: float) -> float | None:
    """Where to cut an axis off, so that a few terrible episodes do not flatten all the others."""
    if len(values) < 10:
        return None
    least, usual, most = np.quantile(values, [0, share, 1], method="higher")
    if not most > usual or most - least <= 3 * (most - usual):
        return None
    unit = 10.0 ** np.floor(np.log10(most - usual))
    return float(np.floor(usual / unit) * unit)
