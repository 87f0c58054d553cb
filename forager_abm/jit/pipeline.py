"""numba's compiler, with a few passes of ours: plain functions, `super()`, `hasattr`, checks."""

import traceback
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import byteflow, compiler, errors, interpreter, ir, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.core.registry import cpu_target

from forager_abm.jit import checks, overloads
from forager_abm.jit.digest import (
    PACKAGE,
    covers,
    function_digest,
    globals_of,
    is_known_module,
    is_plain_function,
    package_of,
)
from forager_abm.jit.instances import SUPER, Instance, type_of
from forager_abm.jit.libraries import LinkedLibrary, deferring_helpers
from forager_abm.jit.lowering import CheckingLower
from forager_abm.jit.messages import refusal, translated

NUMBAS_OWN_FAULTS = (AttributeError, AssertionError, KeyError, NotImplementedError)
untracked: list[Any] = []  # what the compiler has frozen, though no digest would notice its change


@dataclass(frozen=True)
class PlainFunction:
    """Stands for a function that numba has no version of. `functions.py` gives it a type."""

    function: FunctionType
    checked: bool


def _trace_super(self: Any, state: Any, instruction: Any) -> None:
    instance, _, _ = state.pop(), state.pop(), state.pop()
    state.push(instance)
    self.op_LOAD_ATTR(state, instruction)


def _interpret_super(self: Any, instruction: Any, item: str, res: str) -> None:
    """`super().act` becomes an attribute of `self`, which `Resolve` completes."""
    name = SUPER + self.code_names[instruction.arg >> 2]
    self.store(ir.Expr.getattr(self.get(item), name, self.loc), res)


byteflow.TraceRunner.op_LOAD_SUPER_ATTR = _trace_super  # type: ignore[attr-defined]
interpreter.Interpreter.op_LOAD_SUPER_ATTR = _interpret_super  # type: ignore[attr-defined]


class Pass(FunctionPass):
    def __init__(self) -> None:
        FunctionPass.__init__(self)


@register_pass(mutates_CFG=False, analysis_only=False)
class Resolve(Pass):
    """Settles what is known before the types are: plain functions, `super()` and `hasattr`."""

    _name = "forager_resolve"

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        statements = [at for block in code.blocks.values() for at in block.find_insts(ir.Assign)]
        for statement in statements:
            if (value := self._expression(statement.value, state)) is not statement.value:
                statement.value = value
                code._definitions = build_definitions(code.blocks)
        for statement in statements:
            statement.value = self._constant(statement.value, state)
        code._definitions = build_definitions(code.blocks)
        return True

    def _expression(self, value: Any, state: Any) -> Any:
        def source(variable: Any) -> Any:
            return guard(get_definition, state.func_ir, variable)

        def constant(variable: Any) -> Any:
            found = source(variable)
            return found.value if isinstance(found, ir.Global | ir.FreeVar) else None

        operation = value.op if isinstance(value, ir.Expr) else None
        if operation == "getattr" and value.attr.startswith(SUPER):
            function, bases = state.func_id.func, state.args[0].layout.cls.__mro__
            owner = function.__closure__[function.__code__.co_freevars.index("__class__")]
            after = bases.index(owner.cell_contents) + 1
            value.attr = f"{SUPER}{after}.{value.attr.removeprefix(SUPER)}"
        elif operation == "getattr":
            module = constant(value.value)
            found = getattr(module, value.attr, None) if isinstance(module, ModuleType) else None
            if module is np:
                found = overloads.STAND_INS.get(value.attr, found)
            if isinstance(module, ModuleType) and not is_known_module(module):
                _note_if_untracked(found)
            if is_plain_function(found) or isinstance(found, ModuleType):
                return ir.Global(value.attr, found, value.loc)
        elif operation == "call" and constant(value.func) is hasattr:
            kind = _type_ahead(value.args[0], state)
            if isinstance(kind, Instance):
                return ir.Const(kind.has(source(value.args[1]).value), value.loc)
        elif operation == "call" and constant(value.func) is not isinstance:
            for argument in (*value.args, *dict(value.kws).values()):
                if constant(argument) is bool:  # as a dtype, numba knows only NumPy's
                    source(argument).value = np.bool_
        return value

    def _constant(self, value: Any, state: Any) -> Any:
        if not isinstance(value, ir.Global | ir.FreeVar):
            return value
        checks.check_constant(value.value, value.loc)
        if value.value is super or value.name == "__class__":
            return ir.Const(None, value.loc)
        if not checks.is_ours(state.func_id.func):
            _note_if_untracked(value.value)
        if isinstance(value.value, FunctionType) and (loop := overloads.LOOPS.get(value.value)):
            value = ir.Global(loop.__name__, loop, value.loc)
        if not is_plain_function(function := value.value) or _is_overloaded(function):
            return value
        checked = bool(state.flags.boundscheck) and not hasattr(function, "kernel")
        function = getattr(function, "kernel", function)
        return ir.Global(value.name, PlainFunction(function, checked), value.loc)


def _type_ahead(variable: Any, state: Any) -> Any:
    """The type of `self.world` or `self.brains[n]`, which is plain before any type is inferred."""
    source = guard(get_definition, state.func_ir, variable)
    if isinstance(source, ir.Arg):
        return state.args[source.index]
    if not isinstance(source, ir.Expr) or source.op not in ("getattr", "getitem"):
        return None
    owner = _type_ahead(source.value, state)
    if isinstance(owner, Instance) and (field := owner.layout.fields.get(source.attr)):
        return type_of(field.kind)
    return getattr(owner, "dtype", None) if source.op == "getitem" else None


def _note_if_untracked(value: Any) -> None:
    is_theirs = is_plain_function(value) and package_of(value) != PACKAGE
    if value is not ir.UNDEFINED and (not covers(value) or (is_theirs and _is_overloaded(value))):
        untracked.append(value)


def _is_overloaded(function: FunctionType) -> bool:
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context._lookup_global(function) is not None


@register_pass(mutates_CFG=False, analysis_only=True)
class Check(Pass):
    _name = "forager_check"

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                checks.check_statement(statement, state)
        return False


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckingLowering(typed_passes.NativeLowering):
    _name = "forager_lowering"
    lowering_class = CheckingLower  # type: ignore[assignment]


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(Resolve, untyped_passes.InlineClosureLikes)
        passes.add_pass_after(Check, typed_passes.NopythonTypeInference)
        passes.passes = [
            (CheckingLowering if one is typed_passes.NativeLowering else one, description)
            for one, description in passes.passes
        ]
        passes.finalize()
        return [passes]


def compile_function(function: Any, args: Any, checked: bool, kind: type) -> Any:
    """numba's result, in a library of this kind. Python can call any but a `LinkedLibrary`."""
    flags, entry = compiler.Flags(), kind is not LinkedLibrary
    flags.nrt = flags.no_cfunc_wrapper = True
    flags.boundscheck, flags.error_model = checked, "python" if checked else "numpy"
    flags.release_gil = entry
    flags.forceinline = flags.no_compile = flags.no_cpython_wrapper = not entry
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = kind(target.codegen(), function.__name__)
    library.enable_object_caching()
    checks.check_bytecode(function)
    tracked_until = len(untracked)
    try:
        with deferring_helpers(), overloads.brief_errors():
            return compiler.compile_extra(
                typing, target, _renamed(function), args, None, flags, {}, library, Pipeline
            )
    except (errors.NumbaError, errors.UnsupportedBytecodeError, *NUMBAS_OWN_FAULTS) as error:
        del untracked[tracked_until:]
        place = _place_of_error(error) or place_of(function)
        raise refusal(place, translated(error)) from None


def _place_of_error(error: Exception) -> Any:
    """The line that numba names, or else the one whose types it was working out."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    typing = [
        frame.f_locals["constraint"].loc for frame in frames if "constraint" in frame.f_locals
    ]
    places = getattr(error, "loc", None), *typing[-1:]
    return next((place for place in places if place and place.line), None)


def place_of(function: FunctionType) -> Any:
    return ir.Loc(function.__code__.co_filename, function.__code__.co_firstlineno)


def _renamed(function: Any) -> FunctionType:
    """A copy with a symbol of its own. It is of this module, as a worker may lack the user's."""
    code, namespace = function.__code__, function.__globals__ | globals_of(function)
    renamed = FunctionType(code, namespace, None, function.__defaults__, function.__closure__)
    renamed.__qualname__ = f"{function.__qualname__}_{function_digest(function)}"
    renamed.__module__ = __name__
    return renamed
