"""Gives a brain room for more states or agents, with no help from its class.

Two new instances are made: `old` at the present size, and `new` at the larger one. Whatever is
larger in `new` is extended in the brain that is in use, `living`.
"""

from collections import deque
from collections.abc import Sized
from typing import Any

import numpy as np

from forager_abm.core.state import FROM_INIT

SCALARS = (int, float, str, range, np.generic)


def unsafe_part(
    old: Any, new: Any, sizes: tuple[int, int], name: str, seen: set[int]
) -> str | None:
    """The name of a part that cannot be extended without mixing up what it holds, if there is one.

    `sizes` is the count of states, or of agents, before and after. An axis can grow if it has just
    those lengths. In any other, such as a flat table's, nothing says where each entry belongs.
    """
    if id(old) in seen or isinstance(old, SCALARS + FROM_INIT):
        return None
    seen.add(id(old))
    parts: dict[str, tuple[Any, Any]] = {}
    if isinstance(old, np.ndarray):
        lengths = list(zip(old.shape, new.shape, strict=True)) if new.flags.writeable else []
    elif getattr(old, "shape", None) != getattr(new, "shape", None):  # such as a torch tensor
        return name
    elif isinstance(old, list | tuple):
        lengths = [(len(old), len(new))]
        parts = {f"[{index}]": pair for index, pair in enumerate(zip(old, new, strict=False))}
    elif isinstance(old, dict):  # a key says where its entry belongs, unless it is a flat index
        lengths = [(len(old), len(new))] if all(isinstance(key, int) for key in new) else []
        parts = {f"[{key!r}]": (old[key], new[key]) for key in old if key in new}
    elif isinstance(old, Sized) and _room_in(old) != _room_in(new):
        return name
    else:
        lengths, ours, theirs = [], getattr(old, "__dict__", {}), getattr(new, "__dict__", {})
        keys = (key for key in ours if key not in getattr(old, "grows_at_the_end", ()))
        parts = {f".{key}": (ours[key], theirs[key]) for key in keys if key in theirs}
    if any(pair[0] != pair[1] and pair != sizes for pair in lengths):
        return name
    found = (unsafe_part(*pair, sizes, name + key, seen) for key, pair in parts.items())
    return next(filter(None, found), None)


def _room_in(collection: Sized) -> tuple[int, int | None]:
    return len(collection), collection.maxlen if isinstance(collection, deque) else None


def grown(living: Any, old: Any, new: Any, seen: set[int]) -> Any:
    """What takes the place of `living`, which keeps all that it has learnt."""
    if isinstance(old, np.ndarray):
        return living if old.shape == new.shape else _copied_into(new, living)
    if isinstance(old, SCALARS):
        return living if old == new or living != old else new
    if id(living) in seen or isinstance(old, FROM_INIT):
        return living
    seen.add(id(living))
    if isinstance(old, tuple) and len(living) == len(old):
        items = grown(list(living), list(old), list(new), set())
        return living._make(items) if hasattr(living, "_make") else tuple(items)
    if isinstance(old, list):
        for index in range(min(len(living), len(old))):
            living[index] = grown(living[index], old[index], new[index], seen)
        living += new[len(old) :]
    elif isinstance(old, dict):
        _grow_entries(living, old, new, seen)
    elif hasattr(old, "__dict__") and type(living) is type(old):
        _grow_entries(vars(living), vars(old), vars(new), seen)
    return living


def _grow_entries(living: Any, old: Any, new: Any, seen: set[int]) -> None:
    for key, value in new.items():
        if key in living and key in old:
            living[key] = grown(living[key], old[key], value, seen)
        elif key not in old:
            living.setdefault(key, value)


def _copied_into(new: np.ndarray, living: np.ndarray) -> np.ndarray:
    if not new.flags.writeable:  # so nothing was learnt in it
        return new
    if np.greater(living.shape, new.shape).any():  # traces that were saved with more room
        new = np.zeros(np.maximum(living.shape, new.shape), new.dtype)
    new = new.astype(living.dtype, copy=False)
    new[tuple(map(slice, living.shape))] = living
    return new
