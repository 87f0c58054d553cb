"""What Python and compiled code must do differently. `overloads.py` has the compiled versions."""

from typing import Any

import numpy as np

STEP_RETURNS = (
    "a world's step must return rewards, terminated: an array with a number for each forager, "
    "and one with True or False for each"
)
WHOLE = (int, np.integer)


def is_whole(value: Any) -> bool:
    return isinstance(value, WHOLE)


def checked_outcome(outcome: Any, foragers: int, is_due: bool) -> Any:
    """What a world's `step` returned. Checking takes as long as a step, so it is not always due."""
    if is_due and not (
        isinstance(outcome, tuple)
        and [np.shape(part) for part in outcome] == [(foragers,)] * 2
        and np.asarray(outcome[1]).dtype == bool
    ):
        raise ValueError(f"{STEP_RETURNS}, not {outcome!r:.120}")
    return outcome


def lent(vector: Any) -> np.ndarray:
    """A world's array, for a brain to keep or change. Compiled code gets a read-only view."""
    return np.array(vector)
