"""Copies all that compiled code can reach from an instance, and lists the values in it."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from forager_abm.jit.packing import Kind, Layout

MOST_BYTES = 500_000_000
NUDGE = 1e-6  # a few roundings of a float32
CASTS: dict[str, Any] = {"bool": bool, "int": int, "float": float}


class TooLargeError(Exception):
    """A copy would hold more than `MOST_BYTES`."""


class Copier:
    """Unlike `deepcopy`, it keeps a view of an array a view, and copies a crowd only as needed.

    `as_packed` gives each number the kind that it has in the struct, and `nudges` draws a small
    change for each float.
    """

    def __init__(
        self,
        *,
        on_instance: Callable[[Any, Layout], None] | None = None,
        as_packed: bool = False,
        nudges: np.random.Generator | None = None,
    ) -> None:
        self.on_instance, self.as_packed, self.nudges = on_instance, as_packed, nudges
        self.bytes = 0
        self._copies: dict[int, tuple[Any, Any]] = {}  # with each original, so its id stays its own

    def instance(self, original: Any, layout: Layout) -> Any:
        def make() -> Any:
            made: Any = object.__new__(type(original))
            for name, (kind, _) in layout.fields.items():
                vars(made)[name] = self._field(getattr(original, name), kind)
            self.bytes += 1000 * len(layout.fields)  # an attribute takes as long as that many
            if self.on_instance:
                self.on_instance(made, layout)
            return made

        return self._once(original, make)

    def value(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return self._once(value, lambda: self._array(value))
        if isinstance(value, np.void):  # a row of a table
            return np.array(value).copy()[()]
        if isinstance(value, np.random.Generator):
            bits = value.bit_generator
            return np.random.Generator(self._once(bits, lambda: copy.copy(bits)))
        if isinstance(value, tuple):
            return getattr(type(value), "_make", tuple)(map(self.value, value))
        if self.nudges and isinstance(value, float | np.floating):
            return value * (1 + self.nudges.uniform(-NUDGE, NUDGE))
        return value

    def _field(self, value: Any, kind: Kind) -> Any:
        match kind[0]:
            case "instance":
                return self.instance(value, kind[1])
            case "instances" if self.on_instance:
                return LazyList(value, lambda item: self.instance(item, kind[1]))
            case "instances":
                return [self.instance(item, kind[1]) for item in value]
            case "constant" | "refused":
                return value
            case "tuple" if self.as_packed:
                return tuple(map(self._field, value, kind[1:], strict=True))
        return CASTS[kind[0]](value) if self.as_packed and kind[0] in CASTS else self.value(value)

    def _once(self, original: Any, make: Callable[[], Any]) -> Any:
        if id(original) not in self._copies:
            self._copies[id(original)] = make(), original
        return self._copies[id(original)][0]

    def _array(self, array: np.ndarray) -> np.ndarray:
        base = array.base
        if isinstance(base, np.ndarray) and base.flags.forc and array.size:
            memory, offset = self.value(base).ravel("K"), array.ctypes.data - base.ctypes.data
            made = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
        else:
            self.bytes += array.nbytes
            if self.bytes > MOST_BYTES:
                raise TooLargeError
            made = array.copy("K")
            if self.nudges and array.dtype.kind == "f":
                made *= 1 + self.nudges.uniform(-NUDGE, NUDGE, array.shape)
        if not array.flags.writeable:
            made.flags.writeable = False
        return made


class LazyList(Sequence[Any]):
    def __init__(self, originals: Sequence[Any], copy_of: Callable[[Any], Any]) -> None:
        self.originals, self.copy_of = originals, copy_of

    def __len__(self) -> int:
        return len(self.originals)

    def __getitem__(self, index: Any) -> Any:
        found = self.originals[index]
        return LazyList(found, self.copy_of) if isinstance(index, slice) else self.copy_of(found)


def values_in(name: str, value: Any, layout: Layout | None = None) -> Iterator[tuple[str, Any]]:
    """Each number and array in it, under the name that code would reach it by."""
    if layout:
        for attribute, (kind, _) in layout.fields.items():
            path, held = f"{name}.{attribute}", getattr(value, attribute)
            if kind[0] == "instances":
                for index, item in enumerate(held):
                    yield from values_in(f"{path}[{index}]", item, kind[1])
            elif kind[0] not in ("constant", "refused"):
                yield from values_in(path, held, kind[1] if kind[0] == "instance" else None)
    elif isinstance(value, np.random.Generator):
        yield f"the state of {name}", repr(value.bit_generator.state["state"])
    elif isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from values_in(f"{name}[{index}]", item)
    elif isinstance(value, np.ndarray | np.void) and value.dtype.names:
        for column in value.dtype.names:
            yield from values_in(f"{name}[{column!r}]", value[column])
    else:
        yield name, value
