"""Deep copies of a user's data, in which what was shared stays shared."""

import copyreg
import io
import itertools
import pickle
import random
import sys
import threading
from ast import literal_eval
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache, partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from forager_abm.core.contract import is_built_in
from forager_abm.usercode.origins import is_users_module

CODE = (type, FunctionType, ModuleType)
_UNCHANGING = {type(None), bool, int, float, complex, str, bytes, range, object}
_LOCKS = type(threading.Lock()), type(threading.RLock())


def is_unchanging(value: Any) -> bool:
    """Whether this is a plain value that nothing can alter, such as a tuple of numbers."""
    kind = type(value)
    return kind in _UNCHANGING or (kind in (tuple, frozenset) and all(map(is_unchanging, value)))


def copy_of(value: Any) -> Any:
    snapshot = Snapshot()
    snapshot.add(value)
    return snapshot.copies()[0]


class Snapshot(pickle.Pickler):
    """Some values as they were when added, of which any number of copies can be made.

    Unlike with `deepcopy`, a view of an array stays a view. All copies share the code, the locks
    and the files that are open for writing, and also whatever cannot be copied.
    """

    def __init__(self, shared: Iterable[Any] = ()) -> None:
        super().__init__(file := io.BytesIO(), protocol=4)
        self._file, self._count, self._name = file, 0, ""
        self.shared = {id(one): one for one in shared}
        self.met: list[Any] = []  # the shared things that the values lead to
        self.uncopyable: list[tuple[str, Any]] = []  # each with the name of the value that holds it
        self._generators: list[tuple[str, Any]] = []

    def add(self, value: Any, name: str = "") -> None:
        self._name, self._count = name, self._count + 1
        self.dump(value)
        self.dump(self._generators)  # in a copy, these are the copied generators
        self._generators = []

    def copies(self, seed_for: Callable[[str], Any] | None = None) -> list[Any]:
        """A copy of each value. `seed_for(name)` gives each generator in it a new seed."""
        reader = _Reader(io.BytesIO(self._file.getvalue()))
        reader.shared, values = self.shared, []
        for _ in range(self._count):
            values.append(reader.load())
            for name, generator in reader.load():
                if seed_for:
                    _reseed(generator, seed_for(name))
        return values

    def reducer_override(self, thing: Any) -> Any:
        """Pickle asks this about everything but plain values and containers."""
        if thing is _shared:
            return NotImplemented
        if id(thing) not in self.shared and not _is_shared(thing):
            if is_generator(thing):
                self._generators.append((self._name, thing))
            try:
                recipe = recipe_for(thing)
            except Exception:
                self.uncopyable.append((self._name, thing))
            else:
                if not isinstance(recipe, str):  # the name of a global, such as a NumPy function
                    return recipe
        self.shared[id(thing)] = thing
        self.met.append(thing)
        return _shared, (id(thing),)


def _shared(key: int) -> Any:
    """Stands for `_Reader.shared[key]` in a snapshot."""


class _Reader(pickle.Unpickler):
    shared: dict[int, Any]

    def find_class(self, module: str, name: str) -> Any:
        return self.shared.__getitem__  # `_shared` is the only global that a snapshot names


def _is_shared(thing: Any) -> bool:
    kind = type(thing)
    if issubclass(kind, (*CODE, Enum, *_LOCKS)) or kind is object:
        return True
    if issubclass(kind, io.IOBase) and not issubclass(kind, io.StringIO | io.BytesIO):
        return thing.closed or not thing.readable()  # type: ignore[no-any-return]
    if issubclass(kind, np.ndarray):
        return not (thing.flags.writeable or isinstance(thing.base, np.ndarray))
    if is_users_module(kind.__module__):
        return False
    is_descriptor = hasattr(kind, "__get__") and kind not in (MethodType, partial)  # a property
    return is_descriptor or kind.__name__ == "lazy_import" or bool(library_global(thing))


def library_global(thing: Any) -> str | None:
    """The "module:name" of a library's own instance, such as the generator behind `np.random`."""
    module = type(thing).__module__
    return None if is_users_module(module) else _globals_of(module).get(id(thing), (None,))[0]


@cache
def _globals_of(module: str) -> dict[int, tuple[Any, Any]]:
    members = getattr(sys.modules.get(module), "__dict__", {})
    return {id(one): (f"{module}:{name}", one) for name, one in members.items()}


def recipe_for(thing: Any) -> Any:
    """How pickle is to make a copy."""
    kind = type(thing)
    if kind is itertools.count:
        # It can no longer be pickled, but it prints as count(5, 2).
        return itertools.count, literal_eval(repr(thing).removeprefix("count")[:-1] + ",)")
    base: Any = thing.base if kind is np.ndarray else None
    if type(base) is np.ndarray and base.flags.forc and not base.dtype.hasobject:
        offset = thing.ctypes.data - base.ctypes.data
        return _view, (thing.flags.writeable, thing.shape, thing.dtype, base, offset, thing.strides)
    if reducer := copyreg.dispatch_table.get(kind):
        return reducer(thing)
    return thing.__reduce_ex__(4)


def _view(writeable: bool, *layout: Any) -> np.ndarray:
    view = np.ndarray(*layout)
    view.flags.writeable = writeable
    return view


def is_generator(thing: Any) -> bool:
    """NumPy's `Generator` and `RandomState` each hold a `BitGenerator`."""
    kind = type(thing)
    return (
        issubclass(kind, np.random.BitGenerator | random.Random)
        or kind is getattr(sys.modules.get("torch"), "Generator", None)
        or any(is_built_in(base) and "reseed" in vars(base) for base in kind.__mro__)  # a Learner
    )


def _reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.BitGenerator):
        generator.__init__(seed)  # type: ignore[misc]
    elif isinstance(generator, random.Random):
        generator.seed(seed)
    elif hasattr(generator, "manual_seed"):
        generator.manual_seed(seed)
    else:
        generator.reseed(seed)
