"""Finds the parameters, within their bounds, at which a function is largest."""

import math
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import numpy as np
from scipy import optimize

type Values = dict[str, float]

WIDE = 50  # a positive range whose ends differ by this factor is searched by its logarithm
POINTS_PER_START = 6
STEP = 1e-6  # over which a slope is taken. A smaller one is lost on a brain in float32
AT_A_BOUND = 1e-5
SAME_PEAK = 0.02  # this near to the best point so far, a search would only find that again


class Box:
    """The bounds. A point has a number from 0 to 1 for each parameter."""

    def __init__(self, bounds: dict[str, tuple[float, float]]) -> None:
        self.bounds = bounds

    def values(self, point: Sequence[float]) -> Values:
        values = {}
        for (name, (low, high)), at in zip(self.bounds.items(), point, strict=True):
            value = low ** (1 - at) * high**at if is_wide(low, high) else (1 - at) * low + at * high
            values[name] = min(max(value, low), high)
        return values

    @property
    def middle(self) -> Values:
        return self.values([0.5] * len(self.bounds))

    def spread(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A Latin hypercube of points."""
        slices = rng.permuted(np.tile(np.arange(count), (len(self.bounds), 1)), axis=1).T
        return (slices + rng.random(slices.shape)) / count

    def on_a_bound(self, point: Sequence[float]) -> list[str]:
        pairs = zip(self.bounds, point, strict=True)
        return [name for name, at in pairs if min(at, 1 - at) < AT_A_BOUND]


def is_wide(low: float, high: float) -> bool:
    return 0 < low <= high / WIDE


def maximize(score: Callable[[Values], float], box: Box, starts: int, seed: int) -> list[float]:
    """L-BFGS-B from several starts, each the best of a few points. A score should be about 1."""
    if not (size := len(box.bounds)):
        return []

    def cost(point: Sequence[float]) -> float:
        return -score(box.values(point))

    def cost_and_slopes(point: np.ndarray) -> tuple[float, np.ndarray]:
        """SciPy's own differences take longer than a compiled brain's 500 trials."""
        here, slopes = cost(plain := point.tolist()), np.empty(size)
        for axis, at in enumerate(plain):
            step = STEP if at + STEP <= 1 else -STEP
            slopes[axis] = (cost([*plain[:axis], at + step, *plain[axis + 1 :]]) - here) / step
        return here, slopes

    def stop_if_known(intermediate_result: optimize.OptimizeResult) -> None:
        now = intermediate_result
        if best and now.fun >= best.fun and math.dist(now.x, best.x) < SAME_PEAK:
            raise StopIteration

    def descend(start: Sequence[float]) -> optimize.OptimizeResult:
        """Gives what it finds, or else the best so far."""
        found = optimize.minimize(
            cost_and_slopes,
            start,
            method="L-BFGS-B",
            jac=True,
            bounds=unit,
            callback=stop_if_known,
            options={"gtol": 1e-7},
        )
        return best if best and best.fun <= found.fun else found

    rng, unit = np.random.default_rng(seed), optimize.Bounds(np.zeros(size), np.ones(size))
    best: Any = None
    points = sorted(box.spread(starts * POINTS_PER_START, rng).tolist())  # so that starts lie apart
    for group in batched(points, POINTS_PER_START, strict=True):
        best = descend(min(group, key=cost))
    if not best.jac.all():  # no slope shows the way, as for α under ε-greedy, which moves in jumps
        evolved = optimize.differential_evolution(
            lambda point: cost(point.tolist()), unit, x0=best.x, rng=rng, tol=1e-4, polish=False
        )
        best = descend(evolved.x)
    return best.x.tolist()  # type: ignore[no-any-return]
