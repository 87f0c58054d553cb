"""The reductions that a brain makes of a row of Q-values at every step, as plain loops.

They give the same bits as numba's own, whose `max` reshapes an array and so takes as long as all
the rest of a step.
"""

from typing import Any

import numpy as np
from numba.core import types


def _max(vector: np.ndarray) -> Any:
    if not len(vector):
        raise ValueError("an empty array has no maximum")
    most = vector[0]
    for index in range(len(vector)):
        if np.isnan(vector[index]):
            return np.nan
        most = max(most, vector[index])
    return most


def _min(vector: np.ndarray) -> Any:
    if not len(vector):
        raise ValueError("an empty array has no minimum")
    least = vector[0]
    for index in range(len(vector)):
        if np.isnan(vector[index]):
            return np.nan
        least = min(least, vector[index])
    return least


def _mean(vector: np.ndarray) -> Any:
    if not len(vector):
        return np.nan
    total = 0.0
    for index in range(len(vector)):
        total += vector[index]
    return total / len(vector)


_LOOPS = {
    key: loop
    for name, loop in {"max": _max, "min": _min, "mean": _mean}.items()
    for key in (getattr(np, name), (types.Array, name))
}


def loop_for(function: Any, args: tuple[Any, ...]) -> Any:
    """What stands in for a function or a method, given only a vector of floats. Or None."""
    is_vector = len(args) == 1 and type(args[0]) is types.Array and args[0].ndim == 1
    return _LOOPS.get(function) if is_vector and args[0].dtype == types.float64 else None
