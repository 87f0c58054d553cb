"""Reads and replaces the data that a class, a module or a function holds."""

import sys
from contextlib import suppress
from operator import is_
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary, ref

type Data = dict[str, Any]

MISSING: Any = object()


class Holder:
    """A class, a module, a function or a script's globals: anything that holds data by name."""

    def __init__(self, owner: Any) -> None:
        self._owner = (lambda: owner) if isinstance(owner, dict) else ref(owner)
        self.written = self.left = self.read()  # by its author, and by the last run

    def __reduce__(self) -> Any:
        owner = self._owner()
        return holder_of, (owner.__name__ if isinstance(owner, ModuleType) else owner,)

    def read(self) -> Data:
        owner = self._owner()
        data = dict(owner if isinstance(owner, dict) else vars(owner))
        if isinstance(owner, FunctionType):
            data["<defaults>"], data["<kwdefaults>"] = owner.__defaults__, owner.__kwdefaults__
            for name, cell in _cells(owner).items() if owner.__closure__ else ():
                with suppress(ValueError):  # it has no value yet
                    data[name] = cell.cell_contents
        return data

    def look(self) -> Data:
        """What it holds now. That is `left` itself, if nothing has been assigned since."""
        now, left = self.read(), self.left
        is_same = len(now) == len(left) and all(map(is_, now.values(), left.values(), strict=True))
        return left if is_same else now

    def note_edits(self) -> None:
        """Whatever was assigned since the last run left was assigned by the author."""
        if (now := self.look()) is not (left := self.left):
            edits = {name: one for name, one in now.items() if left.get(name, MISSING) is not one}
            deleted = left.keys() - now.keys()
            if edits or deleted:
                kept = {name: one for name, one in self.written.items() if name not in deleted}
                self.written = kept | edits
            self.left = now

    def put(self, data: Data) -> None:
        if data is self.left:
            return
        for name in self.left.keys() - data.keys():
            if not self._is_submodule(self.left[name]):
                self._assign(name, MISSING)
        for name, value in data.items():
            if self.left.get(name, MISSING) is not value:
                self._assign(name, value)
        self.left = data

    def _is_submodule(self, value: Any) -> bool:
        """Python sets it on its package only once, at the first import."""
        return isinstance(value, ModuleType) and isinstance(self._owner(), ModuleType)

    def _assign(self, name: str, value: Any) -> None:
        owner = self._owner()
        if isinstance(owner, FunctionType) and name.startswith("<"):
            cell = _cells(owner).get(name)
            owner, name = (cell, "cell_contents") if cell else (owner, f"__{name[1:-1]}__")
        if not isinstance(owner, dict):
            delattr(owner, name) if value is MISSING else setattr(owner, name, value)
        elif value is MISSING:
            del owner[name]
        else:
            owner[name] = value


def _cells(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {f"<cell {name}>": cell for name, cell in cells}


_holders: WeakKeyDictionary[Any, Holder] = WeakKeyDictionary()


def holder_of(owner: Any) -> Holder:
    """The one `Holder` of a class, a function, or a module, which may be given by its name."""
    owner = sys.modules[owner] if isinstance(owner, str) else owner
    if holder := _holders.get(owner):
        return holder
    return _holders.setdefault(owner, Holder(owner))
