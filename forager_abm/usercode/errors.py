"""When a user's code fails: whose it was, and at which line."""

import traceback
from collections.abc import Iterable, Iterator
from types import CodeType

from forager_abm.core.contract import is_built_in
from forager_abm.usercode.origins import is_users_file


class UserCodeError(ValueError):
    """A user's code broke a rule, or raised an exception, which is this one's cause."""


def users_line(error: BaseException) -> traceback.FrameSummary | None:
    """The innermost line of the user's on the way to this error."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return next((frame for frame in frames if is_users_file(frame.filename)), None)


def place_of_fault(error: BaseException) -> tuple[str, int] | None:
    """The user's file and line that are behind an error, or behind its cause."""
    cause = error.__cause__
    if isinstance(cause, SyntaxError) and cause.filename and cause.lineno:
        return cause.filename, cause.lineno
    line = users_line(cause or error)
    return (line.filename, line.lineno or 0) if line else None


def describe_failure(error: BaseException) -> str:
    line = users_line(error)
    where = f" ({line.filename}, line {line.lineno})" if line else ""
    return f"{type(error).__name__}: {error}{where}"


def culprit(error: BaseException, suspects: Iterable[type]) -> type | None:
    """The class in one of whose methods the error arose."""
    methods = [(cls, code) for cls in suspects for code in _methods(cls)]
    for frame in traceback.extract_tb(error.__traceback__):
        for cls, code in methods:  # by file and line, which is all that compiled code reports
            lines = (line for *_, line in code.co_lines())
            if code.co_filename == frame.filename and frame.lineno in lines:
                return cls
    return None


def _methods(cls: type) -> Iterator[CodeType]:
    for base in cls.__mro__:
        for member in () if is_built_in(base) else vars(base).values():
            if code := getattr(getattr(member, "fget", member), "__code__", None):
                yield code
