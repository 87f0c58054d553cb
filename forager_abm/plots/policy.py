"""One picture of what has been learnt: the world, the values, the best moves and a test's path."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from forager_abm.core.picture import Picture, state_cells
from forager_abm.engine.run import Run, guarded
from forager_abm.engine.testing import copy_to_test
from forager_abm.plots import style
from forager_abm.plots.shapes import draw, draw_path
from forager_abm.plots.values import Values
from forager_abm.plots.watching import LONGEST_TRAIL, Scene, watch

FORMATS = (".png", ".pdf", ".svg")
MOST_LINES = 12  # actions, in a chart of a table
WORTH_COMPILING = 50_000  # steps of all the foragers, which take a second or two in Python


def plot(run: Run, axes: Axes | None, **choices: Any) -> Figure:
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(figsize=_size(run), layout="constrained").add_subplot()
    portray(run, axes, **choices)
    return axes.get_figure(root=True)  # type: ignore[return-value]


def save_picture(run: Run, path: Path) -> None:
    with style.figure(path, size=_size(run)) as figure:
        portray(run, figure.add_subplot())


def _size(run: Run) -> tuple[float, float]:
    if not hasattr(run.world, "picture"):
        return 6.4, 4
    width, height, _ = run.picture()
    scale = min(7 / width, 4.6 / height)
    return max(width * scale + 1.1, 4.5), max(height * scale + 0.7, 1.8)


@guarded
def portray(
    run: Run,
    axes: Axes,
    forager: int = 0,
    values: bool = True,
    arrows: bool = True,
    path: bool = True,
) -> None:
    table = Values.of(run, forager)
    title = Path(run.brain_name(forager)).name
    if hasattr(run.brains[forager], "learn"):
        title += f" after {_count(run.episodes_done, 'episode')}"
    picture = run.picture()
    if table and not hasattr(run.world, "picture"):
        _chart(axes, table)
    elif path:
        scene = _watch_a_test(copy_to_test(run, 0))
        picture = scene.pictures[scene.steps]
        draw(axes, picture)
        for line in scene.lines(scene.steps, trail_width(picture)):
            draw_path(axes, line, picture)
        earned = f"{scene.rewards[scene.steps]:.4g}" + " on average" * (run.params.foragers > 1)
        title += f"\nA test earns {earned} in {_count(scene.steps, 'step')}"
    else:
        draw(axes, picture)
    if table and (cells := state_cells(picture)):
        if values:
            image = table.shade(axes, cells, *table.extremes())
            axes.figure.colorbar(image, ax=axes, label="Largest Q-value", shrink=0.8)
        if arrows:
            table.point(axes, cells)
    axes.set_title(title, fontsize=11, parse_math=False)


@guarded
def _watch_a_test(run: Run) -> Scene:
    is_long = run.params.foragers * min(run.env.max_steps, LONGEST_TRAIL) > WORTH_COMPILING
    with run.caller(is_long) as call:
        return watch(run, lambda: call.in_view("test", 1), LONGEST_TRAIL)


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def trail_width(picture: Picture) -> float:
    return max(picture.width, picture.height) ** 0.5 / (14 if state_cells(picture) else 50)


def _chart(axes: Axes, table: Values) -> None:
    """For a world that has no picture: each action's value in each state."""
    shown = np.where(table.is_known[:, None], table.q, np.nan).T[:MOST_LINES]
    for name, line in zip(table.actions, shown, strict=False):
        axes.plot(line, ".-", label=str(name).replace("$", r"\$"))
    axes.set(xlabel="State", ylabel="Q-value")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
