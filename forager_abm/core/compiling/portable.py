"""The two things that Python and compiled code must do differently. `twins.py` has their twins."""

from typing import Any

import numpy as np


def is_whole(value: Any) -> bool:
    return isinstance(value, (int, np.integer))


def lent(vector: Any) -> np.ndarray:
    """A world's array, for a brain to keep or change. Compiled code can do neither, and gets a view."""
    return np.array(vector)
