"""Calls a method or a function at the best speed that it allows."""

from collections.abc import Callable, Hashable
from functools import cache, wraps
from typing import Any, Self, cast

from forager_abm.jit.decorators import JIT_IS_OFF
from forager_abm.jit.packing import Packed

# Work is counted in plain steps of a run, which take about 10 µs. So many take as long as to load
# numba and its machine code.
WORTH_LOADING = 40_000
work_done: dict[Hashable, float] = {}  # in this process, by each piece of exact code


def has_added_up(code: Hashable, work: float = 0) -> bool:
    """Count this work, and say whether there has been enough in all to compile for.

    The answer depends on earlier jobs, so it is only for code with the same bits at both speeds.
    """
    work_done[code] = total = work_done.get(code, 0) + work
    return total > WORTH_LOADING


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

    def is_ready(self, name: str, *arguments: Any) -> bool:
        """Whether this call has its machine code already, in memory or on disk."""
        return bool(self.packed and _machine_code().has_method(self.packed, name, arguments))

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


def exact_kernel[F: Callable[..., Any]](work: Callable[..., float]) -> Callable[[F], F]:
    """A kernel with the same bits in Python, where it runs until its calls add up to much work.

    `work` is given a call's arguments.
    """

    def decorate(function: F) -> F:
        quick = kernel(function)

        @wraps(quick)
        def call(*arguments: Any) -> Any:
            return (quick if has_added_up(function, work(*arguments)) else function)(*arguments)

        return function if JIT_IS_OFF else cast(F, call)

    return decorate


@cache
def _machine_code() -> Any:
    """numba takes a while to import, and a run of plain Python does without."""
    from forager_abm.jit import machine_code

    return machine_code
