"""A world's picture: its own, or else one that is made from what its foragers sense."""

import math
from typing import Any

import numpy as np

from forager_abm.core.picture import Cells, Disc, Picture, Shape, Text
from forager_abm.usercode.seeding import GlobalGenerators

MOST_DRAWN_STATES, MOST_NUMBERED_STATES = 2500, 144
MOST_LINES, MOST_FEATURES = 12, 6


def picture_of(env: Any) -> Picture:
    if hasattr(env.world, "picture"):
        return env.world.picture()  # type: ignore[no-any-return]
    return _as_cells(env) if 0 < env.state_count <= MOST_DRAWN_STATES else _in_words(env)


def _as_cells(env: Any) -> Picture:
    count = env.state_count
    width = count if count <= 12 else math.ceil(math.sqrt(count))
    height = math.ceil(count / width)
    is_spare = np.arange(width * height).reshape(height, width) >= count
    shapes: list[Shape] = [Cells(is_spare.astype(int), ("#ffffff", "#d3d3d3"), are_states=True)]
    corners = [(state % width + 0.2, state // width + 0.2) for state in range(count)]
    if count <= MOST_NUMBERED_STATES:
        shapes += [Disc(x, y, 0.16, "white") for x, y in corners]
        shapes += [Text(x, y, str(state), 0.16) for state, (x, y) in enumerate(corners)]
    for forager in range(len(env.active)):
        y, x = divmod(env.state(forager), width)
        shapes.append(Disc(x + 0.5, y + 0.5, 0.25, "blue", forager))
    return Picture(width, height, shapes)


def _in_words(env: Any) -> Picture:
    foragers = range(min(len(env.active), MOST_LINES))
    seen = (
        f"state {env.state(n)}" if env.state_count else _features(env.world, n) for n in foragers
    )
    lines = [Text(6, n + 1, f"Forager {n} senses {sight}", 0.4) for n, sight in enumerate(seen)]
    return Picture(12, len(lines) + 1, lines)


def _features(world: Any, forager: int) -> str:
    """If they are noisy, the draws are put back: looking must not change the run."""
    held = [getattr(one, "rng", one) for one in getattr(world, "__dict__", {}).values()]  # or setup
    generators = [one for one in held if isinstance(one, np.random.Generator)]
    before = [rng.bit_generator.state for rng in generators]
    with GlobalGenerators(0):  # for draws from `random` and `np.random`
        features = world.features(forager)
    for rng, state in zip(generators, before, strict=True):
        rng.bit_generator.state = state
    more = ", …" * (len(features) > MOST_FEATURES)
    return ", ".join(f"{feature:.2f}" for feature in features[:MOST_FEATURES]) + more
