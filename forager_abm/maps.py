"""Map files: plain text, one row a line, the top row first."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from forager_abm.files import read_text

LETTERS = "S.#FCP"
START, FLOOR, OBSTACLE, FOOD, COIN, PIT = LETTERS.encode()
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
    """A checked layout. A cell's number is `y * width + x`, from the top left."""

    width: int
    cells: bytes = field(repr=False)
    name: str = field(default="map", compare=False)

    def __post_init__(self) -> None:
        if not self.starts:
            raise ValueError(f"{self.name} has no start: mark one with S")
        if not self.items:
            raise ValueError(f"{self.name} has no food: mark some with F or C")
        if stranded := set(self.items).difference(self._flood(self.starts)):
            where = self.locate(min(stranded))
            raise ValueError(f"{self.name}: the food at {where} cannot be reached from a start")
        if stranded := set(self.starts).difference(self.nearest_first):
            where = self.locate(min(stranded))
            raise ValueError(f"{self.name}: no food can be reached from the start at {where}")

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
        return self._flood(self.items)

    def locate(self, cell: int) -> str:
        return f"row {cell // self.width + 1}, column {cell % self.width + 1}"

    def _flood(self, sources: list[int]) -> list[int]:
        width, reached = self.width, list(sources)
        closed = [letter in (OBSTACLE, PIT) for letter in self.cells] + [True] * width
        for cell in sources:
            closed[cell] = True
        for cell in reached:  # grows as we go; the spare row of `closed` is both top and bottom
            left, right = cell - (cell % width > 0), cell + (cell % width < width - 1)
            for neighbour in (cell - width, right, cell + width, left):
                if not closed[neighbour]:
                    closed[neighbour] = True
                    reached.append(neighbour)
        return reached


def load_map(source: str) -> GridMap:
    """A map from a built-in name, a file's path, or the map's own text of several lines."""
    if source in BUILT_IN:
        return _built_in(source)
    if "\n" in source:
        return parse_map(source)
    if not Path(source).exists():
        raise ValueError(f"{source!r} is neither a file nor one of {', '.join(BUILT_IN)}")
    return parse_map(read_text(source, MAX_BYTES), source)


@cache
def _built_in(name: str) -> GridMap:
    return parse_map((Path(__file__).parent / "data/maps" / f"{name}.txt").read_text(), name)


def parse_map(text: str, name: str = "the map", max_side: int = MAX_SIDE) -> GridMap:
    """Read a map's text, in either case, with or without separators between its cells."""
    text = re.sub(r"[\"\ufeff]", "", text)
    lines = [pair for pair in enumerate(text.splitlines(), 1) if re.search(r"[^\s,;]", pair[1])]
    if not lines:
        raise ValueError(f"{name} is empty")
    rows = [re.sub(r"[\s,;]", "", line) for _, line in lines]
    width = len(rows[0])
    if max(width, len(rows)) > max_side:
        raise ValueError(
            f"{name} is {width} by {len(rows)} cells, past the limit of {max_side} by {max_side}"
        )
    for (number, line), row in zip(lines, rows, strict=True):
        where = f"{name}, line {number}"
        if unknown := re.search(f"[^{LETTERS}{LETTERS.lower()}]", row):
            raise ValueError(
                f"{where}, column {unknown.start() + 1}: unknown letter {unknown[0]!r} "
                f"(a map holds {' '.join(LETTERS)})"
            )
        if _has_blank_cell(line, first_line=lines[0][1]):
            raise ValueError(f"{where} has a blank cell: write . for floor")
        if len(row) != width:
            raise ValueError(f"{where} has {len(row)} cells, but line {lines[0][0]} has {width}")
    return GridMap(width, "".join(rows).upper().encode(), name)


def _has_blank_cell(line: str, first_line: str) -> bool:
    """Whether a spreadsheet's empty cell would shift this row. A margin on every row is fine."""

    def margin(text: str) -> int:
        return len(re.findall("[,;]", re.split(r"[^\s,;]", text, maxsplit=1)[0]))

    gap = re.search(r"[,;]\s*[,;]|\t *\t", line.strip().strip(",; \t"))
    return bool(gap) or margin(line) != margin(first_line)
