"""All that an object holds, as JSON and arrays, and back into one like it. Nothing is pickled."""

import ast
import random
import sys
from collections import deque
from collections.abc import Hashable
from dataclasses import is_dataclass
from enum import Enum
from functools import lru_cache
from inspect import isroutine
from types import ModuleType
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation, Settings, Transition

COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
RECORDS: dict[str, Any] = {"Observation": Observation, "Transition": Transition}
PLAIN = (type(None), bool, int, float, str, bytes)
STAND_IN = "stands for"


def storable(key: Any) -> Hashable:
    """A state or an agent's key in plain terms. An enum or a dataclass gets a stand-in."""
    if isinstance(key, np.generic):
        return key.item()  # type: ignore[no-any-return]
    if type(key) in PLAIN:
        return key  # type: ignore[no-any-return]
    if isinstance(key, tuple | frozenset):
        return (tuple if isinstance(key, tuple) else frozenset)(map(storable, key))
    if isinstance(key, Enum):
        return key.value if isinstance(key, int | str) else (STAND_IN, str(key))
    if is_dataclass(key):
        fields = (getattr(key, name) for name in key.__dataclass_fields__)
        return STAND_IN, type(key).__name__, *map(storable, fields)
    return key  # type: ignore[no-any-return]


class Store:
    """`put` gives JSON, and sets the arrays aside. `take` undoes it."""

    def __init__(self, arrays: dict[str, np.ndarray] | None = None) -> None:
        self.arrays = arrays or {}
        self.seen: set[int] = set()

    def put(self, value: Any, name: str) -> Any:
        kind = type(value).__name__
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            key = str(len(self.arrays))
            self.arrays[key] = np.frombuffer(value.tobytes(), np.uint8)
            return ["array", key, repr(np.lib.format.dtype_to_descr(value.dtype)), value.shape]
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        if kind in COLLECTIONS or type(value) in RECORDS.values():
            return [kind, [self.put(item, name) for item in value]]
        if isinstance(value, dict):
            return ["dict", [[self.put(part, name) for part in item] for item in value.items()]]
        if isinstance(value, np.random.Generator):
            return ["generator", self.put(value.bit_generator.state, name)]
        if isinstance(value, random.Random):
            return ["random", self.put(value.getstate(), name)]
        if isroutine(value) or isinstance(value, BrainSetup | Settings | type | ModuleType | range):
            return ["as made"]
        if hasattr(value, "detach"):
            return ["tensor", self.put(value.detach().cpu().numpy(), name)]
        if _is_torchs(value):
            return ["state_dict", self.put(value.state_dict(), name)]
        if id(value) in self.seen:
            return ["as made"]
        if not hasattr(value, "__dict__") or isinstance(value, tuple):
            raise ValueError(
                f"cannot save {name}, which holds a {kind}: use plain values or arrays"
            )
        self.seen.add(id(value))
        return ["object", {key: self.put(one, f"{name}.{key}") for key, one in vars(value).items()}]

    def take(self, saved: Any, made: Any = None, name: str = "") -> Any:
        """`made` is what a new object holds in this place. Where it can be, it is filled in."""
        match saved:
            case ["array", key, description, shape]:
                array = np.frombuffer(self.arrays[key], _dtype(description))
                return _filled(made, array.reshape(shape))
            case ["bytes", digits]:
                return bytes.fromhex(digits)
            case ["dict", items]:
                made, before = (made, dict(made)) if isinstance(made, dict) else ({}, {})
                made.clear()
                for key, value in items:
                    key = self.take(key)
                    made[key] = self.take(value, before.get(key), name)
            case ["generator", state]:
                made = made or np.random.default_rng()
                made.bit_generator.state = self.take(state)
            case ["random", state]:
                made = made or random.Random()
                made.setstate(self.take(state))
            case ["tensor", array]:
                torch = sys.modules.get("torch")  # a brain that uses it has imported it by now
                tensor = torch and torch.as_tensor(self.take(array))
                if made is None:
                    return tensor
                made.data = tensor
            case ["state_dict" | "object", _] if made is None:
                raise ValueError(
                    f"cannot save {name}: use plain values, arrays, and objects made in __init__"
                )
            case ["state_dict", state]:
                made.load_state_dict(self.take(state))
            case ["object", attributes]:
                for key, value in attributes.items():
                    vars(made)[key] = self.take(value, vars(made).get(key), f"{name}.{key}")
            case ["as made"]:
                pass
            case [kind, items]:
                return self._take_collection(kind, items, made, name)
            case _:
                return saved
        return made

    def _take_collection(self, kind: str, items: list[Any], made: Any, name: str) -> Any:
        before = iter(made if isinstance(made, list | tuple) else ())
        items = [self.take(item, next(before, None), name) for item in items]
        if kind in RECORDS:
            return RECORDS[kind](*items)
        if kind == "deque":
            return deque(items, getattr(made, "maxlen", None))
        return COLLECTIONS[kind](items)


def reseed_generators(value: Any, source: np.random.Generator, seen: set[int]) -> None:
    """Seed each generator that `value` holds, at any depth, with a draw from `source`."""
    if type(value) in PLAIN or id(value) in seen or isinstance(value, type | ModuleType | Settings):
        return
    seen.add(id(value))
    if isinstance(value, np.random.Generator):
        value.bit_generator.state = type(value.bit_generator)(source.integers(2**32)).state
    elif isinstance(value, random.Random | np.random.RandomState):
        value.seed(int(source.integers(2**32)))
    elif isinstance(value, list | tuple | deque):
        for item in value:
            reseed_generators(item, source, seen)
    else:
        for item in (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values():
            reseed_generators(item, source, seen)


@lru_cache(maxsize=64)
def _dtype(description: str) -> np.dtype:
    return np.lib.format.descr_to_dtype(ast.literal_eval(description))


def _is_torchs(value: Any) -> bool:
    """A network or an optimiser, which knows best what it holds."""
    bases = type(value).__mro__
    return hasattr(value, "state_dict") and any(b.__module__.startswith("torch.") for b in bases)


def _filled(made: Any, array: np.ndarray) -> Any:
    """In place if it fits, so that views of the array stay views of it."""
    if not array.shape:
        return array[()]
    if not isinstance(made, np.ndarray) or (made.shape, made.dtype) != (array.shape, array.dtype):
        return array.copy()
    if made.flags.writeable:
        made[...] = array
    return made
