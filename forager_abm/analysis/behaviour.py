"""Statistics of when and where a forager pushes. NaN marks what the trace cannot tell."""

from typing import NamedTuple

import numpy as np

from forager_abm.intervals import Estimate, estimate
from forager_abm.worlds.patches.recording import Trace
from forager_abm.worlds.patches.rules import PATCHES

PATCH_NAMES = ("fast", "middle", "slow")
RESAMPLES = 1000


class PatchTotals(NamedTuple):
    """Arrays with a row for each episode, and a column for each patch."""

    rank: np.ndarray  # 0 is the fast patch
    pushes: np.ndarray
    rewards: np.ndarray
    push_interval: np.ndarray  # the mean reading of the timer at a push
    reward_interval: np.ndarray  # the mean reading at which those pushes would first have paid


def patch_totals(trace: Trace) -> PatchTotals:
    pushed = trace.actions[..., None] == np.arange(PATCHES)
    pushes = pushed.sum(1)
    return PatchTotals(
        rank=trace.means[:, 0].argsort().argsort(),
        pushes=pushes,
        rewards=(pushed & (trace.elapsed >= trace.intervals)).sum(1),
        push_interval=_ratio((trace.elapsed * pushed).sum(1), pushes),
        reward_interval=_ratio((trace.intervals * pushed).sum(1), pushes),
    )


def share_rewarded(totals: PatchTotals) -> Estimate:
    return estimate(_ratio(totals.rewards.sum(1), totals.pushes.sum(1)))


def interval_slope(totals: PatchTotals, rng: np.random.Generator) -> Estimate:
    """The slope of push interval on reward interval. It is 0 if all patches are treated alike."""
    return slope(totals.reward_interval, totals.push_interval, rng)


def log_ratios(totals: PatchTotals) -> tuple[np.ndarray, np.ndarray]:
    """The log ratios of rewards, and of pushes, between each two patches: [episode, pair]."""
    rewards, pushes = (np.log(np.where(n > 0, n, np.nan)) for n in (totals.rewards, totals.pushes))
    return rewards - np.roll(rewards, 1, axis=1), pushes - np.roll(pushes, 1, axis=1)


def matching_slope(totals: PatchTotals, rng: np.random.Generator) -> Estimate:
    """The generalised matching law's sensitivity (Baum 1974). Below 1 is undermatching."""
    return slope(*log_ratios(totals), rng)


def slope(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Estimate:
    """Least squares over the points [episode, n], with an interval from resampling episodes."""
    known = ~np.isnan(x + y)
    episodes = known.sum(1) >= 2  # one patch alone says nothing about how patches compare
    x, y, known = x[episodes], y[episodes], known[episodes]
    count = len(known)
    if count < 2:
        return Estimate(np.nan, np.nan, np.nan, count)
    sums = np.nansum(
        np.stack([np.ones_like(x), x, y, x * x, x * y]) * np.where(known, 1, np.nan), 2
    )
    weights = np.vstack([np.ones(count), rng.multinomial(count, [1 / count] * count, RESAMPLES)])
    n, sx, sy, sxx, sxy = sums @ weights.T
    slopes = _ratio(n * sxy - sx * sy, n * sxx - sx * sx)
    low, high = np.quantile(slopes[1:], [0.025, 0.975])
    return Estimate(slopes[0], low, high, count)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 1e-9, bottom, np.nan)
