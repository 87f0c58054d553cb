"""Calls into machine code, which is compiled at its first use and kept on disk."""

import gc
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
import numpy as np
from numba.core import compiler, serialize, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from forager_abm.jit import cache
from forager_abm.jit.digest import digest, function_digest
from forager_abm.jit.instances import WORD, Function, Instance, look_ahead
from forager_abm.jit.packing import Layout, Packed
from forager_abm.jit.pipeline import compile_function

_entries: dict[Any, Any] = {}


def call_method(packed: Packed, name: str, arguments: tuple[Any, ...]) -> Any:
    """Run a method of a packed instance, on numbers and arrays."""
    key = packed.layout, name, *map(_type_key, arguments)
    if key not in _entries:
        entry = _method_entry(packed.layout, name)
        kinds = types.intp, *map(numba.typeof, arguments)
        _entries[key] = _load_or_compile(entry, kinds, f"{packed.layout.name}.{name}")
    return _entries[key].entry_point(packed.address, arguments)


def call_kernel(function: Any, arguments: tuple[Any, ...]) -> Any:
    key = function, *map(_type_key, arguments)
    if key not in _entries:
        inner = Function(function, checked=False)
        kinds = types.none, *map(numba.typeof, arguments)
        name = f"{function.__name__}_{function_digest(function)}"
        _entries[key] = _load_or_compile(lambda _, arguments: inner(*arguments), kinds, name)  # type: ignore[operator]
    return _entries[key].entry_point(None, arguments)


def _type_key(value: Any) -> Any:
    """Tells types apart, many times sooner than numba does."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_type_key, value)) if isinstance(value, tuple) else type(value)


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


@global_compiler_lock
def _load_or_compile(entry: Any, kinds: tuple[Any, ...], name: str) -> Any:
    target, args = cpu_target.target_context, (kinds[0], types.Tuple(kinds[1:]))
    edition = digest(name, args)
    with suppress(EOFError, pickle.UnpicklingError):  # then it is compiled anew
        saved = pickle.loads(cache.read(edition) or b"")
        numba.core.runtime.rtsys.initialize(target)
        return compiler.CompileResult._rebuild(target, *saved)

    entry.__qualname__ = f"entry_{edition}"
    with _seldom_collecting():
        result = compile_function(entry, args, checked=True, entry=True)
    for environment in result._find_referenced_environments():  # `print` needs its function's
        result.library.codegen.set_env(environment.env_name, environment)
    if not result.library.has_dynamic_globals:  # such as a very large array, by its address
        cache.write(edition, serialize.dumps(result._reduce()))
    return result


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """The compiler makes so many objects that the usual looks for garbage slow it by a tenth."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
