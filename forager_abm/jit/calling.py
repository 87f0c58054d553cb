"""Calls a method or a function at the best speed that it allows."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, Self, cast

from forager_abm.jit.decorators import JIT_IS_OFF
from forager_abm.jit.packing import Packed


class Caller:
    """`with Caller(instance, compiles) as call: call("method", *arguments)`

    Arrays are shared all along. Python sees changed numbers after `sync`, or once the block ends.
    """

    def __init__(self, instance: Any, compiles: bool) -> None:
        self.instance = instance
        self.packed = Packed(instance) if compiles and not JIT_IS_OFF else None

    def __call__(self, name: str, *arguments: Any) -> Any:
        if self.packed:
            return _machine_code().call_method(self.packed, name, arguments)
        return getattr(self.instance, name)(*arguments)

    def sync(self) -> None:
        if self.packed:
            self.packed.unpack()

    def in_view(self, name: str, *arguments: Any) -> None:
        """A call whose effects Python sees at once."""
        self(name, *arguments)
        self.sync()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.sync()


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Always run this function of numbers and arrays as machine code. It checks no bounds."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return _machine_code().call_kernel(function, arguments)

    call.kernel = function  # type: ignore[attr-defined]
    return function if JIT_IS_OFF else cast(F, call)


@cache
def _machine_code() -> Any:
    """numba takes a while to import, and a run of plain Python does without."""
    from forager_abm.jit import machine_code

    return machine_code
