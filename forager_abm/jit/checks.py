"""Refuses what compiled code has no way to do, such as to change the type of an attribute."""

import dis
import random
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.ir_utils import get_definition, guard

from forager_abm.jit.instances import Instance, type_of
from forager_abm.jit.messages import refusal

OWN_GENERATOR = "compiled code has its own copy of this generator, with no seed. Use setup.rng"
WIDTHS = (types.Boolean, types.Integer, types.Float)


def is_ours(function: Any) -> bool:
    return bool(function.__globals__.get("__name__", "").startswith("forager_abm."))


def check_constant(value: Any, place: Any) -> None:
    """A module's or a closure's value, which numba builds into the code."""
    owner = getattr(value, "__self__", value)
    generators = (random.Random, np.random.RandomState, np.random.Generator)
    if value is random or value is np.random or isinstance(owner, generators):
        raise refusal(place, OWN_GENERATOR)


def check_statement(statement: Any, state: Any) -> None:
    """After numba has worked out the types."""
    if isinstance(statement, ir.SetAttr):
        owner = state.typemap[statement.target.name]
        if isinstance(owner, Instance):
            _check_assignment(statement, owner, state)


def check_bytecode(function: Any) -> None:
    """Before numba reads it."""
    for instruction in dis.get_instructions(function):
        place = ir.Loc(function.__code__.co_filename, instruction.positions.lineno)  # type: ignore[union-attr]
        if instruction.opname in ("STORE_GLOBAL", "IMPORT_NAME"):
            raise refusal(place, "a method cannot import, or change a global. Do that in __init__")
        if instruction.opname == "LOAD_FAST_CHECK" and not is_ours(function):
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
