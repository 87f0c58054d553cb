"""Watches an episode: where each forager goes, and the world's picture along the way."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from forager_abm.core.picture import Cells, Disc, Line, Picture, state_cells
from forager_abm.engine.picturing import picture_of
from forager_abm.engine.run import Run, guarded
from forager_abm.plots.style import COLOURS

LONGEST_TRAIL = 5000  # steps
MAX_TRAILS = 20
TAIL = 12  # how many steps of a trail are shown, in an episode that is no journey
EVERY_STEP_UNTIL = 40  # after this step, pictures are taken less and less often

type Place = tuple[float, float]


@dataclass
class Scene:
    pictures: dict[int, Picture] = field(default_factory=dict)  # by the steps taken
    rewards: dict[int, float] = field(default_factory=dict)  # so far, as the foragers' mean
    trails: dict[int, Trail] = field(default_factory=dict)  # by forager
    is_journey: bool = False  # the foragers head for a goal, so their trails are shown whole

    @property
    def steps(self) -> int:
        return max(self.pictures)

    def lines(self, steps: int, width: float) -> list[Line]:
        """The trails as they were after so many steps."""
        first = 0 if self.is_journey else max(0, steps - TAIL)
        return [
            Line(trail.between(first, steps), f"{COLOURS[(2 + n) % len(COLOURS)]}b0", width)
            for n, trail in self.trails.items()
        ]


class Trail:
    """A forager's places, with a gap at each leap, such as over the edge of a torus."""

    def __init__(self, places: list[Place], side: float) -> None:
        points = np.reshape(places, (-1, 2))
        lengths = np.hypot(*np.diff(points, axis=0).T)
        usual = np.median(lengths[lengths > 0]) if lengths.any() else 0
        leaps = np.flatnonzero(lengths > min(4 * usual, max(0.6 * side, 1.5))) + 1
        self.points = np.insert(points, leaps, np.nan, axis=0)
        self.steps = np.insert(np.arange(len(points)), leaps, leaps)

    def between(self, first: int, last: int) -> Any:
        return self.points[(first <= self.steps) & (self.steps <= last)]


@guarded
def watch(run: Run, step: Callable[[], object], most_steps: float = math.inf) -> Scene:
    """Call `step` until the episode that has just begun is over."""
    scene, steps, next_picture = Scene(), 0, 0
    places = defaultdict[int, list[Place]](list)
    cells = state_cells(picture_of(run.env))
    width = cells.codes.shape[1] if cells else 0
    while True:
        is_last = run.env.is_over() or steps >= most_steps
        if steps == next_picture or is_last:
            scene.pictures[steps] = _still(picture_of(run.env))
            scene.rewards[steps] = float(run.env.episode_rewards.mean())
            next_picture += 1 if steps < EVERY_STEP_UNTIL else steps // 20
        for forager, place in _places(run, width).items() if steps <= LONGEST_TRAIL else ():
            places[forager].append(place)
        if is_last:
            break
        step()
        steps += 1
    side = max(scene.pictures[0][:2])
    scene.trails = {forager: Trail(one, side) for forager, one in places.items()}
    scene.is_journey = bool(places and (cells or run.env.terminated.any()))
    return scene


def _still(picture: Picture) -> Picture:
    """A copy that will not change. Cells and lines may hold the world's own, changing arrays."""
    shapes = [copy.deepcopy(s) if isinstance(s, Cells | Line) else s for s in picture.shapes]
    return picture._replace(shapes=shapes)


def _places(run: Run, width: int) -> dict[int, Place]:
    """Where each forager is: from its state on a grid of this width, or else from the picture."""
    foragers = range(min(run.params.foragers, MAX_TRAILS))
    if width:
        y, x = np.divmod([run.env.state(forager) for forager in foragers], width)
        return dict(zip(foragers, zip(x + 0.5, y + 0.5, strict=True), strict=True))
    discs = (shape for shape in picture_of(run.env).shapes if isinstance(shape, Disc))
    return {disc.forager: (disc.x, disc.y) for disc in discs if disc.forager in foragers}  # type: ignore[misc]
