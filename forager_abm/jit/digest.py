"""A digest of all that goes into a piece of machine code, so that an edit always takes effect."""

import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

PACKAGE = "forager_abm"
KNOWN_TO_NUMBA = {"numpy", "numba", *sys.stdlib_module_names} - {"__main__", "test"}


def digest(*parts: Any) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def package_of(thing: Any) -> str:
    return (getattr(thing, "__module__", None) or "").partition(".")[0]


def is_plain_function(thing: Any) -> bool:
    """Whether this is a function that we compile, rather than one that numba has its own of."""
    return isinstance(thing, FunctionType) and package_of(thing) not in KNOWN_TO_NUMBA


def function_digest(function: FunctionType) -> str:
    """Covers its code and its place in its file, and the constants and functions that it uses."""
    return _our_digest(function) if package_of(function) == PACKAGE else _walk(function, set())


@cache
def _our_digest(function: FunctionType) -> str:
    return _walk(function, set())


def _walk(function: FunctionType, seen: set[FunctionType]) -> str:
    seen.add(function)
    code, names = _code_digest(function.__code__)
    used = [function.__globals__.get(name) for name in names]
    modules = [vars(value) for value in used if _is_own_module(value)]
    used += [module.get(name) for module in modules for name in names]
    used += [function.__defaults__, *closure_values(function)]
    return digest(code, *(contents(value, seen) for value in used))


def _is_own_module(value: Any) -> bool:
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in KNOWN_TO_NUMBA


def closure_values(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # not assigned yet
            yield None


@cache
def _code_digest(code: CodeType) -> tuple[str, tuple[str, ...]]:
    """The digest, and the names that this code and the code inside it use."""
    inner = [_code_digest(item) for item in code.co_consts if isinstance(item, CodeType)]
    constants = [
        sorted(map(repr, item)) if isinstance(item, frozenset) else item  # in the same order always
        for item in code.co_consts
        if not isinstance(item, CodeType)
    ]
    names = code.co_names + tuple(name for _, theirs in inner for name in theirs)
    place = code.co_filename, code.co_firstlineno, code.co_linetable
    return digest(code.co_code, code.co_varnames, names, constants, inner, place), names


def contents(value: Any, seen: set[FunctionType]) -> Any:
    if value is None or isinstance(value, int | float | str | bytes | np.generic):
        return value
    if isinstance(value, tuple | list):
        return [contents(item, seen) for item in value]
    if isinstance(value, dict):
        return contents(list(value.items()), seen)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.blake2b(value.tobytes()).digest()
    value = getattr(value, "py_func", value) if package_of(type(value)) == "numba" else value
    if is_plain_function(value) and value not in seen:
        is_library = "-packages" in value.__code__.co_filename and package_of(value) != PACKAGE
        return _code_digest(value.__code__) if is_library else _walk(value, seen)
    if isinstance(value, type):
        return value.__qualname__, getattr(value, "_fields", None)
    return getattr(value, "__name__", None) if callable(value) else type(value).__name__
