"""Runs an instance's methods at the best speed that its classes allow."""

from typing import Any, Self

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
            return self.packed.call(name, arguments)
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
