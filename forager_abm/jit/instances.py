"""Teaches numba the structs of `packing.py`: their attributes, and calls to plain code."""

import ctypes
import inspect
from annotationlib import Format
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin, lower_constant
from numba.core.typing import fold_arguments, signature
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    register_model,
    typeof_impl,
)
from numba.np.arrayobj import populate_array

from forager_abm.jit.generators import GENERATOR, PCG64, generator_at, pcg64_place
from forager_abm.jit.messages import advice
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


class Function(types.Callable):
    """A plain function, compiled for each call's types. With `bound`, a method of that instance."""

    def __init__(self, function: Any, checked: bool, bound: Instance | None = None) -> None:
        self.function, self.checked, self.bound = function, checked, bound
        super().__init__(f"{function.__qualname__}")

    @property
    def key(self) -> Any:
        return self.function, self.checked, self.bound

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        declared = inspect.signature(self.function, annotation_format=Format.FORWARDREF)
        if self.bound:
            declared = declared.replace(parameters=list(declared.parameters.values())[1:])
        try:
            declared.bind(*args, **dict(kws))
        except TypeError as error:
            raise TypingError(advice(f"{self.name}{declared} is called wrongly: {error}")) from None
        args = fold_arguments(
            declared,
            args,
            kws,
            lambda _, __, kind: types.unliteral(kind),
            lambda _, __, default: types.Omitted(default),
            lambda _, __, kinds: types.StarArgTuple(kinds),
        )
        returns = self.compile(args).signature.return_type
        return signature(returns, *args, recvr=self).replace(pysig=declared)

    def compile(self, args: Any) -> Any:
        from forager_abm.jit.pipeline import compile_for_linking

        first = (self.bound,) if self.bound else ()
        return compile_for_linking(self.function, (*first, *args), self.checked)

    def emit_call(self, context: Any, builder: Any, address: Any, kinds: Any, values: Any) -> Any:
        result = self.compile(kinds)
        context.add_linking_libs([result.library])
        values = [address, *values] if self.bound else values
        return context.call_internal(builder, result.fndesc, result.signature, values)

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, sig: Any) -> Any:
        return Function


@register_model(Instance)
@register_model(Function)
class AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, WORD.as_pointer())

    def load_from_data_pointer(self, builder: Any, pointer: Any, align: Any = None) -> Any:
        """From a list of instances, which is read-only."""
        return _fixed(builder, pointer, 0)


typeof_impl.register(Function, lambda function, _: function)
lower_constant(Function)(lambda *_: WORD.as_pointer()(None))


@lower_builtin(Function, Function, types.VarArg(types.Any))
def _call(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    return sig.args[0].emit_call(context, builder, values[0], sig.args[1:], values[1:])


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


@infer_getattr
class Attributes(AttributeTemplate):
    key = Instance

    def generic_resolve(self, instance: Instance, name: str) -> Any:
        where = f"{instance.layout.cls.__name__}'s {name}"
        if field := instance.layout.fields.get(name):
            if field.kind[0] == "refused":
                raise TypingError(
                    advice(f"compiled code cannot use {where}, which {field.kind[1]}")
                )
            return type_of(field.kind)
        member = instance.member(name)
        if isinstance(member, FunctionType):
            return Function(member, True, instance)
        if isinstance(member, staticmethod):
            return Function(member.__func__, True)
        if isinstance(member, property):
            return Function(member.fget, True, instance).compile(()).signature.return_type
        raise TypingError(advice(f"{where} does not exist. Give it a first value in __init__"))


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


@lower_getattr_generic(Instance)
def _get(context: Any, builder: Any, instance: Instance, address: Any, name: str) -> Any:
    if name not in instance.layout.fields:
        if isinstance(member := instance.member(name), property):
            return Function(member.fget, True, instance).emit_call(
                context, builder, address, (), []
            )
        return address  # a method is its instance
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
