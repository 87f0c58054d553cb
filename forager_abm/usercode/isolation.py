"""Makes each run of a user's code start afresh, and repeat with its seed.

Two things outlive an instance: data in a class's body or in its file, and the global generators of
`random`, NumPy and torch. A run has its own of both, which are put in place while its code runs.
"""

import copy
import random
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from forager_abm.core.offers import is_built_in
from forager_abm.jit.decorators import is_declaration
from forager_abm.usercode.leaks import leaks_of
from forager_abm.usercode.loading import USER_MODULE

type Data = dict[str, Any]

IMMUTABLE = (int, float, str, tuple, type(None))
_one_at_a_time = threading.RLock()


class Shelf:
    """The data of one class or module: as its author wrote it, and as the last run left it."""

    def __init__(self) -> None:
        self.written: Data = {}
        self.left: Data = {}

    def fresh(self, owner: Any) -> Data:
        data = {}
        for name, value in _data_of(owner).items():
            if name not in self.left or self.left[name] is not value:  # new, or set by hand since
                self.written[name], data[name] = _copy(value), value
            elif name in self.written:
                data[name] = _copy(self.written[name])
        return data


_shelves: WeakKeyDictionary[Any, Shelf] = WeakKeyDictionary()


def _data_of(owner: Any) -> Data:
    def is_data(value: Any) -> bool:
        is_code = hasattr(type(value), "__get__") or isinstance(value, type | type(sys))
        return not is_code and (not callable(value) or hasattr(value, "state_dict"))

    return {
        name: value
        for name, value in vars(owner).items()
        if not name.startswith(("__", "_abc"))
        and not is_declaration(name, value)
        and is_data(value)
    }


def _copy(value: Any) -> Any:
    with suppress(TypeError, copy.Error):  # an open file or a lock, which all runs then share
        return copy.deepcopy(value)
    return value


def _install(owner: Any, data: Data) -> None:
    for name in _shelves[owner].left.keys() - data.keys() - _shelves[owner].written.keys():
        with suppress(AttributeError):  # another run made it
            delattr(owner, name)
    for name, value in data.items():
        if vars(owner).get(name, data) is not value:
            setattr(owner, name, value)
    _shelves[owner].left = data


def _owners(classes: Iterable[type]) -> list[Any]:
    bases = [base for cls in classes for base in cls.__mro__ if not is_built_in(base)]
    bases = [base for base in bases if base.__module__ not in ("builtins", "abc", "typing")]
    files = [base.__module__ for base in bases if base.__module__.startswith(USER_MODULE)]
    return list(dict.fromkeys([*bases, *filter(None, map(sys.modules.get, files))]))


def restore(classes: Iterable[type]) -> None:
    """Put these classes' data back as it was written, before they are compared or sent away."""
    with Isolation(classes, 0).entered(generators=False):
        pass


def seeded(seed: int) -> AbstractContextManager[None]:
    """Inside, the global generators begin from this seed. Outside, they are as they were."""
    isolation = Isolation((), seed)
    isolation.may_draw = isolation.is_needed = True
    return isolation.entered()


class Isolation:
    def __init__(self, classes: Iterable[type], seed: int) -> None:
        self.classes, self.seed = list(classes), seed
        self.generators: list[Any] | None = None
        self.depth = 0
        with _one_at_a_time:
            owners = _owners(self.classes)
            self.data = [_shelves.setdefault(owner, Shelf()).fresh(owner) for owner in owners]
        leaks = [leaks_of(cls) for cls in self.classes]
        self.may_draw = any(one.may_draw for one in leaks)
        self.is_needed = self.may_draw or any(
            not isinstance(value, IMMUTABLE) or any(name in one.assigned for one in leaks)
            for data in self.data
            for name, value in data.items()
        )

    def entered(self, generators: bool = True) -> AbstractContextManager[None]:
        """The run's data stays in place afterwards, to be looked at. The generators do not."""
        if self.depth or not self.is_needed:
            return nullcontext()
        return self._entered(generators and self.may_draw)

    @contextmanager
    def _entered(self, generators: bool) -> Iterator[None]:
        owners = _owners(self.classes)
        with _one_at_a_time:
            for owner, data in zip(owners, self.data, strict=True):
                self._take_in_edits(owner, data)
                _install(owner, data)
            callers = self._swap_in() if generators else None
            self.depth = 1
            try:
                yield
            finally:
                self.depth = 0
                if callers:
                    self.generators = _generator_states()
                    _set_generator_states(callers)
                self.data = list(map(_data_of, owners))
                for owner, data in zip(owners, self.data, strict=True):
                    _shelves[owner].left = data

    def _take_in_edits(self, owner: Any, data: Data) -> None:
        """What was set by hand since any run last ran holds for this run, and for later ones."""
        shelf = _shelves.setdefault(owner, Shelf())
        for name, value in _data_of(owner).items():
            is_ours = data.get(name, data) is value
            if not is_ours and shelf.left.get(name, data) is not value:
                shelf.written[name], data[name] = _copy(value), value

    def _swap_in(self) -> list[Any]:
        callers = _generator_states()
        if self.generators:
            _set_generator_states(self.generators)
        else:
            random.seed(self.seed)
            np.random.seed(self.seed % 2**32)  # noqa: NPY002
            if torch := sys.modules.get("torch"):
                torch.default_generator.manual_seed(self.seed % 2**63)
        return callers


def _generator_states() -> list[Any]:
    torch = sys.modules.get("torch")
    return [random.getstate(), np.random.get_state(), torch and torch.get_rng_state()]  # noqa: NPY002


def _set_generator_states(states: list[Any]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002
    if states[2] is not None:
        sys.modules["torch"].set_rng_state(states[2])
