"""Refuses what numba would compile into another result than Python gives."""

import dis
import operator
import random
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.ir_utils import get_definition, guard

from forager_abm.jit.instances import Instance, type_of
from forager_abm.jit.messages import refusal

OWN_DICE = "compiled code has its own copy of this generator, which no seed repeats. Use setup.rng"
WIDTHS = (types.Boolean, types.Integer, types.Float)


def check_constant(value: Any, place: Any) -> None:
    """A module's or a closure's value, which numba builds into the code."""
    owner = getattr(value, "__self__", value)
    generators = (random.Random, np.random.RandomState, np.random.Generator)
    if value is random or value is np.random or isinstance(owner, generators):
        raise refusal(place, OWN_DICE)


def check_statement(statement: Any, state: Any) -> None:
    """After numba has worked out the types."""
    if isinstance(statement, ir.SetAttr):
        if isinstance(owner := state.typemap[statement.target.name], Instance):
            _check_assignment(statement, owner, state)
    elif isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
        is_ours = state.func_id.func.__globals__.get("__name__", "").startswith("forager_abm.")
        if not is_ours and (problem := _problem_with(statement.value, state)):
            raise refusal(statement.loc, problem)


def _problem_with(expression: Any, state: Any) -> str | None:
    if expression.op not in ("unary", "binop", "inplace_binop"):
        return None
    operation = expression.immutable_fn if expression.op == "inplace_binop" else expression.fn
    operands = [expression.value] if expression.op == "unary" else [expression.lhs, expression.rhs]
    kinds = [state.typemap[operand.name] for operand in operands]
    left, right = kinds[0], kinds[-1]
    are_truths = all(isinstance(kind, types.Boolean) for kind in kinds)
    if are_truths and operation in (operator.add, operator.sub, operator.invert):
        return "NumPy and Python count with True differently. Use int(...), or `not`"
    if (
        operation in (operator.is_, operator.is_not)
        and isinstance(right, WIDTHS)
        and left != types.none
    ):
        return "`is` does not compare values. Use =="
    if operation is operator.pow and all(isinstance(kind, types.Integer) for kind in kinds):
        is_safe = getattr(right, "literal_value", -1) >= 0
        return None if is_safe else "a negative power would be 0. Write the base as a float"
    if expression.op == "inplace_binop" and isinstance(left, types.Array):
        sources = [_sliced(operand, state) for operand in operands]
        if sources[0] and sources[0] == sources[1]:
            return "these slices may overlap. Add .copy() to the right-hand one"
    return None


def _sliced(variable: Any, state: Any) -> str | None:
    """The name of the array that this is a slice of, if it is one."""
    source = guard(get_definition, state.func_ir, variable)
    if not isinstance(source, ir.Expr) or source.op not in ("getitem", "static_getitem"):
        return None
    index = source.index if source.op == "getitem" else source.index_var
    if index is None or "slice" not in str(state.typemap[index.name]):
        return None
    whole = guard(get_definition, state.func_ir, source.value)
    is_attribute = isinstance(whole, ir.Expr) and whole.op == "getattr"
    return str(whole.attr if is_attribute else source.value.unversioned_name)


def check_bytecode(function: Any) -> None:
    """Before anything else."""
    is_ours = function.__globals__.get("__name__", "").startswith("forager_abm.")
    for instruction in dis.get_instructions(function):
        place = ir.Loc(function.__code__.co_filename, instruction.positions.lineno)  # type: ignore[union-attr]
        if instruction.opname in ("STORE_GLOBAL", "IMPORT_NAME"):
            raise refusal(place, "a method cannot import, or change a global. Do that in __init__")
        if instruction.opname == "LOAD_FAST_CHECK" and not is_ours:
            raise refusal(place, f"{instruction.argval} may have no value here. Give it one first")


def _check_assignment(statement: Any, owner: Instance, state: Any) -> None:
    name, given = f"self.{statement.attr}", state.typemap[statement.value.name]
    kind = getattr(owner.layout.fields.get(statement.attr), "kind", ("property",))
    if kind[0] == "array":
        if not _is_in_place(statement, state.func_ir):
            problem = f"{name} cannot become another array. Fill it instead: {name}[:] = ..."
            raise refusal(statement.loc, problem)
    elif kind[0] not in ("bool", "int", "float", "tuple"):
        problem = f"{name} cannot change. Start it as a number, such as -1, or as an array"
        raise refusal(statement.loc, problem)
    elif not _fits(given, held := type_of(kind)):
        problem = f"{name} began as {held}, and cannot hold {types.unliteral(given)}"
        raise refusal(statement.loc, f"{problem}. For fractions, start it as 0.0 in __init__")


def _is_in_place(statement: Any, code: Any) -> bool:
    """Whether this is the end of `self.q += ...`."""
    value = guard(get_definition, code, statement.value)
    if not isinstance(value, ir.Expr) or value.op != "inplace_binop":
        return False
    left = guard(get_definition, code, value.lhs)
    return isinstance(left, ir.Expr) and left.op == "getattr" and left.attr == statement.attr


def _fits(given: Any, held: Any) -> bool:
    if isinstance(held, types.BaseTuple):
        same_length = isinstance(given, types.BaseTuple) and len(given) == len(held)
        return same_length and all(map(_fits, given, held, strict=True))
    widest = next(index for index, width in enumerate(WIDTHS) if isinstance(held, width))
    return isinstance(given, WIDTHS[: widest + 1])
