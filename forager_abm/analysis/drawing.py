"""One figure for each table. A missing value is left as a gap, and the panel says so."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forager_abm.analysis import published
from forager_abm.analysis.behaviour import PATCH_NAMES
from forager_abm.analysis.study import CONDITIONS
from forager_abm.plots.style import COLOURS

NOISE = "Cue noise (obs_std)"
MEASURES = {
    "reward_per_step": "Reward per step",
    "share_rewarded": "Share of pushes rewarded",
    "interval_slope": "Slope of push on reward interval",
}
MARKERS = "os^Dv<>"
PUBLISHED: dict[str, Any] = {"color": "black", "marker": "x", "ls": "", "label": "published"}


def push_intervals(drawing: Figure, table: pd.DataFrame) -> None:
    brains, levels = table.brain.unique(), table.obs_std.unique()
    longest = max(12, 1.1 * table.reward_interval.fillna(0).max())
    drawing.set_size_inches(3.1 * len(levels), 2.7 * len(brains) + 0.4)
    grid = drawing.subplots(len(brains), len(levels), sharex=True, sharey="row", squeeze=False)
    for axes, ((brain, noise), rows) in zip(
        grid.flat, table.groupby(["brain", "obs_std"], sort=False), strict=True
    ):
        axes.axline((0, 0), slope=1, color="grey", ls="--", lw=1, label="identity")
        for name, colour, marker in zip(PATCH_NAMES, COLOURS, MARKERS, strict=False):
            points = rows[rows.patch == name]
            x, y = points.reward_interval, points.push_interval
            axes.plot(x, y, marker, color=colour, ms=3, alpha=0.6, mew=0, label=f"{name} patch")
        axes.set(title=f"{brain}, noise {noise:g}", xlim=(0, longest))
        _mark_gaps(axes, rows.push_interval, "never pushed")
    for row in grid:
        row[0].set_ylim(0, max(longest, row[0].get_ylim()[1]))
    drawing.supxlabel("Mean reward interval in an episode (steps)", size=10)
    drawing.supylabel("Mean push interval in an episode (steps)", size=10)
    _legend(drawing, grid[0, 0])


def against_noise(drawing: Figure, table: pd.DataFrame) -> None:
    drawing.set_size_inches(10.5, 3.6)
    for axes, (measure, name) in zip(drawing.subplots(1, 3), MEASURES.items(), strict=True):
        _lines(axes, table[table.measure == measure], name)
        theirs = published.AGAINST_NOISE[measure]
        axes.plot(list(theirs), list(theirs.values()), **PUBLISHED)
    _legend(drawing, drawing.axes[0])


def matching(drawing: Figure, table: pd.DataFrame) -> None:
    drawing.set_size_inches(5.4, 3.8)
    axes = drawing.subplots()
    axes.axhline(1, color="grey", ls="--", lw=1, label="strict matching")
    _lines(axes, table, "Slope of log push on log reward ratio")
    _legend(drawing, axes)


def decoding(drawing: Figure, table: pd.DataFrame) -> None:
    drawing.set_size_inches(5.4, 3.8)
    axes = drawing.subplots()
    _bars(axes, table, "condition", list(CONDITIONS), "readout")
    axes.plot([-0.2], [published.DECODING_R2], **PUBLISHED)
    axes.set(ylabel="R² of the noise-free cue, on fresh episodes", ylim=(None, 1))
    _legend(drawing, axes)


def decoding_example(drawing: Figure, table: pd.DataFrame) -> None:
    drawing.set_size_inches(9, 3.2)
    axes = drawing.subplots()
    axes.plot(table.step, table.cue, ".", color="grey", label="noisy cue")
    axes.plot(table.step, table.true, color="black", label="noise-free cue")
    axes.plot(table.step, table.decoded, color=COLOURS[0], lw=2, label="read from the LSTM")
    axes.set(xlabel="Step", ylabel="Slow patch (1 is armed)")
    _mark_gaps(axes, table.decoded)
    _legend(drawing, axes)


def error_correlations(drawing: Figure, table: pd.DataFrame) -> None:
    drawing.set_size_inches(9, 3.8)
    panels = drawing.subplots(1, len(CONDITIONS), sharey=True)
    for axes, condition in zip(panels, CONDITIONS, strict=True):
        _bars(axes, table[table.condition == condition], "patch", list(PATCH_NAMES), "pairing")
        axes.set(title=condition.capitalize(), xlabel="Patch")
    panels[0].plot(np.arange(3) - 0.8 / 3, list(published.ERROR_CORRELATIONS.values()), **PUBLISHED)
    panels[0].set_ylabel("Correlation of push interval\nwith (true − decoded)")
    _legend(drawing, panels[0])


def _lines(axes: Axes, table: pd.DataFrame, name: str) -> None:
    for number, (brain, rows) in enumerate(table.groupby("brain", sort=False)):
        marker = MARKERS[number % len(MARKERS)]
        (line,) = axes.plot(rows.obs_std, rows["mean"], marker=marker, ms=4, label=brain)
        axes.fill_between(
            rows.obs_std, rows.low, rows.high, color=line.get_color(), alpha=0.2, lw=0
        )
    axes.set(xlabel=NOISE, ylabel=name)
    _mark_gaps(axes, table["mean"])


def _bars(axes: Axes, table: pd.DataFrame, along: str, places: list[str], by: str) -> None:
    groups = list(table.groupby(by, sort=False))
    for number, (name, rows) in enumerate(groups):
        width = 0.8 / len(groups)
        x = rows[along].map(places.index) - 0.4 + (number + 0.5) * width
        colour = (COLOURS[5], "0.8", COLOURS[4])[number]
        axes.bar(x, rows["mean"], width, yerr=rows.high - rows["mean"], color=colour, label=name)
    axes.axhline(0, color="black", lw=0.8)
    axes.set_xticks(range(len(places)), places)
    _mark_gaps(axes, table["mean"])


def _mark_gaps(axes: Axes, values: pd.Series, reason: str = "too little data") -> None:
    if values.empty or values.isna().any():
        missing = f"{values.isna().sum()} of {len(values)} missing: {reason}"
        text = missing if len(values) else "needs a recurrent brain"
        axes.text(0.5, 0.97, text, transform=axes.transAxes, ha="center", va="top", style="italic")


def _legend(drawing: Figure, axes: Axes) -> None:
    drawing.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
