"""Draws a world's picture with Matplotlib."""

from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import Collection, LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from forager_abm.core.picture import Cells, Disc, Line, Picture, Rect, Text

LONGER_SIDE = 480  # pixels
MAX_RULED_CELLS = 60  # along a side. A larger grid gets an outline, and no grid lines


def pixels(picture: Picture) -> np.ndarray:
    """The picture as an RGB image. Its width and height are even, as video encoders need."""
    scale = LONGER_SIDE / max(picture.width, picture.height)
    size = [2 * max(1, round(side * scale / 2)) / 100 for side in (picture.width, picture.height)]
    canvas = FigureCanvasAgg(Figure((size[0], size[1]), dpi=100))
    draw(canvas.figure.add_axes((0, 0, 1, 1)), picture)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def draw(axes: Axes, picture: Picture) -> None:
    """Shapes of one kind that follow one another are drawn as one, which is many times quicker."""
    for order, (kind, alike) in enumerate(groupby(picture.shapes, type)):
        shapes: list[Any] = list(alike)
        if kind is Cells:
            for cells in shapes:
                _draw_cells(axes, cells, order)
        elif kind is Line:
            draw_lines(axes, shapes, picture, order)
        elif kind in (Rect, Disc, Text):
            fills = [shape.colour for shape in shapes]
            _add(axes, PathCollection(list(map(_outline, shapes)), facecolors=fills, lw=0), order)
    axes.set(xlim=(0, picture.width), ylim=(picture.height, 0), aspect="equal")
    axes.set_axis_off()


def draw_lines(axes: Axes, lines: list[Line], picture: Picture, order: float) -> None:
    drawn = LineCollection(
        [np.reshape(line.points, (-1, 2)) for line in lines],
        colors=[line.colour for line in lines],
        linewidths=[_in_points(line.width, axes, picture) for line in lines],
        linestyles=["--" if line.dashed else "-" for line in lines] or "-",
        capstyle="round",
    )
    _add(axes, drawn, order)


def draw_path(axes: Axes, line: Line, picture: Picture) -> None:
    """Draw it as one of `axes.lines`, so that a user can restyle it."""
    x, y = np.reshape(line.points, (-1, 2)).T
    width = _in_points(line.width, axes, picture)
    axes.add_line(Line2D(x, y, lw=width, color=line.colour, solid_capstyle="round", zorder=0.5))


def _in_points(length: float, axes: Axes, picture: Picture) -> float:
    pixels_per_unit = min(axes.bbox.width / picture.width, axes.bbox.height / picture.height)
    return length * pixels_per_unit * 72 / axes.figure.dpi


def _add(axes: Axes, collection: Collection, order: float) -> None:
    collection.set_zorder(order)
    axes.add_collection(collection, autolim=False)


def _draw_cells(axes: Axes, cells: Cells, order: int) -> None:
    height, width = cells.codes.shape
    image = colors.to_rgba_array(list(cells.palette))[cells.codes]
    axes.imshow(image, extent=(0, width, height, 0), interpolation="nearest", zorder=order)
    across, down = (1, 1) if max(width, height) <= MAX_RULED_CELLS else (width, height)
    rules = [[(x, 0), (x, height)] for x in range(0, width + 1, across)]
    rules += [[(0, y), (width, y)] for y in range(0, height + 1, down)]
    _add(axes, LineCollection(rules, color="#00000028", lw=0.7, clip_on=False), order + 0.1)


def _outline(shape: Rect | Disc | Text) -> Path:
    match shape:
        case Rect():
            unit, across, down = Path.unit_rectangle(), shape.width, shape.height
        case Disc():
            unit, across, down = Path.unit_circle(), shape.radius, shape.radius
        case Text():
            unit, across, down = _letters(shape.text), shape.size, shape.size
    return Path(np.multiply(unit.vertices, (across, down)) + np.array(shape[:2]), unit.codes)


@lru_cache(maxsize=256)
def _letters(text: str) -> Path:
    """The text's outline at size 1, with its middle at (0, 0) and y downward."""
    if not text.strip():
        return Path(np.zeros((0, 2)))
    letters = TextPath((0, 0), text.replace("$", r"\$"), size=1)
    box = letters.get_extents()
    return letters.transformed(Affine2D().translate(-(box.x0 + box.x1) / 2, -0.36).scale(1, -1))
