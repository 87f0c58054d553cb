"""Records: a few named numbers that Python and compiled code both change in place.

A record is a C struct. NumPy's own would do for numba, but Python reads them ten times slower.
"""

import ctypes
from functools import cached_property
from typing import Any

import numba
import numpy as np
from numba.extending import typeof_impl

type Index = int
"""A small number that is never negative, which spares compiled code a test when it indexes."""

_C_TYPES = {
    int: ctypes.c_int64,
    Index: ctypes.c_uint32,
    float: ctypes.c_double,
    bool: ctypes.c_bool,
}
_dtypes: dict[type, np.dtype] = {}
_structs: dict[np.dtype, Any] = {}


def record[T: type](declared: T) -> T:
    """Make a record of a class of `int`, `Index`, `float` and `bool` fields. All start at 0."""
    fields = [(name, _C_TYPES[kind]) for name, kind in declared.__annotations__.items()]
    members = {"_fields_": fields, "__repr__": _show}
    members["data"] = property(memoryview)  # where numba looks for a record's bytes
    members |= {"__module__": declared.__module__, "__doc__": declared.__doc__}
    struct: Any = type(declared.__name__, (ctypes.Structure,), members)
    _dtypes[struct] = np.dtype(struct)
    _structs[_dtypes[struct]] = struct
    numba_type = numba.from_dtype(_dtypes[struct])
    typeof_impl.register(struct, lambda *_: numba_type)
    return struct


def _show(self: Any) -> str:
    values = ", ".join(f"{name}={getattr(self, name)}" for name, _ in self._fields_)
    return f"{type(self).__name__}({values})"


class Records(np.ndarray):
    """A row of records. `bodies[0].steps` is one number, and `bodies["steps"]` is all of them."""

    @cached_property
    def _each(self) -> dict[int, Any]:
        return dict(enumerate((_structs[self.dtype] * len(self)).from_buffer(self)))

    def __getitem__(self, index: Any) -> Any:
        try:
            return self._each[index]
        except (KeyError, TypeError):  # a field's name, a slice or a mask
            return np.asarray(self)[index]


def records(count: int, kind: type) -> Records:
    return np.zeros(count, _dtypes[kind]).view(Records)


def columns(**types: type) -> np.dtype:
    """The layout of a large table: a plain structured array, read as `row["name"]`."""
    return np.dtype(list(types.items()), align=True)
