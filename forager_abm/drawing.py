"""Draws a world's picture with Matplotlib."""

from typing import Any

import numpy as np
from matplotlib import colors, patches
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from forager_abm.core.picture import Cells, Disc, Line, Picture, Rect, Shape, Text

LONGER_SIDE = 480  # pixels
MOST_RULED_CELLS = 60  # across. More would be all lines, so they get only an outline


def picture_of(env: Any) -> Picture:
    """The world's own, or else what each forager senses, in words."""
    if hasattr(env.world, "picture"):
        return env.world.picture()  # type: ignore[no-any-return]
    foragers = range(min(len(env.active), 12))
    seen = (env.state(n) if env.state_count else np.round(env.features(n)[:6], 2) for n in foragers)
    lines = [Text(6, n + 1, f"Forager {n}: {sight}", 0.5) for n, sight in enumerate(seen)]
    return Picture(12, len(lines) + 1, lines)


def pixels(picture: Picture) -> np.ndarray:
    """[y, x, red green blue]. Both sides are even, as video encoders want."""
    scale = LONGER_SIDE / max(picture.width, picture.height)
    size = [2 * max(1, round(side * scale / 2)) / 100 for side in (picture.width, picture.height)]
    canvas = FigureCanvasAgg(Figure((size[0], size[1]), dpi=100))
    draw(canvas.figure.add_axes((0, 0, 1, 1)), picture)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def draw(axes: Axes, picture: Picture) -> None:
    for order, shape in enumerate(picture.shapes):
        if isinstance(shape, Line):
            draw_line(axes, shape, picture, order)
        else:
            _draw_shape(axes, shape, order)
    axes.set(xlim=(0, picture.width), ylim=(picture.height, 0), aspect="equal")
    axes.set_axis_off()


def draw_line(axes: Axes, line: Line, picture: Picture, order: float) -> None:
    pixels_per_unit = min(axes.bbox.width / picture.width, axes.bbox.height / picture.height)
    width = line.width * pixels_per_unit * 72 / axes.figure.dpi
    x, y = np.reshape(line.points, (-1, 2)).T
    look = {"ls": "--" if line.dashed else "-", "solid_capstyle": "round", "zorder": order}
    axes.add_line(Line2D(x, y, lw=width, color=line.colour, **look))  # type: ignore[arg-type]


def _draw_shape(axes: Axes, shape: Shape, order: int) -> None:
    match shape:
        case Cells():
            height, width = shape.codes.shape
            image = colors.to_rgba_array(list(shape.palette))[shape.codes]
            axes.imshow(image, extent=(0, width, height, 0), interpolation="nearest", zorder=order)
            across, down = (1, 1) if max(width, height) <= MOST_RULED_CELLS else (width, height)
            rules = [[(x, 0), (x, height)] for x in range(0, width + 1, across)]
            rules += [[(0, y), (width, y)] for y in range(0, height + 1, down)]
            look = {"color": "#00000028", "lw": 0.7, "clip_on": False, "zorder": order + 0.1}
            axes.add_collection(LineCollection(rules, **look), autolim=False)  # type: ignore[arg-type]
            return
        case Rect():
            patch: patches.Patch = patches.Rectangle((shape.x, shape.y), shape.width, shape.height)
        case Disc():
            patch = patches.Circle((shape.x, shape.y), shape.radius)
        case Text() if shape.text.strip():
            letters = TextPath((0, 0), shape.text.replace("$", r"\$"), size=shape.size)
            box = letters.get_extents()
            place = Affine2D().translate(-(box.x0 + box.x1) / 2, -0.36 * shape.size).scale(1, -1)
            patch = patches.PathPatch(letters.transformed(place.translate(shape.x, shape.y)))
        case _:
            return
    patch.set(facecolor=shape.colour, linewidth=0, zorder=order)
    axes.add_artist(patch)
