"""One rule, two speeds: the same Python function is interpreted, or compiled by numba.

A `@rule`, or a method of a `@compilable` named tuple, is plain Python when Python calls it.
When a `@kernel` calls it, it is compiled into that kernel. Rules cannot allocate arrays.
To stop a debugger inside a kernel too, set NUMBA_DISABLE_JIT=1.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import overload_method, register_jitable, typeof_impl

# `_nrt=False` is private to numba. It turns off reference counting, which otherwise costs
# many times more than the rules themselves.
_RULE_OPTIONS = {
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "forceinline": True,
    "error_model": "numpy",
}
_COMPILED_SOURCES = ("*.py", "worlds/*.py", "brains/*.py", "engine/*.py", "neural/worlds.py")
_taught: set[str] = set()
_types: dict[Any, Any] = {}


def _fingerprint() -> str:
    package = Path(__file__).parent
    files = sorted(file for pattern in _COMPILED_SOURCES for file in package.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


FINGERPRINT = _fingerprint()
"""Changes whenever any rule does."""


def rule[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call this function."""
    return register_jitable(**_RULE_OPTIONS)(function)


def compilable[T: type](named_tuple: T) -> T:
    """Let kernels call the methods of this named tuple."""
    for name, method in vars(named_tuple).items():
        if isinstance(method, FunctionType) and not name.startswith("_"):
            if name not in _taught:
                _teach_numba(name, method)
    typeof_impl.register(named_tuple, _remembered_type)
    return named_tuple


def _remembered_type(value: Any, context: Any) -> Any:
    """numba works out a named tuple's type at every call, which takes longer than a whole run."""
    key = _type_key(value)
    if key not in _types:
        _types[key] = typeof_impl.dispatch(tuple)(value, context)
    return _types[key]


def _type_key(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_type_key, value)) if isinstance(value, tuple) else type(value)


def _teach_numba(name: str, example: FunctionType) -> None:
    _taught.add(name)
    # A compiled call would return copies of a world's records, so `pick` must not be a call.
    options = {"inline": "always" if name == "pick" else "never", "jit_options": _RULE_OPTIONS}

    @overload_method(numba.types.BaseNamedTuple, name, strict=False, **options)
    @wraps(example)  # so methods of one name must take the same arguments
    def choose(self: Any, *_: Any) -> FunctionType | None:
        return getattr(self.instance_class, name, None)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile this function at its first call, and keep the machine code for the next start."""
    # numba's cache notices edits to the kernel's own file only. Its files are named after the
    # function, so a fingerprint in the name makes it notice an edit to any rule.
    function.__qualname__ += f"_{FINGERPRINT}"
    compiled = numba.njit(cache=True, nogil=True, _nrt=True, error_model="numpy")(function)
    with suppress(AttributeError, OSError):  # compiling is off, or the cache is not ours
        for file in Path(compiled.stats.cache_path).glob(f"*.{function.__name__}_*.nb?"):
            if FINGERPRINT not in file.name:
                file.unlink()
    return compiled
