"""`forager plot`: a picture of the CSV of a run, a sweep, a training or a batch of runs."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from forager_abm.csv_table import find_column
from forager_abm.files import refuse_to_overwrite
from forager_abm.intervals import estimate
from forager_abm.names import did_you_mean
from forager_abm.plots.style import COLOURS, figure
from forager_abm.plots.tables import NETLOGO_STEP, RUNS, Results, read_results

MAX_LEVELS = 12  # a parameter with more values than this is binned
MAX_POINTS = 1000  # on a curve; a longer one is averaged in blocks
MAX_HELD_ROWS = 20_000_000
MAX_LETTERS = 55  # that fit side by side under a panel
REWARDS = ("reward", "test_reward", "mean_reward", "reward_per_step", "last_episode_reward")


def plot_csv(
    file: Path,
    out: Path | None = None,
    y: str | None = None,
    y_range: tuple[float, float] | None = None,
    force: bool = False,
) -> Path:
    """Draw the file, and say where the picture is."""
    out = out or file.with_suffix(".png")
    if out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"{out} must end in .png, .pdf or .svg")
    if y_range and not -math.inf < y_range[0] < y_range[1] < math.inf:
        raise ValueError("y_range must be two finite numbers, the lower one first")
    refuse_to_overwrite(out, force)
    results = read_results(file)
    y, time = _choose_output(results, y, file), results.time
    rows, varied = _tidy(results, y), [name for name in results.varied if name != y]
    if not time and not varied:
        varied, rows["sweep"] = ["sweep"], "all runs"
    levels = {name: _levels(rows[name]) for name in varied}
    panels: list[str | None] = [*varied] or [None]
    count = len(panels) + (len(varied) >= 2)
    across = min(count, 3)
    down = math.ceil(count / across)
    with figure(out, size=(1 + 5 * across, 4.2 * down)) as drawing:
        axes = [drawing.add_subplot(down, across, n + 1) for n in range(count)]
        for name, panel in zip(panels, axes, strict=False):
            if time:
                _curves(panel, rows, time, y, levels.get(name or ""))
            else:
                other = levels[varied[name == varied[0]]] if len(varied) == 2 else None
                _means(panel, rows, y, levels[name or ""], other)
            panel.set_ylim(y_range)
        if len(varied) >= 2:
            _heatmap(axes[-1], rows[y], levels[varied[0]], levels[varied[1]])
        has_intervals = results.replicate or (f"{y}_high" in rows and len(varied) <= 2)
        drawing.suptitle(file.name + (": means and 95% intervals" if has_intervals else ""))
    return out


def _choose_output(results: Results, wanted: str | None, file: Path) -> str:
    """The column that was asked for, or else the reward, or else the only output."""
    rows, outputs = results.rows, results.outputs
    y = find_column(rows, wanted.strip()) if wanted else find_column(rows, *REWARDS)
    if wanted and not y:
        raise ValueError(f"{file} has no column {wanted}{did_you_mean(wanted, rows.columns)}")
    if not y and len(outputs) != 1:
        raise ValueError(f"{file} has no reward: choose with --y from {', '.join(outputs or rows)}")
    y = y or outputs[0]
    for name in filter(None, (y, results.time)):
        if rows[name].dropna().empty or not pd.api.types.is_numeric_dtype(rows[name]):
            raise ValueError(f"{file}: the column {name} must hold plain numbers only")
    return y


def _tidy(results: Results, y: str) -> pd.DataFrame:
    rows = results.rows
    if results.time and y.lower().startswith("last_episode"):  # at the start there has been none
        rows = rows[rows[results.time] > 0]
    is_by_step = results.time and results.time.lower() in ("step", NETLOGO_STEP)
    if results.time and is_by_step and (run := find_column(rows, *RUNS)):
        rows = _held_to_the_end(rows, run, results.time)
    return rows.assign(replicate=rows[results.replicate] if results.replicate else 0)


def _held_to_the_end(rows: pd.DataFrame, run: str, step: str) -> pd.DataFrame:
    """A model that stops early keeps its last values. If it dropped out, the means would jump."""
    steps = rows[[step]].drop_duplicates()
    last = rows[rows[step] == rows.groupby(run)[step].transform("max")]
    last = last[last[step] < rows[step].max()].rename(columns={step: " end"})
    if len(last) * len(steps) > MAX_HELD_ROWS:
        raise ValueError(f"the runs that stop early would need over {MAX_HELD_ROWS:,} more rows")
    held = last.merge(steps, how="cross")
    held = held[held[step] > held[" end"]].drop(columns=" end")
    return pd.concat([rows, held], ignore_index=True)


def _levels(values: pd.Series) -> pd.Series:
    """A parameter's values, or the middles of their bins. An empty cell is a level too."""
    if values.isna().any():
        return _levels(values.dropna()).map(_text).reindex(values.index, fill_value="unset")
    if not pd.api.types.is_numeric_dtype(values):
        return values.astype(str).str.strip()
    if values.nunique() <= MAX_LEVELS:
        return values
    return values.groupby(pd.qcut(values, 8, duplicates="drop"), observed=True).transform("median")


def _by_replicate(rows: pd.DataFrame, y: str, key: pd.Series) -> pd.DataFrame:
    """Replicates are the independent unit, so all else is averaged within each first."""
    return rows[y].groupby([key, rows["replicate"]]).mean().unstack()


def _lines(
    axes: Axes, rows: pd.DataFrame, levels: pd.Series | None
) -> Iterator[tuple[pd.DataFrame, str, Any]]:
    """The rows, label and colour of a line for each level. The legend follows the last."""
    groups = [(None, rows)] if levels is None else list(rows.groupby(levels))
    shades: Any = COLOURS
    if len(groups) > len(COLOURS):
        shades = colormaps["viridis"](np.linspace(0, 0.9, len(groups)))
    for (level, group), colour in zip(groups, shades, strict=False):
        yield group, _text(level), colour
    if levels is not None:
        axes.legend(title=str(levels.name), ncols=1 + len(groups) // 7, frameon=True)


def _curves(axes: Axes, rows: pd.DataFrame, time: str, y: str, levels: pd.Series | None) -> None:
    block = max(1, math.ceil(rows[time].max() / MAX_POINTS))
    for group, label, colour in _lines(axes, rows, levels):
        table = _by_replicate(group, y, (group[time] - 1) // block * block + (block + 1) / 2)
        found = estimate(table, axis=1)
        axes.plot(table.index, found.mean, color=colour, lw=1.2, label=label)
        axes.fill_between(table.index, found.low, found.high, color=colour, alpha=0.25, lw=0)
    axes.set(xlabel=time, ylabel=y)


def _means(
    axes: Axes, rows: pd.DataFrame, y: str, across: pd.Series, levels: pd.Series | None
) -> None:
    numeric = pd.api.types.is_any_real_numeric_dtype(across)
    style: dict[str, Any] = {"fmt": "o-" if numeric else "o", "capsize": 3}
    for group, label, colour in _lines(axes, rows, levels):
        table = _by_replicate(group, y, across[group.index])
        found, x = estimate(table, axis=1), table.index if numeric else table.index.map(_text)
        high = found.high
        if f"{y}_high" in group and len(group) == len(table):  # a summary brings its own intervals
            high = _by_replicate(group, f"{y}_high", across[group.index]).to_numpy()[:, 0]
        axes.errorbar(x, found.mean, high - found.mean, color=colour, label=label, **style)
    axes.set(xlabel=across.name, ylabel=y)
    if not numeric:
        names = set(map(_text, across.unique()))
        axes.set_xlim(-0.5, len(names) - 0.5)
        if len(names) * max(len(line) for name in names for line in name.split("\n")) > MAX_LETTERS:
            axes.tick_params("x", labelrotation=90 if len(names) > MAX_LEVELS else 30, labelsize=8)
            for tick in axes.get_xticklabels():
                tick.set(ha="right", rotation_mode="anchor")


def _heatmap(axes: Axes, values: pd.Series, across: pd.Series, up: pd.Series) -> None:
    table = values.groupby([up, across]).mean().unstack()
    image = axes.imshow(table.to_numpy(float), origin="lower", aspect="auto", cmap="viridis")
    names = list(map(_text, table.columns))
    is_crowded = len(names) * max(map(len, names)) > MAX_LETTERS * 0.7  # beside the colour bar
    axes.set_xticks(range(len(names)), names, rotation=30 * is_crowded)
    axes.set_yticks(range(table.shape[0]), map(_text, table.index))
    axes.set(xlabel=across.name, ylabel=up.name)
    axes.figure.colorbar(image, label=f"mean of {values.name}".replace("mean of mean", "mean"))


def _text(level: Any) -> str:
    return (
        f"{level:.4g}"
        if isinstance(level, float)
        else "\n".join(line[-40:] for line in str(level).split("\n"))
    )
