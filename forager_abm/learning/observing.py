"""From what an agent says that it sees, to what a brain takes: a row number, or a vector."""

from collections.abc import Hashable, Iterator
from dataclasses import is_dataclass
from inspect import getmembers, isfunction
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from forager_abm.core.offers import needs_of
from forager_abm.learning.storing import storable

MAX_STATES = 10_000_000
MAX_FEATURES = 100_000
FLOAT_STATES_ON_TRIAL = 2_000
CURE = "Round them into a few whole numbers, or use a network, such as ppo or dqn"


class States:
    """Numbers each state as it is first seen."""

    def __init__(self) -> None:
        self.rows: dict[Hashable, int] = {}
        self.lookups = self.with_floats = 0
        self.has_stand_ins = False  # from a file, for enums and dataclasses

    def row(self, observation: Any, add: bool) -> int:
        """Unless it is added, a new state borrows the first row that is free."""
        self.lookups += add
        try:
            return self.rows[observation]
        except KeyError:
            return self._new_row(observation, add)
        except TypeError:
            pass
        state = _hashable(observation)
        return self.rows[state] if state in self.rows else self._new_row(state, add)

    def _new_row(self, state: Hashable, add: bool) -> int:
        if self.has_stand_ins and (row := self.rows.pop(storable(state), None)) is not None:
            self.rows[state] = row
            return row
        floats = list(_floats_in(state))
        if any(number != number for number in floats):
            raise ValueError(f"the observation holds NaN: {state!r:.80}")
        if not add:
            return len(self.rows)
        self.with_floats += bool(floats)
        if self.with_floats >= FLOAT_STATES_ON_TRIAL and self.with_floats > 0.99 * self.lookups:
            raise ValueError(
                f"a table learns from states that come back, but these hold floats that hardly "
                f"ever do, such as {state!r:.80}. {CURE}"
            )
        if len(self.rows) >= MAX_STATES:
            raise ValueError(f"the table is past the limit of {MAX_STATES:,} states: use a network")
        return self.rows.setdefault(state, len(self.rows))


def _hashable(observation: Any) -> Hashable:
    """A list or an array of whole numbers is as good as a tuple."""
    if isinstance(observation, np.ndarray | np.generic):
        return _hashable(observation.tolist())
    if isinstance(observation, list | tuple):
        if isinstance(observation, list) and any(map(_is_float, observation)):
            raise ValueError(f"a table cannot take a vector of floats: {observation!r:.80}. {CURE}")
        return tuple(map(_hashable, observation))
    if not isinstance(observation, Hashable):
        raise ValueError(
            f"a table needs an observation that is hashable, such as a tuple, "
            f"not a {type(observation).__name__}"
        )
    return observation


def _is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating)


def _floats_in(state: Any) -> Iterator[float]:
    if _is_float(state):
        yield state
    elif isinstance(state, tuple | frozenset):
        for part in state:
            if type(part) not in (int, bool, str):
                yield from _floats_in(part)
    elif is_dataclass(state):
        yield from _floats_in(tuple(getattr(state, "__dict__", {}).values()))


def takes_vectors(brain: type, first_observation: Any) -> bool:
    """As its `needs` says, or else by what its methods read, or else by what it is given."""
    methods = [one for _, one in getmembers(brain, isfunction)]
    for words in needs_of(brain), {name for one in methods for name in one.__code__.co_names}:
        if ("features" in words) != ("state" in words):
            return "features" in words
    if isinstance(first_observation, tuple):
        are_numbers = all(isinstance(one, Real) for one in first_observation)
        return are_numbers and any(map(_is_float, first_observation))
    return isinstance(first_observation, list | np.ndarray)


def features_of(observation: Any, size: int = 0) -> np.ndarray:
    """A flat copy, checked. `size` is that of the first observation, once there has been one."""
    try:
        features = np.array(observation, np.float64).ravel()
    except ValueError, TypeError:
        features = np.zeros(0)
    if not 0 < len(features) <= MAX_FEATURES or observation is None:
        raise ValueError(
            f"a network needs a vector of 1 to {MAX_FEATURES:,} numbers as its observation, "
            f"not {observation!r:.80}"
        )
    if size and len(features) != size:
        raise ValueError(
            f"the observation changed size: it has {len(features)} numbers, "
            f"but the first had {size}"
        )
    if not isfinite(features.dot(features)):  # the quickest way to ask it of them all
        index = np.abs(features).argmax()
        what = "NaN" if np.isnan(features[index]) else features[index]
        raise ValueError(f"the observation holds {what}, at index {index}")
    return features


def mask_of(allowed: Any, actions: int) -> np.ndarray:
    """For each action, whether it is in the list."""
    mask = np.zeros(actions, np.bool_)
    for action in allowed if hasattr(allowed, "__iter__") else [None]:
        if type(action) is bool or not isinstance(action, int | np.integer):
            raise ValueError(
                f"allowed lists the numbers of the open actions, as in [0, 2], not {allowed!r:.80}"
                ". For a mask, give np.flatnonzero(mask)"
            )
        if not 0 <= action < actions:
            raise ValueError(f"allowed lists {action}, but the actions are 0 to {actions - 1}")
        if mask[action]:
            raise ValueError(
                f"allowed lists {action} twice. For a mask of 0s and 1s, give np.flatnonzero(mask)"
            )
        mask[action] = True
    if not np.count_nonzero(mask):
        raise ValueError("allowed is empty: an agent with nothing to choose from should not act")
    return mask
