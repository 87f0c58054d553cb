"""Saves all that an object holds as JSON and arrays, and puts it back into a new one of its class.

Nothing is pickled, so loading runs no code. Functions and classes cannot be stored: they come from
the new object, whose `__init__` has made them again.
"""

import ast
import hashlib
import json
import random
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from inspect import isroutine
from types import ModuleType
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation, Settings, Transition, WorldSetup

VERSION = 2  # version 1 did not record what is shared, nor the kind of a dictionary
PLAIN = (type(None), bool, int, float, str, bytes)
FROM_INIT = (BrainSetup, WorldSetup, Settings, type, ModuleType)  # never stored
COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
RECORDS: dict[str, Any] = {"Observation": Observation, "Transition": Transition}
DICTS: dict[str, Any] = {kind.__name__: kind for kind in (dict, defaultdict, Counter, OrderedDict)}
FACTORIES = {kind.__name__: kind for kind in (bool, int, float, str)} | COLLECTIONS | DICTS
CAN_BE_SHARED = ("array", "view", "dict", "list", "set", "deque", "generator", "random", "object")
ADVICE = "use plain values, arrays, and objects and functions that __init__ makes"


class StateStore:
    """`put` gives a value as JSON, and keeps its arrays in `arrays`. `take` undoes that.

    The JSON is a plain value, or a list that begins with a tag. A part that is reached twice is
    stored once, and after that as its number in the order of storing.
    """

    def __init__(self, arrays: dict[str, np.ndarray] | None = None, version: int = VERSION) -> None:
        self.arrays, self.version = arrays or {}, version
        self._keys: dict[bytes, str] = {}

    def put(self, value: Any, name: str) -> Any:
        """`name` is what an error calls the value."""
        self._numbered: dict[int, tuple[int, Any]] = {}  # holding a part keeps its id unique
        return self._put(value, name)

    def take(self, saved: Any, fresh: Any = None, name: str = "") -> Any:
        """`fresh` is what a new object holds in this place. Where it can be, it is filled in."""
        self._taken: list[Any] = []
        self._filled: dict[int, Any] = {}
        return self._take(saved, fresh, name)

    def check_copy(self, original: Any, loaded: Any, name: str) -> None:
        """Raise unless what was loaded holds just what the original does."""
        for place in _differences(self.put(original, name), self.put(loaded, name), name):
            raise ValueError(f"cannot save {place}, which would not load as it is now: {ADVICE}")

    def _put(self, value: Any, name: str) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._numbered:
            return ["same as", self._numbered[id(value)][0]]
        tag = self._tag_of(value, name)
        if tag in CAN_BE_SHARED:
            is_constant = isinstance(value, np.generic | Enum)
            held = object() if is_constant else value
            self._numbered[id(held)] = len(self._numbered), held
        return [tag, *self._contents(tag, value, name)]

    def _tag_of(self, value: Any, name: str) -> str:
        kind = type(value)
        if kind is np.ndarray and id(value.base) in self._numbered and _is_block(value.base):
            return "view"
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            return "array"
        if kind in (bytes, range, *COLLECTIONS.values(), *RECORDS.values()):
            return kind.__name__
        if isinstance(value, dict):
            return "dict"
        if isinstance(value, np.random.Generator):
            return "generator"
        if isinstance(value, random.Random):
            return "random"
        if isroutine(value) or isinstance(value, FROM_INIT):
            return "as made"
        if any(base.__module__.partition(".")[0] == "torch" for base in kind.__mro__):
            if hasattr(value, "detach"):
                return "tensor"
            if hasattr(value, "state_dict"):  # a network or an optimizer
                return "state_dict"
        if hasattr(value, "__dict__") and not isinstance(
            value, (np.ndarray, *COLLECTIONS.values())
        ):
            return "object"
        raise ValueError(f"cannot save {name}, which holds a {kind.__name__}: {ADVICE}")

    def _contents(self, tag: str, value: Any, name: str) -> list[Any]:
        """The names of types and functions are here so that `check_copy` sees a change of them."""
        match tag:
            case "array":
                return [self._key_of(value.tobytes()), _describe(value.dtype), value.shape]
            case "view":
                base = self._numbered[id(value.base)][0]
                offset = value.ctypes.data - value.base.ctypes.data
                return [base, _describe(value.dtype), value.shape, offset, value.strides]
            case "bytes":
                return [value.hex()]
            case "range":
                return [value.start, value.stop, value.step]
            case "dict":
                items = [[self._put(part, name) for part in item] for item in value.items()]
                return [items, type(value).__name__, _name_of(getattr(value, "default_factory", 0))]
            case "generator":
                return [self._put(value.bit_generator.state, name)]
            case "random":
                return [self._put(value.getstate(), name)]
            case "as made":
                return [_name_of(value)]
            case "tensor":
                return [self._put(value.detach().cpu().numpy(), name)]
            case "state_dict":
                return [self._put(value.state_dict(), name)]
            case "object":
                own = {"_name_": value.name} if isinstance(value, Enum) else vars(value)
                parts = {key: self._put(part, f"{name}.{key}") for key, part in own.items()}
                return [parts, type(value).__name__]
            case "deque":
                return [[self._put(item, name) for item in value], value.maxlen]
            case "set" | "frozenset":
                return [[self._put(item, name) for item in sorted(value, key=repr)]]
            case _:
                return [[self._put(item, name) for item in value]]

    def _key_of(self, data: bytes) -> str:
        """Arrays that are equal, such as the same map in many worlds, take room once."""
        key = self._keys.setdefault(hashlib.sha256(data).digest(), f"state.{len(self._keys)}")
        self.arrays.setdefault(key, np.frombuffer(data, np.uint8))
        return key

    def _take(self, saved: Any, fresh: Any, name: str) -> Any:
        if not isinstance(saved, list):
            return saved
        if saved[0] not in CAN_BE_SHARED:
            return self._rebuild(saved, fresh, name)
        if self.version > 1 and id(fresh) in self._filled and not isinstance(fresh, Enum):
            fresh = None  # __init__ made one thing for two places, and they have since parted
        self._filled[id(fresh)], number = fresh, len(self._taken)
        self._taken.append(fresh)  # for a part that refers back to its owner
        self._taken[number] = self._rebuild(saved, fresh, name)
        return self._taken[number]

    def _rebuild(self, saved: list[Any], fresh: Any, name: str) -> Any:
        match saved:
            case ["same as", number]:
                return self._taken[number]
            case ["array", key, dtype, shape]:
                return _filled(fresh, np.frombuffer(self.arrays[key], _dtype(dtype)).reshape(shape))
            case ["view", base, dtype, shape, offset, strides]:
                return np.ndarray(shape, _dtype(dtype), self._taken[base], offset, strides)
            case ["bytes", digits]:
                return bytes.fromhex(digits)
            case ["range", *bounds]:
                return range(*bounds)
            case ["dict", items, *kind]:
                return self._take_dict(items, _dict_like(fresh, *kind), name)
            case ["generator", state]:
                fresh = fresh if isinstance(fresh, np.random.Generator) else np.random.default_rng()
                fresh.bit_generator.state = self._take(state, None, name)
            case ["random", state]:
                fresh = fresh if isinstance(fresh, random.Random) else random.Random()
                fresh.setstate(self._take(state, None, name))
            case ["tensor", array]:
                torch = sys.modules.get("torch")  # an object that uses it has imported it by now
                tensor = torch and torch.as_tensor(self._take(array, None, name))
                if fresh is None:
                    return tensor
                fresh.data = tensor
            case ["state_dict" | "object", *_] if not hasattr(fresh, "__dict__"):
                raise ValueError(f"cannot save {name}: {ADVICE}")
            case ["state_dict", state]:
                fresh.load_state_dict(self._take(state, None, name))
            case ["object", {"_name_": member}, *_] if isinstance(fresh, Enum):
                return type(fresh)[member]
            case ["object", parts, *_]:
                for key, part in parts.items():
                    vars(fresh)[key] = self._take(part, vars(fresh).get(key), f"{name}.{key}")
            case ["as made", *_]:
                pass
            case [kind, items, *limit]:
                before = iter(fresh if isinstance(fresh, list | tuple) else ())
                items = [self._take(item, next(before, None), name) for item in items]
                if kind == "deque":
                    return deque(items, limit[0] if limit else getattr(fresh, "maxlen", None))
                return RECORDS[kind](*items) if kind in RECORDS else COLLECTIONS[kind](items)
        return fresh

    def _take_dict(self, items: list[Any], into: Any, name: str) -> Any:
        self._taken[-1], before = into, dict(into)
        factory = getattr(into, "default_factory", None)
        into.clear()
        for saved_key, saved in items:
            key = self._take(saved_key, None, name)
            needs_code = isinstance(saved, list) and saved[0] in ("dict", "deque", "object")
            if factory and needs_code and key not in before:
                before[key] = factory()
            into[key] = self._take(saved, before.get(key), name)
        return into


def reseed_generators(value: Any, source: np.random.Generator, seen: set[int]) -> None:
    """Seed each generator that `value` holds, at any depth, with a draw from `source`."""
    if type(value) in PLAIN or id(value) in seen or isinstance(value, FROM_INIT):
        return
    seen.add(id(value))
    if isinstance(value, np.random.Generator):
        kind: Any = type(value.bit_generator)
        value.bit_generator.state = kind(source.integers(2**32)).state
    elif isinstance(value, random.Random | np.random.RandomState):
        value.seed(int(source.integers(2**32)))
    elif isinstance(value, list | tuple | deque):
        for item in value:
            reseed_generators(item, source, seen)
    else:
        for item in (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values():
            reseed_generators(item, source, seen)


def _differences(one: Any, other: Any, name: str) -> Iterator[str]:
    match one, other:
        case ["object", ours, kind], ["object", theirs, other_kind] if kind == other_kind:
            for key in ours | theirs:
                yield from _differences(ours.get(key, []), theirs.get(key, []), f"{name}.{key}")
        case _ if json.dumps(one) != json.dumps(other):  # as text, NaN equals NaN
            yield name


def _dict_like(fresh: Any, kind: str | None = None, factory: str | None = None) -> Any:
    """The dictionary to fill: the one that `__init__` made, if it is of the kind that was saved."""
    if isinstance(fresh, dict) and kind in (None, type(fresh).__name__):
        return fresh
    if kind == "defaultdict":
        return defaultdict(FACTORIES.get(factory or ""))
    return DICTS.get(kind or "", dict)()


def _name_of(code: Any) -> str | None:
    return getattr(code, "__qualname__", None)


def _is_block(base: Any) -> bool:
    return isinstance(base, np.ndarray) and base.flags.c_contiguous and base.ndim > 0


@lru_cache(maxsize=64)
def _describe(dtype: np.dtype) -> str:
    return repr(np.lib.format.dtype_to_descr(dtype))


@lru_cache(maxsize=64)
def _dtype(description: str) -> np.dtype:
    return np.lib.format.descr_to_dtype(ast.literal_eval(description))


def _filled(fresh: Any, array: np.ndarray) -> Any:
    """In place if it fits, so that views of the array stay views of it."""
    if not array.shape:
        return array[()]
    if not isinstance(fresh, np.ndarray) or (fresh.shape, fresh.dtype) != (
        array.shape,
        array.dtype,
    ):
        return array.copy()
    if not fresh.flags.writeable:
        return fresh if fresh.tobytes() == array.tobytes() else array
    fresh[...] = array
    return fresh
