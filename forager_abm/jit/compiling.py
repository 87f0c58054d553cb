"""Tells whoever listens that the compiler is at work. It does not load numba."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

NOTICE = "Compiling, which takes some seconds. The result is kept for the next time."
NOTICE_AFTER, SAME_WAIT_WITHIN = 1.0, 10.0  # seconds


class NotCompiledYetError(Exception):
    """Inside `without_compiling`, something needed the compiler."""


class ConsoleNotice:
    """One line for a wait of over a second, however many pieces are compiled during it."""

    def __init__(self) -> None:
        self.waited, self.last_heard, self.has_spoken = 0.0, 0.0, False
        self.timer: threading.Timer | None = None

    def __call__(self, is_compiling: bool) -> None:
        now = time.monotonic()
        since, self.last_heard = now - self.last_heard, now
        if self.timer:
            self.timer.cancel()
        if not is_compiling:
            self.waited += since
            return
        if since > SAME_WAIT_WITHIN:
            self.waited, self.has_spoken = 0.0, False
        self.timer = threading.Timer(NOTICE_AFTER - self.waited, self._speak)
        self.timer.daemon = True
        self.timer.start()

    def _speak(self) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            with suppress(OSError, ValueError):  # the console may be closed
                print(NOTICE, file=sys.stderr, flush=True)


listeners: list[Callable[[bool], object]] = [ConsoleNotice()]
"""Each is called with True as this process begins to compile, and with False as it stops."""

_lock = threading.RLock()
_under_way: list[None] = []  # one for each compile, in any thread
_is_allowed = ContextVar("compiling is allowed", default=True)


@contextmanager
def compiling() -> Iterator[None]:
    """Around all the compiler's work. Loading what it has made earlier does not count."""
    if not _is_allowed.get():
        raise NotCompiledYetError
    try:
        with _lock:
            _under_way.append(None)
            _tell(True, len(_under_way) == 1)
        yield
    finally:
        with _lock:
            _under_way.pop()
            _tell(False, not _under_way)


@contextmanager
def without_compiling() -> Iterator[None]:
    with _is_allowed.set(False):
        yield


def _tell(is_compiling: bool, is_news: bool) -> None:
    for listener in tuple(listeners) if is_news else ():
        listener(is_compiling)
