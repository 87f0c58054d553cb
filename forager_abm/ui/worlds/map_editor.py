"""The app's map editor."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, cast

import numpy as np

from forager_abm.files import decode
from forager_abm.ui import marks, widgets
from forager_abm.ui.messages import GroundLayers, Key, Point
from forager_abm.ui.panels.panel import Rows, TabPanel
from forager_abm.ui.session import Session
from forager_abm.ui.widgets import Feedback
from forager_abm.ui.workspace import Workspace
from forager_abm.ui.worlds.maps import MAX_SIDE, MapView, layout_of
from forager_abm.worlds.maps import COIN, FLOOR, FOOD, START, GridMap, parse_map

MOST_BYTES = 100_000
MOST_POINTS = 5000
BRUSHES = {
    "#": "Wall",
    "F": "Food",
    "C": "Coin",
    "P": "Pit",
    "H": "Hole",
    "S": "Start",
    ".": "Floor",
}
MOVABLE = (START, FOOD, COIN)


def cells_along(points: list[Point], grid_map: GridMap) -> list[int]:
    """The cells that a stroke passes through, however far apart its points are."""
    size = np.array([grid_map.width, grid_map.height])
    path = np.nan_to_num(np.reshape(points[:MOST_POINTS], (-1, 2)), nan=-1).clip(-size, 2 * size)
    between = [np.linspace(a, b, 2 + int(3 * abs(b - a).max())) for a, b in pairwise(path)]
    places = np.floor(np.concatenate([path[:1], *between])).astype(int)
    inside = places[((places >= 0) & (places < size)).all(axis=1)]
    return (inside[:, 1] * grid_map.width + inside[:, 0]).tolist()


class EditMap(TabPanel):
    title = "Edit map"
    pointer = "draw"
    in_notebook = False

    def __init__(self, page: Workspace) -> None:
        super().__init__(page)
        self.brush, self.size = "#", {"Width": 10, "Height": 10}
        self.stroke: dict[int, int] = {}  # the letters that the stroke under way would put down
        # For each edit: the run after it, the run before it, and the layout before it.
        self._undoing: list[tuple[Session, Session, str]] = []

    def view(self) -> MapView:
        return cast(MapView, self.session.view)

    @property
    def map(self) -> GridMap:
        return self.view().map_to_edit()

    def rows(self) -> Rows:
        allowed = self.session.driver.world.letters
        offered = set(allowed) - set(self.view().letters_left_out)
        letters = [letter for letter in dict.fromkeys([*BRUSHES, *allowed]) if letter in offered]
        brushes = [
            widgets.option(
                BRUSHES.get(letter, letter),
                letter == self.brush,
                partial(setattr, self, "brush", letter),
                hint=f"{letter} in a map file",
            )
            for letter in letters
        ]
        can_undo = self._undoing and self._undoing[-1][0] is self.session
        sides = [
            widgets.number(side, n, partial(self._resize, side)) for side, n in self.size.items()
        ]
        return [
            brushes,
            [
                widgets.button("Undo", self._undo, disabled=not can_undo),
                widgets.upload("Upload map", MOST_BYTES, self._upload),
                widgets.button("Download map", self._download),
            ],
            [widgets.button("Blank map", self._blank), *sides],
        ]

    def point(self, points: list[Point], lifted: bool) -> Feedback:
        self.stroke = self._letters_from(cells_along(points, self.map))
        if not lifted:
            return None
        stroke, self.stroke, cells = self.stroke, {}, bytearray(self.map.cells)
        for cell, letter in stroke.items():
            cells[cell] = letter
        if cells == self.map.cells:
            return None
        session, before = self.session, self.session.choices.value("layout")
        notice = self.page.choose("layout", layout_of(GridMap(self.map.width, bytes(cells))))
        self._remember(session, before)
        return notice

    def _letters_from(self, path: list[int]) -> dict[int, int]:
        """A click paints, or rubs out its own letter. A drag paints, or moves what it began on."""
        if not path:
            return {}
        cells, brush, (first, last) = self.map.cells, ord(self.brush), (path[0], path[-1])
        is_click = len(set(path)) == 1
        if is_click and cells[first] == brush:
            return {first: FLOOR}
        if not is_click and cells[first] in MOVABLE:
            return {} if cells[last] in MOVABLE else {first: FLOOR, last: cells[first]}
        if brush == START:  # a lone forager has no use for a second one
            is_alone = self.session.driver.params.foragers == 1
            return dict.fromkeys(self.map.starts * is_alone, FLOOR) | {last: START}
        return {cell: brush for cell in path if is_click or cells[cell] not in MOVABLE}

    def draw(self, ground: GroundLayers, legend: list[Key]) -> None:
        if not self.is_open:
            return
        legend[:] = [marks.key("Drag to paint, or to move the food or the start.", "", " ")]
        for cell, letter in self.stroke.items():
            y, x = divmod(cell, self.map.width)
            ground["over"].append(marks.rectangle(x, y, 1, 1, colour="#667085b0"))
            ground["over"].append(marks.label(x + 0.5, y + 0.5, chr(letter), 0.5, "white"))

    def _remember(self, session: Session, layout: str) -> None:
        self._undoing = [*self._undoing[-99:], (self.session, session, layout)]
        if session is not self.session:  # so that old runs are not kept without end
            self._undoing = [one for one in self._undoing if one[0] in (session, self.session)]

    def _undo(self) -> Feedback:
        _, before, layout = self._undoing.pop()
        if before is self.session:
            return self.page.choose("layout", layout)
        self.page.session = before
        return None

    def _resize(self, side: str, typed: Any) -> None:
        if not str(typed).strip().isdecimal() or not 1 <= int(typed) <= MAX_SIDE:
            raise ValueError(f"in the page, a map's {side.lower()} goes from 1 to {MAX_SIDE}")
        self.size[side] = int(typed)

    def _blank(self) -> Feedback:
        width, height = self.size.values()
        if width * height < 2:
            raise ValueError("a map needs two cells, for the start and the food")
        return self._begin_on(GridMap(width, b"S" + b"." * (width * height - 2) + b"F"))

    def _upload(self, content: bytes) -> Feedback:
        letters = self.session.driver.world.letters
        return self._begin_on(parse_map(decode(content), "That map", MAX_SIDE, letters))

    def _begin_on(self, grid_map: GridMap) -> Feedback:
        """The settings that the last map brought go with it. Those that were typed stay."""
        session, choices = self.session, self.session.choices
        values = {name: one for name, one in choices.values.items() if name != "map"}
        if len(choices.brains) > 1:
            values["foragers"] = choices.params.foragers
        fresh = replace(choices, values=values | {"layout": layout_of(grid_map)}).checked()
        self.page.begin(fresh)
        self._remember(session, "")
        reset = [
            control.label
            for name, control in fresh.kind.controls().items()
            if getattr(fresh.params, name) != getattr(choices.params, name)
        ]
        news = ["A new run has begun. Undo returns to the last."] * bool(session.steps)
        news += [f"These are back at their defaults: {', '.join(reset)}."] * bool(reset)
        return " ".join(news) or None

    def _download(self) -> Feedback:
        return widgets.download("map.txt", str(self.session.driver.params.map).encode())
