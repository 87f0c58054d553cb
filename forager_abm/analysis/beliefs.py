"""Decodes the noise-free cues from a network's memory, and relates the errors to its pushes."""

import numpy as np
from scipy.signal import savgol_filter
from sklearn.linear_model import Ridge

SMOOTHING, FIRST_STEPS = 90, 900
CONTROLS = ("measured", "shuffled", "shifted")


def fit_readout(signals: np.ndarray, truth: np.ndarray) -> Ridge:
    """A ridge regression over all steps of [episode, step, n]."""
    return Ridge(alpha=1.0).fit(_flat(signals).astype(float), _flat(truth))


def read_out(readout: Ridge, signals: np.ndarray) -> np.ndarray:
    return readout.predict(_flat(signals)).reshape(*signals.shape[:2], -1)


def _flat(series: np.ndarray) -> np.ndarray:
    return series.reshape(-1, series.shape[-1])


def r_squared(truth: np.ndarray, decoded: np.ndarray) -> np.ndarray:
    """For each episode, the share of the cues' variance that the readout explains."""
    variance = truth.var(axis=1).sum(-1)
    error = np.square(truth - decoded).mean(axis=1).sum(-1)
    return 1 - error / np.where(variance > 0, variance, np.nan)


def current_push_interval(pushed: np.ndarray) -> np.ndarray:
    """At each step up to the last push, the length of the wait between pushes that it is in."""
    lengths = np.diff(np.flatnonzero(pushed), prepend=-1)
    return np.repeat(lengths, lengths).astype(float)


def error_correlation(
    pushed: np.ndarray, error: np.ndarray, rng: np.random.Generator
) -> tuple[float, float, float]:
    """For one patch and episode, the correlation of push interval with decoding error.

    Two controls follow it. Shuffling the smoothed error destroys its autocorrelation. Shifting it
    round in a circle keeps that, and so shows what chance alone can give.
    """
    waits = current_push_interval(pushed)[:FIRST_STEPS]
    error = error[: len(waits)]
    if len(waits) < 3 * SMOOTHING or not np.ptp(waits) or not np.ptp(error):
        return np.nan, np.nan, np.nan
    waits, error = savgol_filter([waits, error], SMOOTHING, 1)
    shifted = np.roll(error, rng.integers(SMOOTHING, len(error) - SMOOTHING))
    measured, shuffled, moved = np.corrcoef([waits, error, rng.permutation(error), shifted])[0, 1:]
    return measured, shuffled, moved
