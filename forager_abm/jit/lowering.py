"""From numba's typed code to LLVM's, with cheap bounds checks and errors that know their line."""

import operator
from functools import partial
from typing import Any

from numba.core import cgutils, types
from numba.core.callconv import CPUCallConv
from numba.core.cpu import CPUContext
from numba.core.lowering import Lower


class LocatingConvention(CPUCallConv):
    """Gives an error such as an index out of bounds its file and line."""

    def build_excinfo_struct(self, exc: Any, exc_args: Any, loc: Any, func_name: Any) -> Any:
        lower = self.context.lower
        if loc is None and lower.fndesc is self.context.fndesc:  # not in numba's own helpers
            loc, func_name = lower.loc, lower.fndesc.qualname
        return super().build_excinfo_struct(exc, exc_args, loc, func_name)


class CheckingContext(CPUContext):
    call_conv = property(LocatingConvention)

    def get_function(self, function: Any, signature: Any, *more: Any, **keywords: Any) -> Any:
        is_indexing = getattr(function, "typing_key", None) in (operator.getitem, operator.setitem)
        if is_indexing and self.enable_boundscheck and _is_plain(*signature.args[:2]):
            return partial(self._index, function.typing_key, signature)
        return super().get_function(function, signature, *more, **keywords)

    def _index(self, function: Any, signature: Any, builder: Any, values: Any, *_: Any) -> Any:
        """`array[i, j]` with one test for each index. numba's own takes five instructions more."""
        (array_type, index_type, *rest), (array, index, *value) = signature.args, values
        is_tuple = isinstance(index_type, types.BaseTuple)
        parts = (
            zip(index_type, cgutils.unpack_tuple(builder, index), strict=True)
            if is_tuple
            else [(index_type, index)]
        )
        shape = cgutils.unpack_tuple(
            builder, self.make_array(array_type)(self, builder, array).shape
        )
        indices = [
            self._within(builder, self.cast(builder, part, kind, types.intp), length)
            for (kind, part), length in zip(parts, shape, strict=False)
        ]
        unsigned = types.UniTuple(types.uintp, len(indices)) if is_tuple else types.uintp
        index = self.make_tuple(builder, unsigned, indices) if is_tuple else indices[0]
        signature = signature.replace(args=(array_type, unsigned, *rest))
        unchecked = self.subtarget(enable_boundscheck=False).get_function(function, signature)
        return unchecked(builder, [array, index, *value])

    def _within(self, builder: Any, index: Any, length: Any) -> Any:
        place = cgutils.alloca_once_value(builder, index)
        with builder.if_then(builder.icmp_unsigned(">=", index, length), likely=False):
            builder.store(from_the_end := builder.add(index, length), place)
            with builder.if_then(builder.icmp_unsigned(">=", from_the_end, length), likely=False):
                self.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        return builder.load(place)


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
