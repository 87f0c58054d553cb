"""From a world's shapes to the marks that the page draws, and the marks that overlays add."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from forager_abm.core.picture import INK, Cells, Disc, Line, Rect, Shape
from forager_abm.ui.messages import Key, Mark, Point

CELL_EDGES = "#d3d3d3"


def css(colour: Any) -> str:
    """A colour of Matplotlib's, such as "tab:blue", "C1" or (0, 0.5, 1), as a browser writes it."""
    return _css(colour if isinstance(colour, str) else tuple(colour))


@lru_cache(maxsize=4096)
def _css(colour: Any) -> str:
    if isinstance(colour, str) and re.fullmatch(r"#[\da-fA-F]+|(rgb|hsl)a?\(.*", colour):
        return colour
    try:
        from matplotlib.colors import to_hex

        return to_hex(colour, keep_alpha=True).removesuffix("ff")
    except ImportError:  # the two agree on names of several letters
        if isinstance(colour, str) and re.fullmatch(r"(?!none)[a-zA-Z]{3,}", colour):
            return colour
    except ValueError:
        pass
    raise ValueError(f'the colour {colour!r:.40} is not known here: write it as in "#1f77b4"')


def colours_of(cells: Cells) -> np.ndarray:
    """[row, column]"""
    return np.array(list(map(css, cells.palette)), object)[cells.codes]


def mark_of(shape: Shape) -> Mark:
    if isinstance(shape, Cells):
        return cells(colours_of(shape).tolist())
    shape = shape._replace(colour=css(shape.colour))
    if isinstance(shape, Rect):
        return rectangle(*map(float, shape[:4]), colour=shape.colour)
    if isinstance(shape, Disc):
        motion: dict[str, Any] = {} if shape.forager is None else {"motion": "glide"}
        return circle(*map(float, shape[:3]), colour=shape.colour, **motion)
    if isinstance(shape, Line):
        points = np.asarray(shape.points, float).round(3).tolist()
        return line(points, outline=shape.colour, width=float(shape.width), dashed=shape.dashed)
    return label(float(shape.x), float(shape.y), str(shape.text), float(shape.size), shape.colour)


def cells(colours: list[list[str]]) -> Mark:
    corners = [(0, 0), (len(colours[0]), len(colours))]
    return _mark("cells", corners, colours=colours, outline=CELL_EDGES)


def rectangle(x: float, y: float, across: float, down: float, **look: Any) -> Mark:
    return _mark("rectangle", [(x, y), (x + across, y + down)], **look)


def circle(x: float, y: float, radius: float, **look: Any) -> Mark:
    return _mark("circle", [(x, y)], size=radius, **look)


def line(points: Iterable[Point], **look: Any) -> Mark:
    return _mark("line", list(points), **look)


def label(x: float, y: float, text: str, size: float, colour: str = INK, **look: Any) -> Mark:
    return _mark("text", [(x, y)], text=text, size=size, colour=colour, **look)


def key(name: str, colour: str, glyph: str = "") -> Key:
    return {"name": name, "colours": [colour], "glyph": glyph}


def _mark(kind: str, points: Sequence[Point], **look: Any) -> Mark:
    mark: Any = {"kind": kind, "points": points, **look}
    return mark
