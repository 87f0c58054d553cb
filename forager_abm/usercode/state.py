"""Starts a user's code afresh for each run.

Some data outlives an instance: globals, data in a class's body, default arguments, closures and a
function's attributes. Each run has its own deep copy of all that, which is put in place while its
code runs. The data as its author wrote it is never handed to a run.
"""

import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from forager_abm.jit.digest import globals_of
from forager_abm.usercode.copying import CODE, Snapshot, copy_of, is_unchanging
from forager_abm.usercode.holders import MISSING, Data, Holder, holder_of
from forager_abm.usercode.importing import imports_of
from forager_abm.usercode.origins import LOADED, is_users_module
from forager_abm.usercode.seeding import GlobalGenerators

WRAPPED = ("fget", "fset", "__func__", "func", "__wrapped__", "py_func")  # a function, inside
_HIDDEN = ("__annotate", "__builtins__", "_abc_impl")


def _with(written: Data, own: Data) -> Data:
    return written | own if own else written


class CodeState:
    """All the user's code that some values lead to, with a snapshot of its data.

    The variables of a script, a notebook or a module that the user imported belong to the user.
    They are included only `with_script`, which is for sweeps, where they are put back afterwards.
    """

    def __init__(self, values: Any, with_script: bool = False) -> None:
        self.with_script, self.snapshot = with_script, Snapshot()
        self.code: list[Any] = []  # classes, functions and modules
        self.written: dict[Holder, Data] = {}
        self.found: dict[tuple[Holder, str], Any] = {}  # each value that the code leads to
        self.caches: list[Any] = []  # functions under `functools.cache`
        self._copied: list[tuple[Holder, str]] = []
        self._scripts: dict[int, Holder] = {}
        self.snapshot.add(values, "a parameter")
        seen = set()
        for thing in self.snapshot.met:  # which grows as we go
            if id(thing) not in seen:
                seen.add(id(thing))
                self._explore(thing)

    @property
    def is_only_code(self) -> bool:
        """Whether there is no data in it that a run could alter in place."""
        return not (self._copied or self.caches)

    def copies(self, seed: int) -> tuple[Any, dict[Holder, Data]]:
        """The values, and each holder's changeable data. Generators follow from the seed."""
        counts = Counter[str]()

        def seed_for(name: str) -> int:
            counts[name] += 1
            key = zlib.crc32(name.encode()), counts[name]
            return int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1)[0])

        values, *copies = self.snapshot.copies(seed_for)
        data: dict[Holder, Data] = {holder: {} for holder in self.written}
        for (holder, name), copy in zip(self._copied, copies, strict=True):
            if copy is not self.written[holder][name]:
                data[holder][name] = copy
        for function in self.caches:
            function.cache_clear()
        return values, data

    @contextmanager
    def afresh(self, seed: int) -> Iterator[Any]:
        """One whole run, which is given its copy of the values, and leaves no trace."""
        with GlobalGenerators(seed):
            values, data = self.copies(seed)
            try:
                for holder, written in self.written.items():
                    holder.left, holder.written = holder.look(), _with(written, data[holder])
                    holder.put(holder.written)
                yield values
            finally:
                self.put_back()

    def put_back(self) -> None:
        """Make the data what its author wrote."""
        for holder, written in self.written.items():
            holder.left, holder.written = holder.look(), written
            holder.put(written)
        for function in self.caches:
            function.cache_clear()

    def _explore(self, thing: Any) -> None:
        if isinstance(thing, type):
            self._explore_class(thing)
        elif isinstance(thing, ModuleType):
            self._explore_module(thing)
        elif isinstance(thing, FunctionType) and is_users_module(thing.__globals__.get("__name__")):
            self._explore_function(thing)
        else:
            inside = [getattr(thing, name, None) for name in WRAPPED if hasattr(type(thing), name)]
            inside += [
                one for name, one in getattr(thing, "__dict__", {}).items() if name in WRAPPED
            ]
            self.snapshot.met += [type(thing), *filter(callable, inside)]
            if hasattr(type(thing), "cache_clear") and self._is_included(thing.__module__):
                self.caches.append(thing)

    def _is_included(self, module: str) -> bool:
        if self.with_script:
            return is_users_module(module)
        return module.startswith(LOADED) and module.partition(".")[0] != _script.get()

    def _explore_class(self, cls: type) -> None:
        if is_users_module(cls.__module__):
            self.code.append(cls)
            self.snapshot.met += [*cls.__bases__, type(cls)]
            if cls.__module__.startswith(LOADED):
                self.snapshot.met.append(sys.modules[cls.__module__])
            self._take(holder_of(cls), f"{cls.__name__}.")

    def _explore_module(self, module: ModuleType) -> None:
        if self._is_included(module.__name__):
            self.code.append(module)
            self._take(holder_of(module), "")
            if imports := imports_of(module):
                self._take(holder_of(imports), "")

    def _explore_function(self, function: FunctionType) -> None:
        self.code.append(function)
        holder, namespace = holder_of(function), function.__globals__
        module, prefix = sys.modules.get(namespace["__name__"]), f"{function.__name__}."
        if not self._is_included(namespace["__name__"]):
            if function.__defaults__ or function.__kwdefaults__ or vars(function):
                self._take(holder, prefix, ("<defaults>", "<kwdefaults>", *vars(function)))
            return
        self._take(holder, prefix)
        if namespace["__name__"].startswith(LOADED):
            self.snapshot.met.append(module)
            return
        if module and vars(module) is namespace:
            holder = holder_of(module)
        else:  # it came from another process, or from `exec`
            holder = self._scripts.setdefault(id(namespace), Holder(namespace))
        used = globals_of(function)  # so that the rest of a notebook's data is not copied
        self.snapshot.met += [one for one in used.values() if isinstance(one, ModuleType)]
        self._take(holder, "", used)

    def _take(self, holder: Holder, prefix: str, names: Iterable[str] | None = None) -> None:
        """Add these of a holder's values to the snapshot, or else all."""
        if holder not in self.written:
            holder.note_edits()
            self.written[holder] = holder.written
        written = self.written[holder]
        for name in written if names is None else names:
            if name not in written or (holder, name) in self.found or name.startswith(_HIDDEN):
                continue
            value = written[name]
            if name.startswith("__") and name.endswith("__") and not callable(value):
                continue
            self.found[holder, name] = value
            if issubclass(type(value), CODE):
                self.snapshot.met.append(value)
            elif not is_unchanging(value):
                self.snapshot.add(value, prefix + name.strip("<>"))
                self._copied.append((holder, name))


_script = ContextVar("script", default="")


@contextmanager
def as_the_script(cls: type) -> Iterator[None]:
    """Inside, this class's files count as a script does, for any run or `Learner` that it makes."""
    with _script.set(cls.__module__.partition(".")[0]):
        yield


# What the latest run's classes led to, if it needed no copies. The next run often has the same.
_only_code: dict[tuple[Any, ...], CodeState] = {}


def _state_of(classes: list[type]) -> CodeState:
    key = *classes, _script.get()
    if not ((state := _only_code.get(key)) and _is_unedited(state.written)):
        state = CodeState(classes)
        _only_code.clear()
        if state.is_only_code:
            _only_code[key] = state
    return state


def _is_unedited(known: dict[Holder, Data]) -> bool:
    for holder in known:
        holder.note_edits()
    return all(holder.written is written for holder, written in known.items())


class RunState:
    """One run's own data in its classes. It stays in place afterwards, to be looked at."""

    own: dict[Holder, Data]
    written: dict[Holder, Data]

    def __init__(self, classes: list[type], seed: int, state: CodeState | None = None) -> None:
        """A sweep gives the `state`, which it takes once for all of a setting's runs."""
        self.classes, state = classes, state or _state_of(classes)
        self.written = dict(state.written)  # as this run last saw it
        self.own = (
            {one: {} for one in self.written} if state.is_only_code else state.copies(seed)[1]
        )
        for thing in state.code if state.snapshot.uncopyable else ():
            if imports := imports_of(thing):  # this run uses up the file's own data
                imports.program.forget()

    def __getstate__(self) -> Any:
        return self.classes, {holder: data for holder, data in self.own.items() if data}

    def __setstate__(self, state: Any) -> None:
        self.classes, own = state
        self.written = CodeState(self.classes).written
        self.own = {holder: own.get(holder, {}) for holder in self.written}

    def put_in_place(self) -> None:
        for holder, own in self.own.items():
            holder.note_edits()
            if (written := holder.written) is not (before := self.written[holder]):
                edited = (
                    name for name in written if written[name] is not before.get(name, MISSING)
                )
                own |= {name: copy_of(written[name]) for name in edited}
                self.written[holder] = written
            holder.put(_with(written, own))

    def keep_changes(self) -> None:
        for holder, written in self.written.items():
            if (now := holder.look()) is not holder.left:
                own = (name for name in now if now[name] is not written.get(name, MISSING))
                self.own[holder], holder.left = {name: now[name] for name in own}, now
