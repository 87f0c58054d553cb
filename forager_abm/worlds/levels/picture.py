"""The field as a picture: items are squares and foragers are discs, each with its level."""

import numpy as np

from forager_abm.core.picture import Cells, Disc, Picture, Rect, Shape, Text

GROUND = ("#f6efdf", "#efe6d0")
ITEM, FORAGER = "#1d7f35", "#0000ff"


def draw(size: int, items: np.ndarray, foragers: np.ndarray) -> Picture:
    shapes: list[Shape] = [Cells((np.indices((size, size)).sum(0) % 2).astype(np.uint8), GROUND)]
    for number, (row, column, level) in enumerate(foragers.tolist()):
        shapes.append(Disc(column + 0.5, row + 0.5, 0.3 + 0.07 * level, FORAGER, number))
        shapes.append(Text(column + 0.5, row + 0.5, str(level), 0.55, "white"))
    for row, column, level in items.tolist():
        if level:
            shapes.append(Rect(column + 0.1, row + 0.1, 0.8, 0.8, ITEM))
            shapes.append(Text(column + 0.5, row + 0.5, str(level), 0.55, "white"))
    return Picture(size, size, shapes)
