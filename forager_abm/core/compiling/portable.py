"""The two things that Python and compiled code must do differently. `twins.py` has their twins."""

from typing import Any

import numpy as np

WHOLE = (int, np.integer)


def is_whole(value: Any) -> bool:
    return isinstance(value, WHOLE)


def lent(vector: Any) -> np.ndarray:
    """A world's array, for a brain to keep or change. Compiled code gets a read-only view."""
    return np.array(vector)
