"""Means with their 95% confidence intervals."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit


class Estimate(NamedTuple):
    mean: Any
    low: Any
    high: Any
    count: Any


def estimate(samples: Any, axis: int = 0) -> Estimate:
    """Student's t interval. NaNs are left out; one sample gives no interval, and none no mean."""
    samples = np.asarray(samples, float)
    count = np.count_nonzero(~np.isnan(samples), axis)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean, spread = np.nanmean(samples, axis), np.nanstd(samples, axis, ddof=1)
        margin = stdtrit(count - 1, 0.975) * spread / np.sqrt(count)
    return Estimate(mean, mean - margin, mean + margin, count)
