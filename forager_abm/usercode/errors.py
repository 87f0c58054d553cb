"""When a user's code fails: whose it was, and where."""

import contextlib
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType

from forager_abm.core.offers import is_built_in

PACKAGE = str(Path(__file__).parents[1])


class UserCodeError(ValueError):
    """A user's world or brain broke a rule, or raised an exception, which is this one's cause."""


def describe_failure(error: BaseException) -> str:
    """The exception, and the innermost line of the user's on the way to it."""
    theirs = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((PACKAGE, contextlib.__file__))
    ]
    own = [frame for frame in theirs if frame.filename == theirs[0].filename]
    where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{where}"


def culprit(error: BaseException, suspects: Iterable[type]) -> type | None:
    """The class in one of whose methods the error arose."""
    frames = traceback.extract_tb(error.__traceback__)
    suspects = list(suspects)
    for frame in frames:
        for cls in suspects:
            if any(_holds(code, frame) for code in _codes(cls)):
                return cls
    return None


def _codes(cls: type) -> Iterator[CodeType]:
    for base in cls.__mro__:
        for member in () if is_built_in(base) else vars(base).values():
            if code := getattr(getattr(member, "fget", member), "__code__", None):
                yield code


def _holds(code: CodeType, frame: traceback.FrameSummary) -> bool:
    lines = (line for *_, line in code.co_lines())
    return code.co_filename == frame.filename and frame.lineno in lines
