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


def all_at_once(*bounds: Any) -> Any:
    """A `range` for a loop whose turns do not depend on one another.

    Python takes a single turn, with an array of all the indices, so that NumPy does the looping.
    """
    return (np.arange(*bounds, dtype=type(bounds[-1])),)


def elementwise(count: int) -> Any:
    """As `all_at_once`, if the loop only indexes with its counter. A slice then copies nothing."""
    return (slice(count),)


def add_weighted(rows: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """`sums += weights @ rows`, added row by row so that it rounds the same way everywhere."""
    if len(weights):
        terms = weights[:, None] * rows[: len(weights)]
        terms[0] += sums
        np.add.reduce(terms, out=sums)


def add_outer(weights: np.ndarray, values: np.ndarray, rows: np.ndarray) -> None:
    """Add `values`, times each weight, to that weight's row."""
    rows[: len(weights)] += weights[:, None] * values
