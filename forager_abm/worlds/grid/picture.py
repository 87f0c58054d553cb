"""The grid in GAMA's colours."""

import math
from typing import TYPE_CHECKING

import numpy as np

from forager_abm.core.picture import Cells, Disc, Picture, Shape, Text
from forager_abm.worlds.maps import COIN, FOOD, HOLE, LETTERS, OBSTACLE, PIT, START

if TYPE_CHECKING:
    from forager_abm.worlds.grid.rules import Grid

FORAGER = "#0000ff"
PALETTE = ("#ffffff", "#3c3c3c", "#7a2618", "#1d3557", "#f1e3c6")  # the last is for a new letter
ITEMS = {FOOD: (0.46, "#32b432"), COIN: (0.28, "#e8b400")}
NEW = len(PALETTE) - 1
CODES = np.full(256, NEW, np.uint8)
CODES[list(LETTERS.encode())] = 0
CODES[[OBSTACLE, PIT, HOLE]] = 1, 2, 3


def picture(world: Grid) -> Picture:
    codes = CODES[world.terrain]
    shapes: list[Shape] = [
        Cells(codes.reshape(world.height, -1), PALETTE, are_states=True, floors=(0, NEW))
    ]

    def middles(where: np.ndarray) -> list[tuple[float, float]]:
        return [(cell % world.width + 0.5, cell // world.width + 0.5) for cell in where.tolist()]

    for letter, (radius, colour) in ITEMS.items():
        shapes += [
            Disc(*at, radius, colour) for at in middles(np.flatnonzero(world.terrain == letter))
        ]
    lettered = np.flatnonzero((world.terrain == START) | (codes == NEW))
    for (x, y), letter in zip(middles(lettered), world.terrain[lettered], strict=True):
        shapes.append(Text(x - 0.33, y - 0.3, chr(letter), 0.26))  # clear of any arrow

    count = len(world.cells)
    apart, radius = (0.16, 0.24) if count > 1 else (0, 0.3)  # so that two in one cell both show
    for forager, (x, y) in enumerate(middles(world.cells)):
        turn = 2 * math.pi * forager / count
        shapes.append(
            Disc(x + apart * math.cos(turn), y + apart * math.sin(turn), radius, FORAGER, forager)
        )
    return Picture(world.width, world.height, shapes)


def text(world: Grid) -> str:
    letters = world.terrain.copy()
    letters[world.cells] = ord("@")
    return "\n".join(row.tobytes().decode() for row in letters.reshape(-1, world.width))
