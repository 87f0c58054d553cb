"""From what an agent says that it sees, to what a brain takes: a row number, or a vector."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import is_dataclass
from enum import Enum
from functools import lru_cache
from math import isnan
from typing import Any

import numpy as np
from mesa import Agent
from mesa.discrete_space import Cell

from forager_abm.core.state import PLAIN

MAX_STATES = 10_000_000
MAX_FEATURES = 100_000
MAX_LENGTH = 1e50  # of a vector. A network's gradients would overflow not far beyond it
ONE_OFF_STATES_ALLOWED = 2_000
CURE = "Round them into a few whole numbers, or use a network, such as ppo or dqn"
STAND_IN = "stands for"

type Nesting = tuple[Any, ...]
"""("dict", *keys with nestings), ("tuple", *nestings) or ("array", *shape). Text has shape -1."""


class StateRows:
    """Gives each state a row of the table, in the order in which they are first seen."""

    def __init__(self) -> None:
        self.rows: dict[Hashable, int] = {}
        self.lookups = 0
        self.one_offs = 0  # states that may never come back, since they hold floats or objects
        self.has_stand_ins = False  # from a file, for enums and dataclasses
        self.mesa_names: set[Hashable] = set()  # of the states that hold cells or agents

    def row(self, observation: Any, add: bool) -> int:
        """Unless it is added, a new state borrows the first row that is free."""
        self.lookups += add
        try:
            row = self.rows.get(observation)
        except TypeError:
            row = self.rows.get(observation := hashable(observation))
        return self._new_row(observation, add) if row is None else row

    def copy(self) -> StateRows:
        twin = StateRows()
        vars(twin).update(vars(self), rows=dict(self.rows), mesa_names=set(self.mesa_names))
        return twin

    def _new_row(self, state: Hashable, add: bool) -> int:
        if self.has_stand_ins and (row := self.rows.pop(plain_key(state), None)) is not None:
            self.rows[state] = row
            return row
        parts = list(_parts_of(state))
        if any(is_float(part) and isnan(part) for part in parts):
            raise ValueError(f"the observation holds NaN: {state!r:.80}")
        if any(isinstance(part, Cell | Agent) for part in parts):
            self._refuse_another_models(state, tuple(map(_mesa_name, parts)), add)
        if not add:
            return len(self.rows)
        self.one_offs += any(map(_may_not_come_back, parts))
        if self.one_offs >= ONE_OFF_STATES_ALLOWED and self.one_offs > 0.99 * self.lookups:
            has_floats = any(map(is_float, parts))
            raise ValueError(
                f"a table learns from states that come back, but these hold "
                f"{'floats' if has_floats else 'objects'} that hardly ever do, such as "
                f"{state!r:.80}. {CURE if has_floats else 'Use a tuple or a frozen dataclass'}"
            )
        if len(self.rows) >= MAX_STATES:
            raise ValueError(f"the table is past the limit of {MAX_STATES:,} states: use a network")
        return self.rows.setdefault(state, len(self.rows))

    def _refuse_another_models(self, state: Hashable, name: Hashable, add: bool) -> None:
        """Each model has its own cells and agents, so what was learnt of them would not be used."""
        if name in self.mesa_names:
            raise ValueError(
                f"the state {state!r:.80} holds a cell or an agent, and a table cannot tell that "
                "it is the one of another model or grid. Use cell.coordinate, or agent.unique_id"
            )
        if add:
            self.mesa_names.add(name)


def own_row(observation: Any, states: int) -> int:
    """In a table of a fixed size, an observation is the number of its row."""
    if not isinstance(observation, int | np.integer) or not 0 <= observation < states:
        raise ValueError(
            f"with states={states}, an observation is a whole number from 0 to {states - 1}, "
            f"not {observation!r:.80}"
        )
    return int(observation)


def plain_key(key: Any) -> Hashable:
    """A state or an agent's key as it is saved. An enum or a dataclass gets a stand-in."""
    if isinstance(key, np.generic):
        return key.item()  # type: ignore[no-any-return]
    if type(key) in PLAIN:
        return key  # type: ignore[no-any-return]
    if isinstance(key, tuple | frozenset):
        return (tuple if isinstance(key, tuple) else frozenset)(map(plain_key, key))
    if isinstance(key, Enum):
        return key.value if isinstance(key, int | str) else (STAND_IN, str(key))
    if is_dataclass(key):
        fields = (getattr(key, name) for name in key.__dataclass_fields__)
        return STAND_IN, type(key).__name__, *map(plain_key, fields)
    return key  # type: ignore[no-any-return]


def hashable(observation: Any) -> Hashable:
    """A list or an array of whole numbers is as good as a tuple, and a dict as its sorted items."""
    if isinstance(observation, Mapping):
        keys = sorted(observation, key=repr)
        return tuple((key, hashable(observation[key])) for key in keys)
    if isinstance(observation, np.ndarray | np.generic):
        return hashable(observation.tolist())
    if isinstance(observation, list | tuple):
        if isinstance(observation, list) and any(map(is_float, observation)):
            raise ValueError(f"a table cannot take a vector of floats: {observation!r:.80}. {CURE}")
        return tuple(map(hashable, observation))
    if not isinstance(observation, Hashable):
        raise ValueError(
            f"a table needs an observation that is hashable, such as a tuple, "
            f"not a {type(observation).__name__}"
        )
    return observation


def is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating)


def _parts_of(state: Any) -> Iterator[Any]:
    if isinstance(state, tuple | frozenset):
        for part in state:
            yield from _parts_of(part)
    elif is_dataclass(state) and not _equals_only_itself(state):
        fields = (field for field in state.__dataclass_fields__.values() if field.compare)
        yield from _parts_of(tuple(getattr(state, field.name) for field in fields))
    else:
        yield state


def _equals_only_itself(part: Any) -> bool:
    return type(part).__hash__ is object.__hash__


def _may_not_come_back(part: Any) -> bool:
    lasts = part is None or isinstance(part, Cell | Agent)
    return is_float(part) or (_equals_only_itself(part) and not lasts)


def _mesa_name(part: Any) -> Hashable:
    if isinstance(part, Cell):
        return Cell, repr(part.coordinate)
    return (Agent, part.unique_id) if isinstance(part, Agent) else part


def features_of(observation: Any, nesting: Nesting | None, size: int = 0) -> np.ndarray:
    """A flat copy, checked. `nesting` and `size` are those of the first observation."""
    if nesting:
        observation = _flattened(observation, nesting)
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
    if not features.dot(features) < MAX_LENGTH**2:  # one quick test for NaN and for size
        index = np.abs(features).argmax()
        what = "NaN" if np.isnan(features[index]) else features[index]
        raise ValueError(
            f"the observation holds {what}, at index {index}. A network would overflow on it"
        )
    return features


def nesting_of(observation: Any) -> Nesting | None:
    """How a dict, or a list of unlike arrays, is laid out. Anything else has no nesting."""
    nesting = _nesting(observation)
    return None if nesting[0] == "array" else nesting


def _nesting(part: Any) -> Nesting:
    if isinstance(part, Mapping):
        if not part or not all(isinstance(key, str) for key in part):
            raise ValueError(f"a dict in an observation needs text for keys, not {part!r:.80}")
        return "dict", *((str(key), _nesting(part[key])) for key in sorted(part))
    try:
        return "array", *np.asarray(part, np.float64).shape
    except ValueError, TypeError:
        return ("tuple", *map(_nesting, part)) if isinstance(part, list | tuple) else ("array", -1)


def _flattened(observation: Any, nesting: Nesting) -> np.ndarray:
    """The vector that Gymnasium makes of it, in which a dict's parts are in order of their keys."""
    from gymnasium.spaces import flatten

    space = _space_of(nesting)
    if (found := _nesting(observation)) != nesting:
        raise ValueError(
            f"the observation changed shape: it is {_in_words(found):.200}, "
            f"but the first was {_in_words(nesting):.200}"
        )
    return np.asarray(flatten(space, observation))


@lru_cache(maxsize=64)
def _space_of(nesting: Nesting) -> Any:
    from gymnasium import spaces

    match nesting:
        case "dict", *parts:
            return spaces.Dict({key: _space_of(part) for key, part in parts})
        case "tuple", *parts:
            return spaces.Tuple(map(_space_of, parts))
        case "array", -1:
            raise ValueError("a network needs a vector, and each part of it must hold only numbers")
    return spaces.Box(-np.inf, np.inf, nesting[1:], np.float64)


def _in_words(nesting: Nesting) -> str:
    match nesting:
        case "dict", *parts:
            return "{" + ", ".join(f"{key}: {_in_words(part)}" for key, part in parts) + "}"
        case "tuple", *parts:
            return f"[{', '.join(map(_in_words, parts))}]"
        case "array", -1:
            return "no number"
    return "×".join(map(str, nesting[1:])) or "a number"
