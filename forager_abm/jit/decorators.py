"""The mark that asks for machine code. It costs nothing, and does not load numba."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

JIT_IS_OFF = os.environ.get("NUMBA_DISABLE_JIT", "0") != "0" or not find_spec("numba")
DECLARED: tuple[str, ...] = ("columns", "defaults", "figures")
DECLARED += ("training_defaults", "training_reference", "training_alone")


class CompileError(ValueError):
    """Code under `@compiled` cannot be compiled, or would give another result than Python."""


def compiled[T: type](cls: T) -> T:
    """Let this world or brain run as machine code, with the same results.

    `__init__` stays ordinary Python. The other methods may use numbers, NumPy arrays, `setup.rng`,
    plain functions, and instances of other `@compiled` classes. A subclass needs its own mark.
    """
    if not isinstance(cls, type):
        raise TypeError("@compiled goes on a class. The functions that it calls need no mark")
    # Unlike its base's, or cloudpickle would leave it out of a class that it sends to a worker.
    cls.__compiled__ = object()  # type: ignore[attr-defined]
    return cls


def is_compiled(cls: type) -> bool:
    return "__compiled__" in vars(cls)


def is_declaration(name: str, value: Any) -> bool:
    """Whether something in a class's body only describes the class, and is no state of a run."""
    return isinstance(value, type) or (isinstance(value, Mapping) and name in DECLARED)
