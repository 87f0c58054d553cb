"""Holds Ctrl-C back for a moment, so that it never leaves a run half updated."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_pressed: list[Any] = []


def is_pending() -> bool:
    return bool(_pressed) and threading.current_thread() is threading.main_thread()


def _note(number: int, frame: Any) -> None:
    if _pressed:  # a second press does not wait
        raise KeyboardInterrupt
    _pressed.append(frame)


@contextmanager
def held(wanted: bool = True) -> Iterator[None]:
    """Ctrl-C takes effect when the block ends. Long work should stop early if one `is_pending`."""
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.getsignal(signal.SIGINT) if wanted and is_main else None
    if not callable(handler) or handler is _note:
        yield
        return
    signal.signal(signal.SIGINT, _note)
    try:
        yield
    finally:
        try:
            signal.signal(signal.SIGINT, handler)
        finally:
            pressed, _pressed[:] = _pressed[:], []
        if pressed:
            handler(signal.SIGINT, pressed[0])
