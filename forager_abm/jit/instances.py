"""Teaches numba the structs of `packing.py`: how to read and write their attributes."""

import ctypes
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.extending import (
    lower_setattr_generic,
    register_model,
)
from numba.np.arrayobj import populate_array

from forager_abm.jit.generators import GENERATOR, PCG64, generator_at, pcg64_place
from forager_abm.jit.packing import Kind, Layout

WORD = ir.IntType(64)
SCALARS = {"bool": types.boolean, "int": types.int64, "float": types.float64}
SUPER = "super of "  # `super().act` inside the class Mine is the attribute "super of Mine.act"
# Where NumPy's array object has these, in words after Python's own header.
DATA, SHAPE, STRIDES = (
    object.__basicsize__ // ctypes.sizeof(ctypes.c_void_p) + n for n in (0, 2, 3)
)


class Instance(types.Type):
    """The address of a packed instance."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(layout.name)

    def member(self, name: str) -> Any:
        """What the class has under this name, as Python would find it."""
        bases = self.layout.cls.__mro__
        if name.startswith(SUPER):
            owner, _, name = name.removeprefix(SUPER).partition(".")
            bases = bases[int(owner) :]
        return next((vars(base)[name] for base in bases if name in vars(base)), None)

    def has(self, name: str) -> bool:
        return name in self.layout.fields or self.member(name) is not None


@register_model(Instance)
class AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, WORD.as_pointer())

    def load_from_data_pointer(self, builder: Any, pointer: Any, align: Any = None) -> Any:
        """From a list of instances, which is read-only."""
        return _fixed(builder, pointer, 0)


def type_of(kind: Kind) -> Any:
    match kind:
        case ("array", dtype, ndim, contiguous, writeable, _):
            layout = "C" if contiguous else "A"
            return types.Array(numba.from_dtype(dtype), ndim, layout, readonly=not writeable)
        case ("instance", layout):
            return Instance(layout)
        case ("instances", layout, _):
            return types.Array(Instance(layout), 1, "C", readonly=True)
        case ("tuple", *parts):
            return types.BaseTuple.from_types([type_of(part) for part in parts])
        case ("constant", _, value):
            return numba.typeof(value)
        case ("generator", is_pcg64):
            return PCG64 if is_pcg64 else GENERATOR
    return SCALARS[kind[0]]


def _at(builder: Any, address: Any, word: int, kind: Any = WORD) -> Any:
    return builder.bitcast(builder.gep(address, [WORD(word)], inbounds=True), kind.as_pointer())


def _fixed(builder: Any, address: Any, word: int, kind: Any = None) -> Any:
    """Load a word that cannot change during a call, which lets LLVM keep it in a register."""
    value = builder.load(_at(builder, address, word, kind or WORD.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def look_ahead(builder: Any, address: Any, layout: Layout) -> None:
    """Follow every fixed pointer once, as a call begins, so that LLVM can reuse what it found.

    It would not move them out of a loop itself, and `self.brains[0].q` is six loads in a row.
    """

    def keep(value: Any) -> None:  # an empty instruction that uses it, or it would be dropped
        builder.asm(ir.FunctionType(ir.VoidType(), [value.type]), "", "r", [value], True)

    for kind, word in layout.fields.values():
        if kind[0] == "instance":
            look_ahead(builder, _fixed(builder, address, word), kind[1])
        elif kind[0] == "instances":
            keep(instances := _fixed(builder, _fixed(builder, address, word), DATA))
            if kind[-1] == 1:
                look_ahead(builder, _fixed(builder, instances, 0), kind[1])
        elif kind[0] == "array":
            keep(_fixed(builder, array := _fixed(builder, address, word), DATA))
            for axis in range(kind[2] - (kind[-1] is not None)):
                keep(_fixed(builder, _fixed(builder, array, SHAPE), axis, WORD))
        elif kind == ("generator", True):
            keep(pcg64_place(builder, _fixed(builder, _fixed(builder, address, word), 0, WORD)))


def _array(context: Any, builder: Any, kind: Any, numpy_array: Any, last: int | None) -> Any:
    """A view of the array. It has no owner, so no time goes into counting references to it."""
    view = context.make_array(kind)(context, builder)
    lengths = _fixed(builder, numpy_array, SHAPE)
    shape = [_fixed(builder, lengths, axis, WORD) for axis in range(kind.ndim)]
    shape[-1] = shape[-1] if last is None else WORD(last)
    size = WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = [size]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    if kind.layout != "C":
        theirs = _fixed(builder, numpy_array, STRIDES)
        strides = [_fixed(builder, theirs, axis, WORD) for axis in range(kind.ndim)]
    data = _fixed(builder, numpy_array, DATA, view.data.type)
    populate_array(view, data, shape, strides, size, meminfo=None)
    return view._getvalue()


def _number_places(context: Any, builder: Any, address: Any, word: int, kind: Any) -> Any:
    parts = kind if isinstance(kind, types.BaseTuple) else [kind]
    for index, part in enumerate(parts):
        yield part, _at(builder, address, word + index, context.get_data_type(part))


def load_field(context: Any, builder: Any, instance: Instance, address: Any, name: str) -> Any:
    kind, word = instance.layout.fields[name]
    typed = type_of(kind)
    match kind[0]:
        case "array" | "instances":
            return _array(context, builder, typed, _fixed(builder, address, word), kind[-1])
        case "instance":
            return _fixed(builder, address, word)
        case "constant":
            return context.get_constant_generic(builder, typed, kind[2])
        case "generator":
            state = _fixed(builder, address, word)
            return generator_at(
                context, builder, typed, [_fixed(builder, state, n, WORD) for n in range(4)]
            )
    places = _number_places(context, builder, address, word, typed)
    numbers = [context.unpack_value(builder, part, place) for part, place in places]
    return context.make_tuple(builder, typed, numbers) if kind[0] == "tuple" else numbers[0]


@lower_setattr_generic(Instance)
def _set(context: Any, builder: Any, sig: Any, values: Any, name: str) -> None:
    (instance, given), (address, value) = sig.args, values
    kind, word = instance.layout.fields[name]
    if kind[0] == "array":  # `self.q += ...` has changed it in place, and nothing else gets here
        return
    typed = type_of(kind)
    value = context.cast(builder, value, given, typed)
    numbers = cgutils.unpack_tuple(builder, value) if kind[0] == "tuple" else [value]
    places = _number_places(context, builder, address, word, typed)
    for (part, place), number in zip(places, numbers, strict=True):
        context.pack_value(builder, part, number, place)
