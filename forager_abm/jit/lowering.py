"""From numba's typed code to LLVM's, with the checks that Python makes, and errors with a line."""

import math
import operator
from functools import partial
from typing import Any

from numba.core import cgutils, types
from numba.core.callconv import CPUCallConv
from numba.core.cpu import CPUContext
from numba.core.lowering import Lower
from numba.core.utils import INPLACE_BINOPS_TO_OPERATORS
from numba.np.arrayobj import extents_may_overlap, get_array_memory_extents

from forager_abm.jit.checks import is_ours
from forager_abm.jit.reductions import loop_for

IN_PLACE = set(INPLACE_BINOPS_TO_OPERATORS.values())
TO_WHOLE = (int, round, math.floor, math.ceil, math.trunc)
WRONG_SHAPE = "the array on the right has another shape than the slice that it should fill"


class LocatingConvention(CPUCallConv):
    """Gives an error such as an index out of bounds its file and line."""

    def build_excinfo_struct(self, exc: Any, exc_args: Any, loc: Any, func_name: Any) -> Any:
        lower = self.context.lower
        if loc is None and lower.fndesc is self.context.fndesc:  # not in numba's own helpers
            loc, func_name = lower.loc, lower.fndesc.qualname
        return super().build_excinfo_struct(exc, exc_args, loc, func_name)

    def return_status_propagate(self, builder: Any, status: Any) -> None:
        """An error from one of numba's helpers has no line of the user's, so it is raised anew."""
        if self.context.is_filling_a_slice and self.context.lower.fndesc is self.context.fndesc:
            self.return_user_exc(builder, ValueError, (WRONG_SHAPE,))
        else:
            super().return_status_propagate(builder, status)


class CheckingContext(CPUContext):
    call_conv = property(LocatingConvention)
    is_filling_a_slice = False

    def get_function(self, function: Any, signature: Any, *more: Any, **keywords: Any) -> Any:
        key = getattr(function, "typing_key", None)
        if key and (loop := loop_for(key, (whole := signature.as_function()).args)):
            return lambda builder, values, *_: self.compile_internal(builder, loop, whole, values)
        check = self._check_for(key, signature) if key and self.enable_boundscheck else None
        if check == self._index:
            return partial(self._index, key, signature)
        usual = super().get_function(function, signature, *more, **keywords)
        return partial(check, usual, signature) if check else usual

    def _check_for(self, function: Any, signature: Any) -> Any:
        """What stands in for numba's own operation, where that would go wrong in silence."""
        args = signature.args
        is_indexing = function in (operator.getitem, operator.setitem)
        if is_indexing and _is_plain(*args[:2]):
            return self._index
        if self.lower.fndesc is not self.fndesc or is_ours(self.lower.func_ir.func_id.func):
            return None
        if is_indexing and _is_array(args):
            return self._slice_or_mask
        if function in IN_PLACE and _is_array(args) and _is_array(args[1:]):
            return self._in_place
        if not isinstance(signature.return_type, types.Integer):
            return None
        if function in TO_WHOLE and isinstance(args[0], types.Float):
            return self._to_whole
        is_power = function in (pow, operator.pow, operator.ipow)
        return self._power if is_power and isinstance(args[1], types.Integer) else None

    def _raise_if(self, builder: Any, condition: Any, error: type, message: str) -> None:
        with builder.if_then(condition, likely=False):
            self.call_conv.return_user_exc(builder, error, (message,))

    def _to_whole(self, usual: Any, _: Any, builder: Any, values: Any, *more: Any) -> Any:
        number = values[0]
        is_outside = builder.or_(
            builder.fcmp_unordered(">=", number, number.type(2.0**63)),
            builder.fcmp_unordered("<", number, number.type(-(2.0**63))),
        )
        problem = "cannot convert infinity, NaN or a float past 2**63 to a whole number"
        self._raise_if(builder, is_outside, OverflowError, problem)
        return usual(builder, values, *more)

    def _power(self, usual: Any, signature: Any, builder: Any, values: Any, *more: Any) -> Any:
        power = values[1]
        if isinstance(power, int):  # written as a constant
            is_negative = cgutils.true_bit if power < 0 else cgutils.false_bit
        else:
            wide = self.cast(builder, power, signature.args[1], types.int64)
            is_negative = cgutils.is_neg_int(builder, wide)
        problem = "a whole number to a negative power would be 0. Write the base as a float"
        self._raise_if(builder, is_negative, ValueError, problem)
        return usual(builder, values, *more)

    def _slice_or_mask(self, usual: Any, signature: Any, builder: Any, values: Any, *_: Any) -> Any:
        shape = self._shape(builder, signature.args[0], values[0])
        axis = 0
        for kind, part in _parts(builder, signature.args[1], values[1]):
            if kind == types.ellipsis:  # the comparison of both speeds is left to check the rest
                break
            if isinstance(kind, types.Array) and kind.dtype == types.boolean:
                for length in self._shape(builder, kind, part):
                    is_wrong = builder.icmp_signed("!=", length, shape[axis])
                    problem = "the boolean mask has another length than the array"
                    self._raise_if(builder, is_wrong, IndexError, problem)
                    axis += 1
            else:
                axis += kind != types.none
        self.is_filling_a_slice = _is_array(signature.args[2:])
        try:
            return usual(builder, values)
        finally:
            self.is_filling_a_slice = False

    def _in_place(self, usual: Any, signature: Any, builder: Any, values: Any, *_: Any) -> Any:
        """`a += a.T` reads from a copy, as in NumPy, since the two sides share memory."""
        kind, extents = signature.args[1], []
        for one, value in zip(signature.args, values, strict=True):
            array = self.make_array(one)(self, builder, value)
            sizes = (cgutils.unpack_tuple(builder, part) for part in (array.shape, array.strides))
            extents += get_array_memory_extents(self, builder, one, array, *sizes, array.data)
        source = cgutils.alloca_once_value(builder, values[1])
        overlaps = extents_may_overlap(self, builder, *extents)
        with builder.if_then(overlaps, likely=False):
            copy = (lambda a: a.T.copy().T) if kind.layout == "F" else (lambda a: a.copy())
            builder.store(self.compile_internal(builder, copy, kind(kind), [values[1]]), source)
        result = usual(builder, [values[0], builder.load(source)])
        with builder.if_then(overlaps, likely=False):
            self.nrt.decref(builder, kind, builder.load(source))
        return result

    def _shape(self, builder: Any, kind: Any, array: Any) -> list[Any]:
        shape = self.make_array(kind)(self, builder, array).shape
        return list(cgutils.unpack_tuple(builder, shape))

    def _index(self, function: Any, signature: Any, builder: Any, values: Any, *_: Any) -> Any:
        """`array[i, j]` with one test for each index. numba's own takes five instructions more."""
        (array_type, index_type, *rest), (array, index, *value) = signature.args, values
        is_tuple = isinstance(index_type, types.BaseTuple)
        parts, shape = _parts(builder, index_type, index), self._shape(builder, array_type, array)
        indices = [
            self._within(builder, self.cast(builder, part, kind, types.intp), length)
            for (kind, part), length in zip(parts, shape, strict=False)
        ]
        unsigned = types.UniTuple(types.uintp, len(indices)) if is_tuple else types.uintp
        index = self.make_tuple(builder, unsigned, indices) if is_tuple else indices[0]
        signature = signature.replace(args=(array_type, unsigned, *rest))
        unchecked = self.subtarget(enable_boundscheck=False, is_filling_a_slice=_is_array(rest))
        return unchecked.get_function(function, signature)(builder, [array, index, *value])

    def _within(self, builder: Any, index: Any, length: Any) -> Any:
        place = cgutils.alloca_once_value(builder, index)
        with builder.if_then(builder.icmp_unsigned(">=", index, length), likely=False):
            builder.store(from_the_end := builder.add(index, length), place)
            is_outside = builder.icmp_unsigned(">=", from_the_end, length)
            self._raise_if(builder, is_outside, IndexError, "index is out of bounds")
        return builder.load(place)


def _parts(builder: Any, kind: Any, index: Any) -> list[tuple[Any, Any]]:
    """The type and the value of each part of an index."""
    if isinstance(kind, types.BaseTuple):
        return list(zip(kind, cgutils.unpack_tuple(builder, index), strict=True))
    return [(kind, index)]


def _is_array(args: Any) -> bool:
    """Whether the first of these types is an array."""
    return bool(args) and isinstance(args[0], types.Array)


def _is_plain(array: Any, index: Any) -> bool:
    """Whether this is an array, indexed by whole numbers alone."""
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    is_array = type(array) is types.Array
    return is_array and bool(parts) and all(isinstance(part, types.Integer) for part in parts)


class CheckingLower(Lower):
    def init(self) -> None:
        super().init()
        self.context.__class__, self.context.lower = CheckingContext, self
        self.context.error_model = type(self.context.error_model)(self.context.call_conv)
