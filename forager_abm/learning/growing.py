"""Gives a living brain room for more states or agents, with no help from its class.

Twins are made, one of the old size and one of the new. Where they differ, the living one follows.
"""

from types import ModuleType
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Settings


def grown(living: Any, old: Any, new: Any, name: str, seen: set[int]) -> Any:
    """What takes the place of `living`, which keeps all that it has learnt."""
    if isinstance(old, np.ndarray):
        return living if old.shape == new.shape else _in_corner(living, new)
    if isinstance(old, int | float | str | range | np.generic):
        return living if old == new or living != old else new
    if id(living) in seen or isinstance(old, BrainSetup | Settings | type | ModuleType):
        return living
    seen.add(id(living))
    if getattr(old, "shape", None) != getattr(new, "shape", None):
        raise ValueError(f"{name} cannot grow with the states and agents: make it a NumPy array")
    if isinstance(old, tuple) and len(living) == len(old):
        items = grown(list(living), list(old), list(new), name, set())
        return living._make(items) if hasattr(living, "_make") else tuple(items)
    if isinstance(old, list):
        for index in range(min(len(living), len(old))):
            living[index] = grown(living[index], old[index], new[index], name, seen)
        living += new[len(old) :]
    elif isinstance(old, dict):
        _grow_entries(living, old, new, name, seen)
    elif hasattr(old, "__dict__") and type(living) is type(old):
        _grow_entries(vars(living), vars(old), vars(new), name, seen)
    return living


def _grow_entries(living: Any, old: Any, new: Any, name: str, seen: set[int]) -> None:
    for key, value in new.items():
        if key in living and key in old:
            living[key] = grown(living[key], old[key], value, f"{name}.{key}", seen)
        elif key not in old:
            living.setdefault(key, value)


def _in_corner(living: np.ndarray, new: np.ndarray) -> np.ndarray:
    if not new.flags.writeable:  # so nothing was learnt in it
        return new
    new[tuple(map(slice, living.shape))] = living
    return new
