"""Teaches numba to call plain functions and methods, each compiled for its arguments' types."""

import inspect
from annotationlib import Format
from collections import defaultdict
from functools import lru_cache
from types import FunctionType
from typing import Any

import numba
from numba.core import types
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin, lower_constant
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.core.typing import fold_arguments, signature
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, register_model, typeof_impl

from forager_abm.jit import pieces
from forager_abm.jit.checks import is_ours
from forager_abm.jit.digest import PACKAGE, function_digest, package_of
from forager_abm.jit.instances import WORD, AddressModel, Instance, load_field, type_of
from forager_abm.jit.libraries import LinkedLibrary
from forager_abm.jit.messages import advice, refusal
from forager_abm.jit.packing import Layout
from forager_abm.jit.pipeline import PlainFunction, compile_function, place_of
from forager_abm.jit.separating import separated_if_large

# By the names of a layout and of its method, the types of the arguments of each call.
_called_with: defaultdict[tuple[str, str], dict[Any, None]] = defaultdict(dict)
_under_way: set[Any] = set()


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
        given = tuple(map(types.unliteral, args))
        args = fold_arguments(
            declared,
            args,
            kws,
            lambda _, __, kind: types.unliteral(kind),
            lambda _, __, default: types.Omitted(default),
            lambda _, __, kinds: types.StarArgTuple(kinds),
        )
        result = self.compile(args)
        if self.bound and not kws and not isinstance(result, pieces.Piece):  # which has passed
            _called_with[self.bound.name, self.name][given] = None
        return signature(result.signature.return_type, *args, recvr=self).replace(pysig=declared)

    def compile(self, args: Any) -> Any:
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


register_model(Function)(AddressModel)
typeof_impl.register(Function, lambda function, _: function)
typeof_impl.register(PlainFunction, lambda plain, _: Function(plain.function, plain.checked))
lower_constant(Function)(lambda *_: WORD.as_pointer()(None))


@lower_builtin(Function, Function, types.VarArg(types.Any))
def _call(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    return sig.args[0].emit_call(context, builder, values[0], sig.args[1:], values[1:])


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


@lower_getattr_generic(Instance)
def _get(context: Any, builder: Any, instance: Instance, address: Any, name: str) -> Any:
    if name in instance.layout.fields:
        return load_field(context, builder, instance, address, name)
    if isinstance(member := instance.member(name), property):
        return Function(member.fget, True, instance).emit_call(context, builder, address, (), [])
    return address  # a method is its instance


def compile_for_linking(function: FunctionType, args: Any, checked: bool) -> Any:
    version = None if package_of(function) == PACKAGE else function_digest(function)
    return _compile_once(function, version, args, checked)


@lru_cache(maxsize=4096)
def _compile_once(function: FunctionType, version: str | None, args: Any, checked: bool) -> Any:
    if (function, args) in _under_way:
        raise refusal(place_of(function), f"{function.__name__} calls itself. Write it as a loop")
    if (key := pieces.key_of(function, args, checked)) and (piece := pieces.load(key, args)):
        return piece
    is_called_by_its_owner = any(theirs[:1] == args[:1] for _, theirs in _under_way)
    _under_way.add((function, args))
    try:
        result = compile_function(function, args, checked, LinkedLibrary)
    finally:
        _under_way.remove((function, args))
    if not is_ours(function):
        result = separated_if_large(result)
    if key and not is_called_by_its_owner:  # or it is kept as a part of that caller
        pieces.note(key, result)
    return result


def arguments_as_compiled(
    layout: Layout, method: FunctionType, arguments: tuple[Any, ...]
) -> tuple[tuple[Any, ...], tuple[Any, ...]] | None:
    """Python's arguments as compiled code passes them, and their types, if it makes such a call."""
    for kinds in reversed(_called_with.get((layout.name, method.__qualname__), {})):
        try:
            return tuple(map(_converted, arguments, kinds, strict=True)), kinds
        except ValueError, AttributeError, TypeError:
            continue
    return None


def _converted(value: Any, kind: Any) -> Any:
    if kind == types.none:
        return None
    if isinstance(kind, types.BaseNamedTuple):
        parts = [getattr(value, name) for name in kind.fields]
        return kind.instance_class(*map(_converted, parts, kind, strict=True))
    given = numba.typeof(value)
    conversion = cpu_target.typing_context.can_convert(given, kind)
    are_whole = isinstance(given, types.Integer) and isinstance(kind, types.Integer)
    if conversion in (None, Conversion.unsafe) and not are_whole:
        raise TypeError(f"{given} is no {kind}")
    return value
