"""Runs a method at the best speed that its classes allow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from forager_abm.core.compiling.marks import JIT_IS_OFF
from forager_abm.core.compiling.packing import Packed


@contextmanager
def at_speed(instance: Any, compiles: bool) -> Iterator[Callable[..., Any]]:
    """Gives `call(method_name, *arguments)`. Until the block ends, Python sees stale numbers."""
    if JIT_IS_OFF or not compiles:
        yield lambda name, *arguments: getattr(instance, name)(*arguments)
        return
    from forager_abm.core.compiling.machine_code import call_method

    packed = Packed(instance)
    try:
        yield partial(call_method, packed)
    finally:
        packed.unpack()
