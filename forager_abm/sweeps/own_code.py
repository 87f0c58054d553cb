"""The code of a user's that a sweep's classes lead to, with the data that this code can change."""

import copy
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

type Slot = tuple[Any, str]  # an object, and the name of an attribute of it

PLAIN = (str, int, float, type(None))
NOT_USERS = {"forager_abm", "mesa", *sys.stdlib_module_names}


class OwnCode:
    """Follows classes and functions to all that they name, and stops at installed packages."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self.code: list[Any] = []  # classes, functions and modules
        self.slots: list[Slot] = []
        waiting, seen = list(roots), dict[int, Any]()
        while waiting:
            thing = waiting.pop()
            if not isinstance(thing, PLAIN) and id(thing) not in seen:
                seen[id(thing)] = thing
                waiting += self._beyond(thing)

    def _beyond(self, thing: Any) -> list[Any]:
        if isinstance(thing, list | tuple | dict):
            return list(thing.values() if isinstance(thing, dict) else thing)
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if isinstance(thing, staticmethod | classmethod):
            return [thing.__func__]
        if not isinstance(thing, type | FunctionType | ModuleType):
            return [type(thing)]
        if not is_users(_module_name(thing)):
            return []
        self.code.append(thing)
        slots = [slot for slot in _slots(thing) if hasattr(*slot)]
        self.slots += [slot for slot in slots if _is_data(getattr(*slot))]
        members = vars(thing).values() if isinstance(thing, type) else ()
        methods = filter(lambda member: hasattr(type(member), "__get__"), members)
        return [*getattr(thing, "__bases__", ()), *methods, *(getattr(*slot) for slot in slots)]

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """Inside, the code works on copies of its data, so that no run can affect the next."""
        classes = {cls: set(vars(cls)) for cls in self.code if isinstance(cls, type)}
        originals, copies = [getattr(*slot) for slot in self.slots], dict[int, Any]()
        try:
            for slot, value in zip(self.slots, originals, strict=True):
                with suppress(TypeError, copy.Error):  # an open file or a lock, which runs share
                    _put(slot, copy.deepcopy(value, copies))
            yield
        finally:
            for slot, value in zip(self.slots, originals, strict=True):
                _put(slot, value)
            for cls, names in classes.items():
                for name in vars(cls).keys() - names:  # the run made it
                    delattr(cls, name)

    def pack(self, thing: Any) -> bytes:
        """Pickle something with this code inside it, since a worker may be unable to import it."""
        names = set(map(_module_name, self.code)) - cloudpickle.list_registry_pickle_by_value()
        modules = list(filter(None, map(sys.modules.get, names)))
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(thing)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def is_users(module_name: str) -> bool:
    if module_name == "__main__":  # a script or notebook, though a worker has another by that name
        return True
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    return module_name.partition(".")[0] not in NOT_USERS and "-packages" not in file


def _module_name(thing: Any) -> str:
    return thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""


class _Namespace:
    """A function's globals as attributes. After pickling, they belong to no module."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.__dict__ = names


def _slots(thing: Any) -> Iterator[Slot]:
    owner, names = thing, list(vars(thing))
    if isinstance(thing, FunctionType):
        owner, names = _Namespace(thing.__globals__), list(dict.fromkeys(_names_in(thing.__code__)))
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # not assigned yet
                _ = cell.cell_contents
                yield cell, "cell_contents"
    for name in names:
        is_pythons = name.startswith("_") and name.endswith(("_", "_abc_impl"))
        if name in vars(owner) and not is_pythons:
            yield owner, name


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _is_data(value: Any) -> bool:
    is_code = hasattr(type(value), "__get__") or isinstance(value, ModuleType)
    return not is_code and (not callable(value) or hasattr(type(value), "state_dict"))


def _put(slot: Slot, value: Any) -> None:
    if getattr(*slot, None) is not value:
        setattr(*slot, value)
