"""Calls into machine code, which is compiled at its first use and kept on disk."""

import gc
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.core import compiler, serialize, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from forager_abm.jit import cache, pieces
from forager_abm.jit.comparing import Comparison
from forager_abm.jit.compiling import compiling
from forager_abm.jit.decorators import CompileError
from forager_abm.jit.digest import digest, function_digest
from forager_abm.jit.functions import Function
from forager_abm.jit.instances import WORD, Instance, look_ahead
from forager_abm.jit.libraries import TrialLibrary
from forager_abm.jit.packing import Layout, Packed
from forager_abm.jit.pipeline import compile_function, untracked
from forager_abm.jit.separating import separate_in
from forager_abm.jit.temporaries import EntryLibrary

# Which calls of new code begin with a comparison of both speeds, and for how many lines of Python.
# The later ones find a run further on, with values that are no longer 0.
COMPARED = {1: 300_000} | {2**power: 40_000 for power in range(1, 8)}
LAST_COMPARED = max(COMPARED)
_entries: dict[Any, Entry] = {}


class Entry:
    """Machine code that Python can call. A user's gets into the cache only once it has passed."""

    def __init__(self, function: Any, name: str, first: Any, arguments: tuple[Any, ...]) -> None:
        kinds = _kinds(first, arguments)
        self.key = digest(name, kinds)
        with global_compiler_lock:
            loaded = _load(self.key)
            self.code = loaded or _compile(function, self.key, kinds, EntryLibrary)
        self.is_saved, self.call = bool(loaded), self.code.entry_point
        self.calls = LAST_COMPARED if loaded else 0

    def save(self) -> None:
        separate = separate_in(self.code.library)
        has_addresses = self.code.library.has_dynamic_globals  # such as that of a very large array
        if not (self.is_saved or has_addresses or any(one.has_addresses for one in separate)):
            cache.write(self.key, serialize.dumps((separate, self.code._reduce())))
            pieces.save_all(self.code.library)
            cache.trim()
        self.is_saved = True

    def compare_if_due(self, packed: Packed, name: str, arguments: tuple[Any, ...]) -> None:
        self.calls += 1
        if self.calls not in COMPARED:
            return
        with (
            compiling(),
            global_compiler_lock,
        ):  # by which a sweep's timeout stops its clock
            comparison = Comparison(_compile_method, COMPARED[self.calls])
            try:
                packed.unpack()
                if comparison.play(packed, name, arguments) and not untracked:
                    self.save()
            except CompileError:
                cache.remove(self.key)
                pieces.remove_all(self.code.library)
                self.is_saved, self.calls = False, 0
                raise


def call_method(packed: Packed, name: str, arguments: tuple[Any, ...]) -> Any:
    """Run a method of a packed instance, on numbers and arrays."""
    key = packed.layout, name, *map(_type_key, arguments)
    if not (entry := _entries.get(key)):
        function, label = _method_entry(packed.layout, name), f"{packed.layout.name}.{name}"
        entry = _entries[key] = Entry(function, label, types.intp, arguments)
        if not packed.layout.has_users_methods:  # the package's own are compared by its tests
            entry.calls = LAST_COMPARED
            entry.save()
    if entry.calls < LAST_COMPARED:
        entry.compare_if_due(packed, name, arguments)
    return entry.call(packed.address, arguments)


def has_method(packed: Packed, name: str, arguments: tuple[Any, ...]) -> bool:
    """Whether `call_method` would find its machine code. It waits for no other thread's compile."""
    if entry := _entries.get((packed.layout, name, *map(_type_key, arguments))):
        return entry.calls > 0
    return cache.holds(digest(f"{packed.layout.name}.{name}", _kinds(types.intp, arguments)))


def call_kernel(function: Any, arguments: tuple[Any, ...]) -> Any:
    key = function, *map(_type_key, arguments)
    if not (entry := _entries.get(key)):
        inner: Any = Function(function, checked=False)
        label = f"{function.__name__}_{function_digest(function)}"
        entry = _entries[key] = Entry(lambda _, args: inner(*args), label, types.none, arguments)
        entry.save()
    return entry.call(None, arguments)


def _kinds(first: Any, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    return first, types.Tuple([numba.typeof(argument) for argument in arguments])


def _type_key(value: Any) -> Any:
    """Tells types apart, many times sooner than numba does."""
    if (kind := type(value)) is int or kind is float or kind is bool:
        return kind
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (kind, *map(_type_key, value)) if isinstance(value, tuple) else kind


def _method_entry(layout: Layout, name: str) -> Callable[..., Any]:
    instance = Instance(layout)
    method = Function(instance.member(name), True, instance)

    @intrinsic
    def method_at(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            look_ahead(builder, struct := builder.inttoptr(given[0], WORD.as_pointer()), layout)
            return struct

        return method(address), emit

    return lambda address, arguments: method_at(address)(*arguments)


@lru_cache(maxsize=1024)
def _compile_method(layout: Layout, name: str, kinds: tuple[Any, ...]) -> Any:
    """One method by itself, to be compared with Python."""
    key, function = digest(layout.name, name, kinds, "alone"), _method_entry(layout, name)
    try:
        return _compile(function, key, (types.intp, types.Tuple(kinds)), TrialLibrary)
    except CompileError:  # it returns what Python cannot be given, such as a packed instance
        return None


def _load(key: str) -> Any:
    with suppress(EOFError, pickle.UnpicklingError):  # then it is compiled anew
        separate, saved = pickle.loads(cache.read(key) or b"")
        numba.core.runtime.rtsys.initialize(cpu_target.target_context)
        for one in separate:
            one.load()
        return compiler.CompileResult._rebuild(cpu_target.target_context, *saved)
    return None


def _compile(function: Any, key: str, kinds: tuple[Any, ...], library: type) -> Any:
    function.__qualname__ = f"entry_{key}"
    with compiling(), _seldom_collecting():
        result = compile_function(function, kinds, True, library)
    for environment in result._find_referenced_environments():  # `print` needs its function's
        result.library.codegen.set_env(environment.env_name, environment)
    return result


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """The compiler makes so many objects that the usual garbage collections slow it by a tenth."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
