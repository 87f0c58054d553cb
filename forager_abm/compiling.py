"""One rule, two speeds: the same Python function is interpreted, or compiled by numba.

A `@rule`, or a method of a `@compilable` named tuple, is plain Python when Python calls it.
When a `@kernel` calls it, it is compiled into that kernel. Rules cannot allocate arrays.
To stop a debugger inside a kernel too, set NUMBA_DISABLE_JIT=1.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import overload_method, register_jitable, typeof_impl

# `_nrt=False` is private to numba. It turns off reference counting, which otherwise costs
# many times more than the rules themselves.
_RULE_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "forceinline": True,
    "error_model": "numpy",
}
_KERNEL_OPTIONS: dict[str, Any] = {
    "_nrt": True,
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
}
_taught: set[str] = set()
_types: dict[Any, Any] = {}


def source_digest(*patterns: str) -> str:
    """Changes whenever one of these files of the package does."""
    package = Path(__file__).parent
    files = sorted(file for pattern in patterns for file in package.glob(pattern))
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()[
        :16
    ]


FINGERPRINT = source_digest("*.py", "worlds/*.py", "brains/*.py", "engine/*.py", "neural/worlds.py")


def rule[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call this function."""
    return register_jitable(**_RULE_OPTIONS)(function)


def compilable[T: type](named_tuple: T) -> T:
    """Let kernels call the methods of this named tuple."""
    for name, method in vars(named_tuple).items():
        if isinstance(method, FunctionType) and name[0] != "_" and name not in _taught:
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
    options: dict[str, Any] = {"inline": "always"} if name == "pick" else {}
    options |= {"jit_options": _RULE_OPTIONS, "strict": False}

    @overload_method(numba.types.BaseNamedTuple, name, **options)
    @wraps(example)  # so methods of one name must take the same arguments
    def choose(self: Any, *_: Any) -> FunctionType | None:
        return getattr(self.instance_class, name, None)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile this function at its first call, and keep the machine code for the next start."""
    # numba's cache notices edits to the kernel's own file only. Its files are named after the
    # function, so a fingerprint in the name makes it notice an edit to any rule.
    function.__qualname__ += f"_{FINGERPRINT}"
    compiled = numba.njit(**_KERNEL_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        cache = compiled._cache
        cache.save_overload = partial(_save, cache.save_overload, cache.cache_path, function)
    return compiled


def _save(save: Callable[..., None], folder: str, function: Any, *code: Any) -> None:
    """Cache new code and drop outdated code, one process at a time: numba takes no lock."""
    from filelock import FileLock

    with suppress(OSError), FileLock(Path(folder, "numba.lock")):  # a full disk only costs time
        for file in Path(folder).glob(f"*.{function.__name__}_*.nb?"):
            if FINGERPRINT not in file.name:
                file.unlink()
        save(*code)
