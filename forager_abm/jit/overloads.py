"""Compiled versions of `portable.py`, and of a few calls to NumPy that numba lacks."""
# numba matches the arguments of these functions to the letter, so they have no annotations.
# ruff: noqa: ANN001, ANN002, ANN201, ANN202
# mypy: allow-untyped-defs

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload, overload_attribute, register_jitable
from numba.np import arraymath, arrayobj

from forager_abm.jit import portable
from forager_abm.jit.decorators import CompileError

INLINED = {"jit_options": {"forceinline": True}}
WIDE = (types.int64, types.float64)


@overload(portable.is_whole, **INLINED)
def _is_whole(value):
    answer = isinstance(value, types.Integer | types.Boolean)
    return lambda value: answer


@overload(portable.checked_outcome, **INLINED)
def _checked_outcome(outcome, foragers, is_due):
    parts = list(outcome) if isinstance(outcome, types.BaseTuple) else []
    kinds = [
        getattr(part, "dtype", None) if getattr(part, "ndim", 1) == 1 else None for part in parts
    ]
    if len(kinds) != 2 or not kinds[0] or types.unliteral(kinds[1] or types.none) != types.boolean:
        raise CompileError(f"{portable.STEP_RETURNS}, not {outcome}")

    def of_the_right_lengths(outcome, foragers, is_due):
        if len(outcome[0]) != foragers or len(outcome[1]) != foragers:
            raise ValueError(portable.STEP_RETURNS)
        return outcome

    return of_the_right_lengths


@intrinsic
def _read_only(typing, array):
    kind = array.copy(readonly=True)
    return kind(array), lambda context, builder, _, given: impl_ret_borrowed(
        context, builder, kind, given[0]
    )


@overload(portable.lent, **INLINED)
def _lent(vector):
    if isinstance(vector, types.Array):
        return lambda vector: _read_only(vector)
    return lambda vector: _read_only(np.array(vector))


@overload_attribute(types.BaseNamedTuple, "terminal", **INLINED)
def _terminal(transition):
    if "terminated" in transition.fields:
        return lambda transition: transition.terminated


@overload(np.clip, **INLINED)
def _clip_a_number(a, a_min, a_max):
    if all(isinstance(part, types.Number) for part in (a, a_min, a_max)):
        return lambda a, a_min, a_max: min(max(a, a_min), a_max)


@intrinsic
def _move_bytes(typing, target, source):
    def emit(context, builder, signature, given):
        to, of = (context.make_array(target)(context, builder, array) for array in given)
        cgutils.raw_memmove(builder, to.data, of.data, to.nitems, to.itemsize)

    return types.none(target, source), emit


@overload(np.copyto, **INLINED)
def _copy_to(dst, src):
    def quickly(dst, src):
        if dst.shape != src.shape:
            raise ValueError("np.copyto needs two arrays of one shape here")
        _move_bytes(dst, src)

    if isinstance(src, types.Array) and dst == src.copy(readonly=False) and dst.layout == "C":
        return quickly


def where(*arguments):
    """Stands in for `np.where`. With numbers to choose from, numba's takes ten times as long."""


@overload(where, **INLINED)
def _where(*arguments):
    vector, *numbers = arguments[0] if isinstance(arguments[0], types.BaseTuple) else arguments
    is_vector = isinstance(vector, types.Array) and vector.ndim == 1
    if not (
        is_vector
        and len(numbers) == 2
        and all(one in WIDE for one in map(types.unliteral, numbers))
    ):
        return lambda *arguments: np.where(*arguments)
    kind = np.float64 if types.float64 in numbers else np.int64

    def between_numbers(*arguments):
        condition, if_true, if_false = arguments
        chosen = np.empty(len(condition), kind)
        for index in range(len(condition)):
            chosen[index] = if_true if condition[index] else if_false
        return chosen

    return between_numbers


STAND_INS = {"where": where}


@register_jitable(**INLINED["jit_options"])
def _refuse_shapes(source, target):
    raise ValueError("cannot assign a slice from an array of another shape")


def _check_axis(a, axis):
    """Stands in for numba's `check_axis_bounds`."""


@overload(_check_axis, **INLINED)
def _check_axis_briefly(a, axis):
    def one(a, axis):
        if not -a.ndim <= axis < a.ndim:
            raise ValueError("the array has no such axis")

    def several(a, axis):
        for each in axis:
            _check_axis(a, each)

    if cgutils.is_nonelike(axis) or axis == types.Tuple(()):
        return lambda a, axis: None
    return several if isinstance(axis, types.BaseTuple) else one


@contextmanager
def brief_errors() -> Iterator[None]:
    """numba puts numbers into two of its messages, and compiling that text takes two seconds."""
    usual = arrayobj.raise_with_shape_context, arraymath.check_axis_bounds
    arrayobj.raise_with_shape_context, arraymath.check_axis_bounds = _refuse_shapes, _check_axis
    try:
        yield
    finally:
        arrayobj.raise_with_shape_context, arraymath.check_axis_bounds = usual


def _row_by_row(rows, weights, sums):
    for row in range(len(weights)):
        weight = weights[row]
        for column in range(len(sums)):
            sums[column] += weight * rows[row, column]


def _add_to_each_row(weights, values, rows):
    for row in range(len(weights)):
        weight = weights[row]
        if weight != 0:
            for column in range(len(values)):
                rows[row, column] += weight * values[column]


# Swapped before compiling, so that the machine code is that of the plain loops.
LOOPS = {
    portable.all_at_once: range,
    portable.elementwise: range,
    portable.add_weighted: _row_by_row,
    portable.add_outer: _add_to_each_row,
}
