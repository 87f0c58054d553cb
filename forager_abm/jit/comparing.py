"""Finds out whether a user's methods do the same compiled as in Python, by trying both.

A stretch is played in Python, on a copy. Calls of the user's methods on the way are each made again
as machine code, from the same state, so a difference names its method and rounding never builds up.
"""

import io
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from traceback import walk_tb
from types import FunctionType
from typing import Any

import numpy as np
from numba.core import ir

from forager_abm.jit.copying import Copier, TooLargeError, values_in
from forager_abm.jit.decorators import CompileError
from forager_abm.jit.digest import KNOWN_TO_NUMBA
from forager_abm.jit.functions import arguments_as_compiled
from forager_abm.jit.messages import refusal
from forager_abm.jit.packing import Layout, Packed

type Values = dict[str, Any]
"""By name, all the numbers and arrays that a call gave or could have changed."""

# Work is counted in lines of Python, not in seconds, so a verdict is the same on any machine.
BYTES_PER_LINE, LINES_PER_COMPARISON = 2000, 400
ALWAYS_COMPARED, THEN_EVERY = 30, 7  # calls of each method
RELATIVE, ABSOLUTE = 1e-4, 1e-7  # what rounding may do, in float32 too
NUDGES = 24


class OutOfLines(BaseException):
    """Ends a stretch. No `except Exception` of a user's can catch it."""


class Comparison:
    """`compile_method(layout, name, types)` gives one method as machine code, or None."""

    def __init__(self, compile_method: Callable[..., Any], lines: int) -> None:
        self.compile_method, self.lines = compile_method, lines
        self.calls: Counter[FunctionType] = Counter()
        self.bytes: dict[Layout, int] = {}
        self.is_inside_a_call = False

    def play(self, packed: Packed, name: str, arguments: tuple[Any, ...]) -> bool:
        """Make this call over and over, on a copy. Says whether that was a fair trial."""
        has_finished_once = False
        with redirect_stdout(io.StringIO()), np.errstate(all="ignore"), self._counting_lines():
            try:
                copier = Copier(on_instance=self._watch)
                method = getattr(copier.instance(packed.instance, packed.layout), name)
                arguments, calls_before = copier.value(arguments), -1
                while self.calls.total() > calls_before:  # until it reaches no method of a user's
                    calls_before = self.calls.total()
                    method(*arguments)
                    has_finished_once = True
            except OutOfLines:
                pass
            except CompileError:
                raise
            except TooLargeError:
                return False
            except Exception:  # the real run raises it in its turn, if it ever gets there
                return has_finished_once
        return True

    @contextmanager
    def _counting_lines(self) -> Iterator[None]:
        def count(*_: Any) -> Any:
            self.lines -= 1
            if self.lines < 0:
                raise OutOfLines
            return count

        def trace(frame: Any, *_: Any) -> Any:
            module = frame.f_globals.get("__name__", "")
            is_machinery = module.startswith(__package__) or module.split(".")[0] in KNOWN_TO_NUMBA
            return None if is_machinery else count

        with _tracing(trace):
            yield

    def _watch(self, instance: Any, layout: Layout) -> None:
        for name, function in layout.users_methods.items():
            vars(instance)[name] = partial(self._call, instance, layout, name, function)

    def _call(
        self, instance: Any, layout: Layout, name: str, function: Any, /, *args: Any, **kws: Any
    ) -> Any:
        in_python = partial(function, instance, *args, **kws)
        if self.is_inside_a_call or kws:
            return in_python()
        self.calls[function] += 1
        self.lines -= self.bytes.get(layout, 0) // BYTES_PER_LINE
        is_due = self.calls[function] <= ALWAYS_COMPARED or self.calls[function] % THEN_EVERY == 0
        compiled_for = is_due and arguments_as_compiled(layout, function, args)
        if is_due and not compiled_for:
            return in_python()  # the methods that it calls may still be compared
        self.is_inside_a_call = True
        try:
            if not compiled_for:
                return in_python()
            return self._compare(Call(instance, layout, name, *compiled_for), in_python)
        finally:
            self.is_inside_a_call = False

    def _compare(self, call: Call, in_python: Callable[[], Any]) -> Any:
        before, self.bytes[call.layout] = call.copy(copier := Copier()), copier.bytes
        self.lines -= LINES_PER_COMPARISON
        try:
            result = in_python()
        except Exception as error:
            if self._compiled(before) is None:
                raise
            raise _missed(call, error) from None
        if (compiled := self._compiled(before)) is not None:  # an error is never silent
            python = call.values(result)
            differences = _differences(python, compiled)
            if differences and not self._is_rounding(before, python, differences):
                raise _refusal(call, python, compiled, differences)
        return result

    def _compiled(self, before: Call) -> Values | None:
        """What the call does as machine code, unless it raises an error."""
        with _tracing(None), suppress(Exception):
            call = before.copy(Copier(as_packed=True))
            packed = Packed(call.instance)
            code = self.compile_method(call.layout, call.name, call.types)
            if code and packed.layout.name == call.layout.name:
                result = code.entry_point(packed.address, call.arguments)
                packed.unpack()
                return call.values(result)
        return None

    def _is_rounding(self, before: Call, python: Values, differences: Values) -> bool:
        """Tries again with each float moved by about a rounding. A true difference outlasts that.

        After a tie, the two speeds then agree, or Python's own answer moves where they differed.
        """
        lines, rng = self.lines, np.random.default_rng(0)
        try:
            for _ in range(NUDGES):
                call, self.lines = before.copy(Copier(nudges=rng)), 2 * lines + 10_000
                start = call.copy(Copier())
                with self._counting_lines(), suppress(Exception, OutOfLines):
                    again = call.values(getattr(call.instance, call.name)(*call.arguments))
                    moved, compiled = _differences(python, again), self._compiled(start)
                    if compiled is not None and not _differences(again, compiled):
                        return True
                    if any(np.any(moved.get(name, False) & at) for name, at in differences.items()):
                        return True
            return False
        finally:
            self.lines = lines - NUDGES * LINES_PER_COMPARISON


class Call:
    """A method's instance and arguments, with the numba types that it was compiled for."""

    def __init__(
        self, instance: Any, layout: Layout, name: str, arguments: tuple[Any, ...], types: Any
    ) -> None:
        self.instance, self.layout, self.name = instance, layout, name
        self.arguments, self.types = arguments, types
        self.code = layout.users_methods[name].__code__

    def __str__(self) -> str:
        return f"{self.layout.cls.__name__}.{self.name}"

    def copy(self, copier: Copier) -> Call:
        instance = copier.instance(self.instance, self.layout)
        return Call(instance, self.layout, self.name, copier.value(self.arguments), self.types)

    def values(self, result: Any) -> Values:
        found = dict(values_in("its result", result))
        found.update(values_in("self", self.instance, self.layout))
        for name, argument in zip(self.code.co_varnames[1:], self.arguments, strict=False):
            found.update(values_in(name, argument))
        return found


@contextmanager
def _tracing(tracer: Any) -> Iterator[None]:
    usual = sys.gettrace()
    sys.settrace(tracer)
    try:
        yield
    finally:
        sys.settrace(usual)


def _differences(one: Values, other: Values) -> Values:
    """For each value that differs by more than rounding, where it does."""
    found = {}
    for name in one | other:
        first, second = np.asarray(one.get(name)), np.asarray(other.get(name))
        if first.shape != second.shape:
            found[name] = np.True_
        elif first.dtype != second.dtype or first.tobytes() != second.tobytes():
            kinds = {first.dtype.kind, second.dtype.kind}
            if kinds & set("fc") and kinds <= set("biufc"):
                at = ~np.isclose(first, second, RELATIVE, ABSOLUTE, equal_nan=True)
            else:
                at = first.astype(object) != second.astype(object)
            if np.any(at):
                found[name] = at
    return found


def _refusal(call: Call, python: Values, compiled: Values, differences: Values) -> CompileError:
    name, at = next(iter(differences.items()))
    both = [values.get(name) for values in (python, compiled)]
    if np.ndim(at):
        index = np.argwhere(at)[0].tolist()
        name, both = f"{name}{index}", [np.asarray(one)[tuple(index)] for one in both]
    problem = (
        f"after {call}, {name} is {both[0]!s:.60} in Python, but {both[1]!s:.60} compiled. "
        "Write the lines that compute it more plainly, and start fractions as 0.0"
    )
    return refusal(ir.Loc(call.code.co_filename, call.code.co_firstlineno), problem)


def _missed(call: Call, error: Exception) -> CompileError:
    file = call.code.co_filename
    lines = [line for at, line in walk_tb(error.__traceback__) if at.f_code.co_filename == file]
    problem = f"in Python, {call} raises {type(error).__name__}: {error}. Compiled, it would go on"
    return refusal(ir.Loc(file, lines[-1]), problem)
