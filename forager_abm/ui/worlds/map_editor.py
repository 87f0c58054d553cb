"""The app's map editor."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from forager_abm.files import decode
from forager_abm.ui import marks, widgets
from forager_abm.ui.messages import Ground, Key, Point
from forager_abm.ui.panels.panel import Panel, Rows
from forager_abm.ui.session import Session
from forager_abm.ui.widgets import Outcome
from forager_abm.ui.world_page import WorldPage
from forager_abm.worlds.maps import COIN, FLOOR, FOOD, START, GridMap, parse_map

MAX_SIDE = 50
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


def layout_of(grid_map: GridMap) -> str:
    """A map as an address holds it."""
    return "-".join(str(grid_map).split())


def map_of(layout: str, letters: str) -> GridMap:
    rows = layout.split("-")
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise ValueError(f"in the page, a map is at most {MAX_SIDE} by {MAX_SIDE} cells")
    if not rows[0] or len(set(map(len, rows))) > 1 or not set("".join(rows)) <= set(letters):
        raise ValueError(f"a layout is rows of equal length, of the letters {' '.join(letters)}")
    return GridMap(len(rows[0]), "".join(rows).encode(), "that map")


def brought_by(name: str, world: Any) -> dict[str, Any]:
    """The settings that come with a built-in map."""
    return world.parameters.brought_by({"map": name})


def cells_along(points: list[Point], grid_map: GridMap) -> list[int]:
    """The cells that a stroke passes through, however far apart its points are."""
    size = np.array([grid_map.width, grid_map.height])
    path = np.nan_to_num(np.reshape(points[:MOST_POINTS], (-1, 2)), nan=-1).clip(-size, 2 * size)
    between = [np.linspace(a, b, 2 + int(3 * abs(b - a).max())) for a, b in pairwise(path)]
    places = np.floor(np.concatenate([path[:1], *between])).astype(int)
    inside = places[((places >= 0) & (places < size)).all(axis=1)]
    return (inside[:, 1] * grid_map.width + inside[:, 0]).tolist()


class EditMap(Panel):
    title = "Edit map"
    pointer = "draw"
    in_notebook = False

    def __init__(self, page: WorldPage) -> None:
        super().__init__(page)
        self.brush, self.size = "#", {"Width": 10, "Height": 10}
        self.stroke: dict[int, int] = {}  # the letters that the stroke under way would put down
        self._undoing: list[
            tuple[Session, Session, str]
        ] = []  # run after, run before, layout before

    @property
    def map(self) -> GridMap:
        return self.session.driver.params.map

    def rows(self) -> Rows:
        allowed = self.session.driver.world.letters
        letters = [letter for letter in dict.fromkeys([*BRUSHES, *allowed]) if letter in allowed]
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

    def point(self, points: list[Point], lifted: bool) -> None:
        self.stroke = self._letters_from(cells_along(points, self.map))
        if not lifted:
            return
        stroke, self.stroke, cells = self.stroke, {}, bytearray(self.map.cells)
        for cell, letter in stroke.items():
            cells[cell] = letter
        if cells != self.map.cells:
            session, before = self.session, self.session.choices.value("layout")
            self.page.choose("layout", layout_of(GridMap(self.map.width, bytes(cells))))
            self._remember(session, before)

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

    def draw(self, ground: Ground, legend: list[Key]) -> None:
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

    def _undo(self) -> None:
        _, before, layout = self._undoing.pop()
        if before is self.session:
            self.page.choose("layout", layout)
        else:
            self.page.visit.show(before)

    def _resize(self, side: str, typed: Any) -> None:
        if not str(typed).strip().isdecimal() or not 1 <= int(typed) <= MAX_SIDE:
            raise ValueError(f"in the page, a map's {side.lower()} goes from 1 to {MAX_SIDE}")
        self.size[side] = int(typed)

    def _blank(self) -> Outcome:
        width, height = self.size.values()
        if width * height < 2:
            raise ValueError("a map needs two cells, for the start and the food")
        return self._begin_on(GridMap(width, b"S" + b"." * (width * height - 2) + b"F"))

    def _upload(self, content: bytes) -> Outcome:
        letters = self.session.driver.world.letters
        return self._begin_on(parse_map(decode(content), "That map", MAX_SIDE, letters))

    def _begin_on(self, grid_map: GridMap) -> Outcome:
        """A new map leaves behind what belonged to the last one."""
        session, choices = self.session, self.session.choices
        gone = {
            "map",
            "foragers",
            *choices.params.task_names,
            *brought_by(choices.value("map"), choices.world_class),
        }
        values = {name: one for name, one in choices.values.items() if name not in gone}
        values |= {"layout": layout_of(grid_map), "brain": choices.brain.partition(",")[0]}
        fresh = replace(choices, values=values).checked()
        self.page.begin(fresh)
        self._remember(session, "")
        controls = fresh.kind.controls()
        reset = [
            controls[name].label
            for name in controls
            if name != "brain" and getattr(fresh.params, name) != getattr(choices.params, name)
        ]
        return (
            f"For the new map, these are back at their defaults: {', '.join(reset)}."
            if reset
            else None
        )

    def _download(self) -> Outcome:
        return widgets.download("map.txt", str(self.map).encode())
