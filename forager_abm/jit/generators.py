"""NumPy's `Generator` in compiled code, with the everyday calls that numba's own lacks."""
# numba matches the arguments of these functions to the letter, so they have no annotations.
# ruff: noqa: ANN001, ANN202
# mypy: allow-untyped-defs

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.typing.npydecl import parse_dtype
from numba.extending import intrinsic, overload_method, register_model
from numba.np.numpy_support import as_dtype
from numba.np.random import generator_core, random_methods

from forager_abm.jit.messages import advice

INLINED = {"jit_options": {"forceinline": True}}


class Generator(types.NumPyRandomGeneratorType):
    """One that is reached through a pointer. numba's own calls Python, where Ctrl-C is fatal."""


register_model(Generator)(generator_core.NumPyRandomGeneratorTypeModel)
GENERATOR, PCG64 = Generator("Generator"), Generator("Generator(PCG64)")
PCG64_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645


def generator_at(context: Any, builder: Any, kind: Generator, words: list[Any]) -> Any:
    """From the first four words of NumPy's `bitgen_t`."""
    bits = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))(
        context, builder
    )
    bits.state, bits.fnptr_next_uint64, bits.fnptr_next_uint32, bits.fnptr_next_double = words
    generator = cgutils.create_struct_proxy(kind)(context, builder)
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


def _is_given(argument: Any) -> bool:
    return not cgutils.is_nonelike(argument)


def pcg64_place(builder: Any, holder: Any) -> Any:
    """Where its two 128-bit numbers are, which never changes."""
    place = builder.load(builder.inttoptr(holder, ir.IntType(128).as_pointer().as_pointer()))
    place.set_metadata("invariant.load", builder.module.add_metadata([]))
    return place


@intrinsic
def _next_pcg64(typing, bits):
    """O'Neill's PCG XSL RR on NumPy's own state, which saves a call at every step of a run."""

    def emit(context, builder, signature, given):
        wide, word = ir.IntType(128), ir.IntType(64)
        holder = cgutils.create_struct_proxy(bits)(context, builder, value=given[0]).state
        place = pcg64_place(builder, holder)
        state, increment = (builder.load(builder.gep(place, [word(n)]), align=8) for n in (0, 1))
        state = builder.add(builder.mul(state, wide(PCG64_MULTIPLIER)), increment)
        builder.store(state, place, align=8)
        high = builder.trunc(builder.lshr(state, wide(64)), word)
        mixed, turn = builder.xor(high, builder.trunc(state, word)), builder.lshr(high, word(58))
        rotate = builder.module.declare_intrinsic(
            "llvm.fshr", [word], ir.FunctionType(word, [word] * 3)
        )
        return builder.call(rotate, [mixed, mixed, turn])

    return types.uint64(bits), emit


@overload_method(Generator, "random", **INLINED)
def _random(rng, size=None):
    if _is_given(size):
        return lambda rng, size=None: rng.uniform(0.0, 1.0, size)  # which makes the same draws
    if rng == PCG64:
        return lambda rng, size=None: (_next_pcg64(rng.bit_generator) >> np.uint64(11)) * 2.0**-53
    return lambda rng, size=None: generator_core.next_double(rng.bit_generator)


@overload_method(Generator, "integers", **INLINED)
def _integers(rng, low, high=None, size=None, dtype=None, endpoint=False):
    def from_zero(rng, low, high=None, size=None, dtype=None, endpoint=False):
        return rng.integers(0, low, size, dtype, endpoint)

    def one(rng, low, high=None, size=None, dtype=None, endpoint=False):
        bits, span = rng.bit_generator, high - low - (0 if endpoint else 1)
        if span < 0:
            raise ValueError("low >= high")
        if span == 0:
            return np.int64(low)
        if span < 0xFFFFFFFF:
            return low + np.int64(random_methods.buffered_bounded_lemire_uint32(bits, span))
        if span == 0xFFFFFFFF:
            return low + np.int64(generator_core.next_uint32(bits))
        return low + np.int64(random_methods.bounded_lemire_uint64(bits, span))

    def several(rng, low, high=None, size=None, dtype=None, endpoint=False):
        drawn = np.empty(size, np.int64)
        for index in range(drawn.size):
            drawn.flat[index] = rng.integers(low, high, None, None, endpoint)
        return drawn

    if not _is_given(high):
        return from_zero
    if _is_given(dtype) and (kind := _numpy_dtype(dtype)) != np.int64:
        return _narrow_integers(kind, _is_given(size))
    return several if _is_given(size) else one


def _numpy_dtype(dtype):
    is_builtin = isinstance(dtype, types.Function)  # such as `int`
    return np.dtype(dtype.typing_key) if is_builtin else as_dtype(parse_dtype(dtype))


def _narrow_integers(kind, has_size):
    """NumPy cuts several of these from one draw, and so do numba's helpers."""
    if kind.kind not in "biu":
        raise TypingError(advice(f"rng.integers cannot draw {kind}"))
    name = "bool" if kind.kind == "b" else f"uint{8 * kind.itemsize}"
    fill, number = getattr(random_methods, f"random_bounded_{name}_fill"), kind.type
    least, most = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)

    def several(rng, low, high=None, size=None, dtype=None, endpoint=False):
        last = high - (0 if endpoint else 1)
        if not least <= low <= last <= most:
            raise ValueError("low >= high, or one of them does not fit the dtype")
        return fill(rng.bit_generator, low, last - low, size, number)

    def one(rng, low, high=None, size=None, dtype=None, endpoint=False):
        return rng.integers(low, high, 1, dtype, endpoint)[0]

    return several if has_size else one


@overload_method(Generator, "choice", **INLINED)
def _choice(rng, a, size=None, p=None):
    if _is_given(size):
        raise TypingError(advice("rng.choice draws one at a time here. Leave out size"))
    if not isinstance(a, types.Integer):
        return lambda rng, a, size=None, p=None: a[rng.choice(len(a), p=p)]
    if not _is_given(p):
        return lambda rng, a, size=None, p=None: rng.integers(0, a)

    def weighted(rng, a, size=None, p=None):
        probs = np.asarray(p)
        totals = probs.cumsum()
        if len(probs) != a or probs.min() < 0 or not abs(totals[-1] - 1) < 1e-4:
            raise ValueError("p needs a probability for each choice, and they must sum to 1")
        return np.searchsorted(totals / totals[-1], rng.random(), side="right")

    return weighted
