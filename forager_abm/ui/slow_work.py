"""Slow work, such as 100 seeds, is done for one visitor at a time, and gives way to clicks."""

import threading
import time
from collections.abc import Callable

CROWDED_SECONDS = 0.5  # how long after someone's gesture the server counts as in demand
CROWDED_REST_SECONDS = 0.12
SOON_SECONDS, LATER_SECONDS = 0.02, 0.2


class SlowWork:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._crowded_until = self._resting_until = 0.0
        self._last_visitor = 0

    def note_gesture(self, visitor: object) -> None:
        if self._last_visitor != id(visitor):
            self._last_visitor, self._crowded_until = (
                id(visitor),
                time.monotonic() + CROWDED_SECONDS,
            )

    def take_turn(self, work: Callable[[float], bool], deadline: float) -> float | None:
        """If any work is left, says how soon to ask again. `work(0)` only says whether there is."""
        if not work(0):
            return None
        if not deadline:
            return SOON_SECONDS
        if time.monotonic() < self._resting_until or not self._lock.acquire(blocking=False):
            return LATER_SECONDS
        try:
            work(deadline)
        finally:
            now = time.monotonic()
            self._resting_until = now + CROWDED_REST_SECONDS * (now < self._crowded_until)
            self._lock.release()
        return LATER_SECONDS if self._resting_until > now else SOON_SECONDS


slow_work = SlowWork()
