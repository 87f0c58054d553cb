"""The arena in GAMA's colours, with each forager's rays. A map's cell is 1 long here."""

from typing import TYPE_CHECKING

from forager_abm.core.picture import Cells, Disc, Line, Picture, Shape, Text
from forager_abm.worlds.arena.geometry import BORDER, RANGE, RAYS, SIDE, length

if TYPE_CHECKING:
    from forager_abm.worlds.arena.rules import Arena

FLOOR, OBSTACLE, FOOD, FORAGER = "#ffffff", "#3c3c3c", "#32b432", "#0000ff"
FREE_RAY, STOPPED_RAY = "#c9d1dc", "#f08c28"
MOST_WITH_RAYS = 20


def picture(world: Arena) -> Picture:
    obstacles = world.blocked[BORDER:-BORDER, BORDER:-BORDER].astype("u1")
    shapes: list[Shape] = [Cells(obstacles, (FLOOR, OBSTACLE))]
    shapes += [Disc(x, y, world.food_radius / SIDE, FOOD) for x, y in (world.foods / SIDE).tolist()]
    starts = () if world.random_starts else dict.fromkeys(map(tuple, (world.homes / SIDE).tolist()))
    shapes += [Text(x - 0.3, y - 0.3, "S", 0.26) for x, y in starts]
    for x, y in world.positions[~world.found][:MOST_WITH_RAYS].tolist():
        shapes += [_ray(world, x, y, dx, dy) for dx, dy in RAYS.tolist()]
    places = (world.positions / SIDE).tolist()
    shapes += [Disc(x, y, 0.2, FORAGER, forager) for forager, (x, y) in enumerate(places)]
    return Picture(world.width / SIDE, world.height / SIDE, shapes)


def _ray(world: Arena, x: float, y: float, dx: int, dy: int) -> Line:
    share = world.cast(x, y, dx, dy)
    along = share * RANGE / length(dx, dy)
    ends = [(x / SIDE, y / SIDE), ((x + along * dx) / SIDE, (y + along * dy) / SIDE)]
    return Line(ends, STOPPED_RAY if share < 1 else FREE_RAY, 0.025)
