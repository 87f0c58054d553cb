"""What a brain has learnt, drawn on any world whose cells are its states."""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from forager_abm.core.contract import has_transitions
from forager_abm.core.picture import DIRECTIONS, INK, Cells, floor_cells
from forager_abm.solver.optimum import lone_solution
from forager_abm.solver.value_iteration import NoOptimumError
from forager_abm.ui import marks, widgets
from forager_abm.ui.charts import short
from forager_abm.ui.messages import GroundLayers, Key, Mark, Point
from forager_abm.ui.panels.panel import Rows, TabPanel
from forager_abm.ui.view import ARROWS

SHADES = 32
PALE = 0.45  # of the full colour
PATH = "#7fe0a0"
NEGATIVE = (235, 130, 60)


class Shading(NamedTuple):
    array: str  # the brain's, with a number for each state and action
    combine: Any  # a state's numbers into one
    legend: str
    colour: tuple[int, int, int]


SHADINGS = {
    "Heatmap": Shading("q", np.max, "Largest Q-value", (0, 0, 255)),
    "Visit counts": Shading("visits", np.sum, "Visits", (0, 120, 110)),
    "Traces": Shading("traces", np.max, "Largest trace", (170, 40, 160)),
}


class Overlays(TabPanel):
    title = "Overlays"
    pointer = "hover"
    chosen_shading: str | None = "Heatmap"
    arrows = path = False
    pointed: Point | None = None
    _has_cells: bool | None = None

    def is_offered(self) -> bool:
        if self._has_cells is None:
            self._has_cells = self.session.view.state_cells() is not None
        return self._has_cells

    def _array(self, name: str) -> np.ndarray | None:
        driver, forager = self.session.driver, self.session.view.watched
        q = driver.table(forager)
        array: Any = q if name == "q" else getattr(driver.brain(forager), name, None)
        return array if q is not None and np.shape(array) == q.shape else None

    @property
    def shading(self) -> str | None:
        """The heatmap stands in for a shading that this brain lacks."""
        name = self.chosen_shading
        return "Heatmap" if name and self._array(SHADINGS[name].array) is None else name

    def rows(self) -> Rows:
        driver, view, has_table = (
            self.session.driver,
            self.session.view,
            self._array("q") is not None,
        )
        switches = [
            widgets.toggle(name, self.shading == name, partial(self._shade, name))
            for name, shading in SHADINGS.items()
            if self._array(shading.array) is not None
        ]
        if has_table and DIRECTIONS.keys() & set(driver.world.actions):
            switches.append(self._switch("Policy arrows", "arrows"))
        if has_transitions(driver.world):
            switches.append(self._switch("Optimal path", "path"))
        if driver.params.foragers > 1:
            everyone = map(str, range(driver.params.foragers))
            watch = lambda forager: view.options.update(forager=int(forager))  # noqa: E731
            switches.append(widgets.menu("Forager", str(view.watched), everyone, watch))
        rows = [
            switches,
            [widgets.text(self._values_in_words() if has_table else "This brain has no table.")],
        ]
        if self.path and isinstance(reason := self._path(), str):
            rows.append([widgets.text(f"No path is drawn: {reason}.", "small")])
        return rows

    def _switch(self, label: str, name: str) -> widgets.Widget:
        return widgets.toggle(label, getattr(self, name), partial(setattr, self, name))

    def _shade(self, name: str, on: bool) -> None:
        self.chosen_shading = name if on else None

    def point(self, points: list[Point], lifted: bool) -> None:
        self.pointed = points[-1] if points else None

    def _pointed_state(self, cells: Cells | None) -> int | None:
        q = self._array("q")
        if not (self.pointed and cells and self.is_open) or q is None:
            return None
        (x, y), (height, width) = self.pointed, cells.codes.shape
        is_inside = 0 <= x < width and 0 <= y < height
        return state if is_inside and (state := int(y) * width + int(x)) < len(q) else None

    def _values_in_words(self) -> str:
        view, q = self.session.view, self._array("q")
        if q is None or (state := self._pointed_state(view.state_cells())) is None:
            return "Point at a cell, or tap it, to see its Q-values."
        pairs = zip(view.driver.world.actions, q[state], strict=True)
        values = "\u2003".join(f"{ARROWS.get(name, name)} {value:.2f}" for name, value in pairs)
        return f"Q at {view.state_name(state)}:\u2002{values}"

    def _path(self) -> list[Any] | str:
        try:
            return lone_solution(self.session.driver.params).path
        except NoOptimumError as error:
            return str(error)

    def draw(self, ground: GroundLayers, legend: list[Key]) -> None:
        if not (cells := self.session.view.state_cells()):
            return
        width, q = cells.codes.shape[1], self._array("q")
        states = floor_cells(cells, 0 if q is None else len(q))
        self._paint(ground, legend, cells, states)
        if self.path and not isinstance(path := self._path(), str):
            places = [
                one if isinstance(one, tuple) else (one % width, one // width) for one in path
            ]
            middles = [(x + 0.5, y + 0.5) for x, y in places]
            ground["under"].append(marks.line(middles, outline=PATH, width=0.4))
            legend.append(marks.key("optimal path", PATH))
        if q is None:
            return
        actions = self.session.driver.world.actions
        visits = self._array("visits") if self.shading == "Visit counts" else None
        if self.arrows or visits is not None:
            for state in states.tolist():
                x, y = state % width + 0.5, state // width + 0.5
                if self.arrows and q[state].any():
                    ground["under"] += _arrows(
                        x, y - 0.14 * (visits is not None), q[state], actions
                    )
                if visits is not None and (count := visits[state].sum()):
                    words = str(count) if count < 1000 else f"{count / 1000:.{count < 9950:d}f}k"
                    ground["under"].append(marks.label(x, y + 0.33 * self.arrows, words, 0.28))
        if (pointed := self._pointed_state(cells)) is not None:
            ground["over"] += _tags(pointed, q[pointed], actions, cells)

    def _paint(
        self, ground: GroundLayers, legend: list[Key], cells: Cells, states: np.ndarray
    ) -> None:
        """Shade these states: palely, if there is anything to read on top."""
        shading = SHADINGS.get(self.shading or "")
        if not shading or (array := self._array(shading.array)) is None:
            return
        values = np.nan_to_num(shading.combine(array[states], axis=1))
        low, high = values.min(initial=0), values.max(initial=0)
        if shading.array == "q" and (full := self.session.view.full_value()):
            low, high = 0, full

        def levels(values: np.ndarray) -> np.ndarray:
            """From 0, the most negative, through `SHADES`, which is white."""
            shares = values.clip(low, high) / (max(high, -low) or 1)
            shares = np.sqrt(shares) if shading.array == "visits" else shares
            return SHADES + np.rint(SHADES * shares).astype(int)

        is_under_ink = self.arrows or self.path or shading.array == "visits"
        palette = _palette(shading.colour, PALE if is_under_ink else 1)
        colours = marks.colours_of(cells)
        shades = levels(values)
        colours.flat[states[shades != SHADES]] = palette[shades[shades != SHADES]]
        ground["under"][0] = marks.cells(colours.tolist())
        scale = palette[levels(np.linspace(low, high, 17))].tolist()
        legend.append({"name": shading.legend, "colours": scale, "ends": (short(low), short(high))})


@cache
def _palette(positive: tuple[int, int, int], strength: float) -> np.ndarray:
    shares = np.linspace(-1, 1, 2 * SHADES + 1)[:, None]
    channels = 255 + (np.where(shares < 0, NEGATIVE, positive) - 255) * abs(shares) * strength
    return np.array([f"#{bytes(map(round, colour)).hex()}" for colour in channels], object)


def _arrows(x: float, y: float, values: np.ndarray, actions: list[str]) -> list[Mark]:
    """One for each best action."""
    most = values.max()
    best = [
        DIRECTIONS[name]
        for name, one in zip(actions, values, strict=True)
        if one == most and name in DIRECTIONS
    ]
    tail = 0.22 * (len(best) == 1)
    return [
        marks.line(
            [(x - tail * dx, y - tail * dy), (x + 0.26 * dx, y + 0.26 * dy)],
            outline=INK,
            width=0.045,
            arrow=True,
        )
        for dx, dy in best
    ]


def _tags(state: int, values: np.ndarray, actions: list[str], cells: Cells) -> list[Mark]:
    """A state's Q-values, each on the side that its action leads to. They move as one, to fit."""
    height, width = cells.codes.shape
    unit = max(width, height) / 24  # a tag's height
    x, y = state % width + 0.5, state // width + 0.5
    drawn = [marks.rectangle(x - 0.5, y - 0.5, 1, 1, outline=INK, width=unit / 8)]
    reach_x, reach_y = max(0.5, unit / 3) + 1.8 * unit, max(0.5, unit / 3) + 0.7 * unit
    x = float(np.clip(x, reach_x + 1.7 * unit, width - reach_x - 1.7 * unit))
    if height > 0.7 * width:  # a flatter picture has room above and below
        y = float(np.clip(y, reach_y + unit / 2, height - reach_y - unit / 2))
    for name, value in zip(actions, values, strict=True):
        if name in DIRECTIONS:
            at_x, at_y = x + DIRECTIONS[name][0] * reach_x, y + DIRECTIONS[name][1] * reach_y
            colour = INK if value == values.max() else "#667085"
            corner = at_x - 1.7 * unit, at_y - unit / 2
            drawn.append(marks.rectangle(*corner, 3.4 * unit, unit, colour=colour, size=unit / 5))
            drawn.append(
                marks.label(at_x, at_y, f"{ARROWS[name]} {short(value)}", 0.62 * unit, "white")
            )
    return drawn
