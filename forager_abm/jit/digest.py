"""A digest of all that goes into a piece of machine code, so that an edit always takes effect.

numba freezes each global that a function loads, so the digest covers the values of those, as well
as the code. `covers` tells the compiler when it has frozen something that this cannot see into.
"""

import dis
import hashlib
import sys
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

PACKAGE = "forager_abm"
KNOWN_TO_NUMBA = {"numpy", "numba", *sys.stdlib_module_names} - {"__main__", "test"}
PLAIN = (type(None), int, float, complex, str, bytes, range, slice, np.generic, np.dtype)
LAZY_IMPORT = getattr(types, "LazyImportType", ())  # Python 3.15 has it


def digest(*parts: Any) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def package_of(thing: Any) -> str:
    return (getattr(thing, "__module__", None) or "").partition(".")[0]


def is_known_module(module: ModuleType) -> bool:
    return module.__name__.partition(".")[0] in KNOWN_TO_NUMBA


def is_plain_function(thing: Any) -> bool:
    """Whether this is a function that we compile, rather than one that numba has its own of."""
    return isinstance(thing, FunctionType) and package_of(thing) not in KNOWN_TO_NUMBA


def function_digest(function: FunctionType) -> str:
    """Covers its code and its place in its file, and the constants and functions that it uses."""
    return _our_digest(function) if package_of(function) == PACKAGE else value_digest(function)


def value_digest(*values: Any) -> str:
    seen: dict[int, Any] = {}
    return digest(*[_contents(value, (), seen) for value in values])


def covers(value: Any) -> bool:
    """Whether the digest would change with any edit to this value, which numba is to freeze."""
    if isinstance(value, tuple):
        return all(map(covers, value))
    value = _python_function(value)
    if isinstance(value, type):
        return package_of(type(value)) != "numba"  # a jitclass
    if package_of(type(value)) == package_of(getattr(value, "_defn", None)) == "numba":
        return True  # an intrinsic of numba's own, as it puts into a list comprehension
    is_known = getattr(np, getattr(value, "__name__", ""), None) is value or (
        isinstance(value, types.BuiltinFunctionType | np.ufunc | type(np.sum))
        and package_of(value) in KNOWN_TO_NUMBA
    )
    return is_known or isinstance(value, (*PLAIN, np.ndarray, Enum, FunctionType, ModuleType))


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The globals that its code loads, with any `lazy import` among them carried out."""
    namespace = function.__globals__
    names = _code_facts(function.__code__).global_names
    return {name: _imported(namespace[name]) for name in names if name in namespace}


def closure_values(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # not assigned yet
            yield None


def _imported(value: Any) -> Any:
    if isinstance(value, LAZY_IMPORT):
        with suppress(ImportError):  # only a method that is never called may need it
            return value.resolve()
    return value


class CodeFacts(NamedTuple):
    digest: str
    global_names: tuple[str, ...]
    names: tuple[str, ...]  # those of attributes too


@cache
def _code_facts(code: CodeType) -> CodeFacts:
    """Of this code and the code inside it."""
    inner = [_code_facts(item) for item in code.co_consts if isinstance(item, CodeType)]
    constants = [
        sorted(map(repr, item)) if isinstance(item, frozenset) else item  # in the same order always
        for item in code.co_consts
        if not isinstance(item, CodeType)
    ]
    loaded = [one.argval for one in dis.get_instructions(code) if one.opname == "LOAD_GLOBAL"]
    text = code.co_code, code.co_varnames, code.co_names, code.co_exceptiontable, constants, inner
    return CodeFacts(
        digest(text, code.co_firstlineno, code.co_linetable),
        tuple(dict.fromkeys(loaded + [name for one in inner for name in one.global_names])),
        tuple(dict.fromkeys([*code.co_names, *(name for one in inner for name in one.names)])),
    )


@cache
def _our_digest(function: FunctionType) -> str:
    """The package's functions and constants never change in a process."""
    return digest(_function_contents(function, {id(function): function}))


def _function_contents(function: FunctionType, seen: dict[int, Any]) -> Any:
    code = function.__code__
    facts = _code_facts(code)
    if "-packages" in code.co_filename and package_of(function) != PACKAGE:
        return facts.digest, _installed_at(code.co_filename)
    used = [*globals_of(function).values(), *closure_values(function)]
    used += filter(None, (function.__defaults__, function.__kwdefaults__))
    return facts.digest, code.co_filename, [_contents(one, facts.names, seen) for one in used]


@lru_cache(maxsize=1024)
def _installed_at(filename: str) -> float:
    """An installed library changes only as a whole, which gives each of its files a new date."""
    return file.stat().st_mtime if (file := Path(filename)).exists() else 0


def _python_function(value: Any) -> Any:
    """The function under `@njit`, `@vectorize` or `@cfunc`. Anything else is left as it is."""
    if package_of(type(value)) != "numba":
        return value
    found = getattr(getattr(value, "_dispatcher", value), "py_func", None)
    return found or getattr(value, "_pyfunc", value)


def _contents(value: Any, names: tuple[str, ...], seen: dict[int, Any]) -> Any:
    """A form of the value whose `repr` says all. `names` are those that may be looked up in it."""
    if isinstance(value, Enum):
        return value.name, _contents(type(value), (), seen)
    if isinstance(value, PLAIN):
        return value
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.blake2b(value.tobytes()).digest()
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_contents(one, names, seen) for one in value]
    if isinstance(value, ModuleType):
        return value.__name__, _module_contents(value, names, seen)
    if id(value) in seen:
        return list(seen).index(id(value))
    seen[id(value)] = value
    if is_plain_function(value):
        is_walking_ours = package_of(next(iter(seen.values()))) == PACKAGE
        is_ours = package_of(value) == PACKAGE and not is_walking_ours
        return _our_digest(value) if is_ours else _function_contents(value, seen)
    if isinstance(value, list | Mapping):
        return _contents(tuple(value if isinstance(value, list) else value.items()), names, seen)
    if isinstance(value, type):
        members = value.__members__.items() if issubclass(value, Enum) else ()
        fields = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
        constants = *((name, member.value) for name, member in members), *fields
        return value.__qualname__, _contents(constants, (), seen)
    if (function := _python_function(value)) is not value:
        options = getattr(value, "targetoptions", None)
        return _contents((function, options), (), seen)
    name = getattr(value, "__name__", None) if callable(value) else None
    return package_of(value if name else type(value)), name or type(value).__name__


def _module_contents(module: ModuleType, names: tuple[str, ...], seen: dict[int, Any]) -> Any:
    """What it has under these names, in the modules inside it too."""
    if is_known_module(module):
        return None
    found, modules = [], [module]
    for one in modules:
        for name in filter(vars(one).__contains__, names):
            if not isinstance(value := _imported(vars(one)[name]), ModuleType):
                found.append((name, _contents(value, names, seen)))
            elif value not in modules and not is_known_module(value):
                modules.append(value)
    return found
