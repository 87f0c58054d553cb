"""A map of cells: loading one, and checking that its food can be reached."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from forager_abm.files import read_text
from forager_abm.worlds.map_formats import read_rows, text_of

type Place = tuple[int, int]  # x and y, from 0,0 at the top left

LETTERS = "S.#FCPH"
START, FLOOR, OBSTACLE, FOOD, COIN, PIT, HOLE = LETTERS.encode()
PLACES = {"start": START, "food": FOOD}  # the parameters that place a letter
NO_FOOTING = (OBSTACLE, PIT, HOLE)
MAX_SIDE = 500
MAX_BYTES = 4_000_000

BUILT_IN: dict[str, dict[str, Any]] = {
    "gama": {},
    "pirate": {},
    "cliff": {  # Sutton and Barto, example 6.6
        "step_reward": -1,
        "bump_reward": -1,
        "food_reward": -1,
        "gamma": 1,
        "alpha": 0.5,
        "epsilon": 0.1,
        "epsilon_decay": 1,
        "max_steps_per_episode": 1000,
    },
    "maze": {  # Sutton and Barto, example 8.1
        "step_reward": 0,
        "bump_reward": 0,
        "food_reward": 1,
        "ties": "random",
        "epsilon": 0.1,
        "epsilon_decay": 1,
        "max_steps_per_episode": 10_000,
    },
    "orchard": {"foragers": 4, "ties": "random"},
}
"""Each built-in map with the settings that it brings."""


@dataclass(frozen=True)
class GridMap:
    """A rectangle of letters. A cell's number is `y * width + x`, from the top left."""

    width: int
    cells: bytes = field(repr=False)
    name: str = field(default="map", compare=False)

    def __str__(self) -> str:
        text = self.cells.decode()
        return "".join(f"{text[at : at + self.width]}\n" for at in range(0, len(text), self.width))

    @property
    def height(self) -> int:
        return len(self.cells) // self.width

    @cached_property
    def starts(self) -> list[int]:
        return [cell for cell, letter in enumerate(self.cells) if letter == START]

    @cached_property
    def items(self) -> list[int]:
        """The cells that hold food or a coin."""
        return [cell for cell, letter in enumerate(self.cells) if letter in (FOOD, COIN)]

    @cached_property
    def nearest_first(self) -> list[int]:
        """The cells from which an item can be reached, in order of distance."""
        return self.flood(self.items)

    def at(self, place: Place) -> int | None:
        """The letter there, unless it is off the map."""
        x, y = place
        is_on_map = x in range(self.width) and y in range(self.height)
        return self.cells[y * self.width + x] if is_on_map else None

    def locate(self, cell: int) -> str:
        return f"row {cell // self.width + 1}, column {cell % self.width + 1}"

    def flood(self, sources: list[int]) -> list[int]:
        """The cells that a walk from these can reach, in order of distance."""
        width, reached = self.width, list(sources)
        closed = [letter in NO_FOOTING for letter in self.cells] + [True] * width
        for cell in sources:
            closed[cell] = True
        for cell in reached:  # grows as we go. Off the top or bottom is the extra, closed row
            left, right = cell - (cell % width > 0), cell + (cell % width < width - 1)
            for neighbour in (cell - width, right, cell + width, left):
                if not closed[neighbour]:
                    closed[neighbour] = True
                    reached.append(neighbour)
        return reached


def load_map(source: Any, letters: str = LETTERS) -> GridMap:
    """A map from a built-in name, a file's path, its own text of several lines, or its rows."""
    if isinstance(source, GridMap):
        return source
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, bytes) or not isinstance(source, Iterable):
            raise ValueError(f"give a name, a file, text or a list of rows, not {source!r:.80}")
        return parse_map(text_of(source), letters=letters)
    source = os.fspath(source)
    if source in BUILT_IN:
        return _built_in(source)
    if "\n" in source:
        return parse_map(source, letters=letters)
    if not Path(source).exists():
        raise ValueError(f"{source!r} is neither a file nor one of {', '.join(BUILT_IN)}")
    return parse_map(read_text(source, MAX_BYTES), source, letters=letters)


@cache
def _built_in(name: str) -> GridMap:
    return parse_map((Path(__file__).parent / "built_in_maps" / f"{name}.txt").read_text(), name)


def parse_map(
    text: str, name: str = "the map", max_side: int = MAX_SIDE, letters: str = LETTERS
) -> GridMap:
    """A map from its text, which may hold these letters."""
    rows = read_rows(text, letters, name, max_side)
    return GridMap(len(rows[0]), "".join(rows).encode(), name)


def place(grid_map: GridMap, start: Place | None, food: Place | None) -> GridMap:
    """The map with this start instead of its own, and this food instead of its own."""
    wanted = {"start": start, "food": food}
    moved = {name: (PLACES[name], at) for name, at in wanted.items() if at is not None}
    if not moved:
        return grid_map
    cells = bytearray(grid_map.cells)
    for letter, _ in moved.values():
        cells = cells.replace(bytes([letter]), bytes([FLOOR]))
    for name, (letter, (x, y)) in moved.items():
        if grid_map.at((x, y)) is None:
            corner = f"{grid_map.width - 1},{grid_map.height - 1}"
            raise ValueError(f"{name} {x},{y} is off {grid_map.name}, which is 0,0 to {corner}")
        if cells[cell := y * grid_map.width + x] != FLOOR:
            raise ValueError(f"{name} {x},{y} is not on floor, but on {chr(cells[cell])}")
        cells[cell] = letter
    return replace(grid_map, cells=bytes(cells))


def check_complete(grid_map: GridMap) -> None:
    name = grid_map.name
    if not grid_map.starts:
        raise ValueError(f'{name} has no start: mark one with S, or give start="x,y"')
    if not grid_map.items:
        raise ValueError(f'{name} has no food: mark some with F or C, or give food="x,y"')


@lru_cache(maxsize=8)
def check_reachable(grid_map: GridMap) -> None:
    """Raise unless every item can be reached from a start, and every start can reach an item."""
    check_complete(grid_map)
    name, locate = grid_map.name, grid_map.locate
    if lost := set(grid_map.items).difference(grid_map.flood(grid_map.starts)):
        raise ValueError(f"{name}: the food at {locate(min(lost))} cannot be reached from a start")
    if lost := set(grid_map.starts).difference(grid_map.nearest_first):
        raise ValueError(f"{name}: no food can be reached from the start at {locate(min(lost))}")
