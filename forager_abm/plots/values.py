"""A Q-table, drawn over a picture whose cells are the states."""

from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.image import AxesImage

from forager_abm.core.picture import DIRECTIONS, INK, Cells, floor_cells
from forager_abm.engine.run import Run
from forager_abm.plots.shapes import MAX_RULED_CELLS

BELOW, ABOVE = "#f0a060", "#4a7de0"  # for values below and above 0, which is white


class Values(NamedTuple):
    q: np.ndarray
    is_known: np.ndarray  # for each state, whether the brain has acted there
    actions: tuple[str, ...]

    @classmethod
    def of(cls, run: Run, forager: int) -> Self | None:
        """A copy of this forager's Q-values, or None if its brain has none."""
        q = run.table(forager)
        if q is None or not len(q):
            return None
        visits = getattr(run.brains[forager], "visits", ())
        tried = np.asarray(visits) if np.shape(visits) == q.shape else q
        return cls(np.nan_to_num(q), tried.any(axis=1), tuple(run.world.actions))

    def extremes(self) -> tuple[float, float]:
        best = self.q[self.is_known].max(axis=1)
        return float(best.min(initial=0)), float(best.max(initial=0))

    def shown_on(self, cells: Cells) -> np.ndarray:
        states = floor_cells(cells, len(self.q))
        return states[self.is_known[states]]

    def shade(self, axes: Axes, cells: Cells, low: float, high: float) -> AxesImage:
        """Colour each cell by its largest Q-value, from `low`, which is 0 or less, to `high`."""
        best, states = np.full(cells.codes.shape, np.nan), self.shown_on(cells)
        best.flat[states] = self.q[states].max(axis=1)
        high = high if high > low else 1.0
        values, most = np.linspace(low, high, 256), max(high, -low)
        whole = LinearSegmentedColormap.from_list("", [BELOW, "white", ABOVE], 1025)
        colours = LinearSegmentedColormap.from_list("", whole(0.5 + values / most / 2))
        extent = 0, best.shape[1], best.shape[0], 0
        return axes.imshow(
            best, colours, Normalize(low, high), extent=extent, interpolation="nearest", zorder=0
        )

    def point(self, axes: Axes, cells: Cells) -> None:
        """Draw an arrow for each best action that is a direction, unless the cells are tiny."""
        states = self.shown_on(cells)
        is_best = self.q[states] == self.q[states].max(axis=1, keepdims=True)
        is_best &= ~is_best.all(axis=1, keepdims=True) & np.isin(self.actions, [*DIRECTIONS])
        if not is_best.any() or max(cells.codes.shape) > MAX_RULED_CELLS:
            return
        rows, actions = np.nonzero(is_best)
        y, x = np.divmod(states[rows], cells.codes.shape[1])
        dx, dy = np.transpose([DIRECTIONS[self.actions[action]] for action in actions])
        tail = 0.2 * (is_best.sum(axis=1)[rows] == 1)  # tied arrows share the middle
        x, y, length = x + 0.5 - tail * dx, y + 0.5 - tail * dy, 0.28 + tail
        in_cells = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy", "width": 0.04}
        head = {"headwidth": 4.5, "headlength": 4.5, "headaxislength": 4}
        axes.quiver(x, y, length * dx, length * dy, color=INK, zorder=0.9, **in_cells, **head)  # type: ignore[arg-type]
