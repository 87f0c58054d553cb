"""Whether a job is large enough to repay the compiler. Work is counted in steps, never timed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from forager_abm.core.contract import is_built_in
from forager_abm.jit import is_compiled
from forager_abm.jit.calling import has_added_up
from forager_abm.jit.decorators import JIT_IS_OFF
from forager_abm.params.runs import RunParams
from forager_abm.usercode.origins import is_users_file

SMALL_JOB = 120_000  # plain steps at most, of about 10 µs. Most episodes end well before the limit
LINES_PER_STEP = 60  # of a user's code, that take about as long as a plain step
LONGEST_SAMPLE = 1000  # cycles
UNSAMPLED_COST = 10  # what a sweep takes a step of a user's class to cost


def compiles(params: RunParams, is_large: bool) -> bool:
    """Whether a job of this size runs as machine code."""
    is_wanted = is_large if params.compile == "auto" else params.compile == "always"
    return is_wanted and not JIT_IS_OFF and all(map(is_compiled, classes_of(params)))


def is_exact(params: RunParams) -> bool:
    """Whether both speeds give the same bits. A user's class may differ by rounding."""
    return all(map(is_built_in, classes_of(params)))


def classes_of(params: RunParams) -> tuple[Any, ...]:
    return params.world_class, *params.brain_classes


def step_cost(params: RunParams) -> float:
    """How many plain steps a forager's step is worth, in Python."""
    costly = (cls for cls in classes_of(params) if hasattr(cls, "step_cost"))
    return max((float(cls.step_cost(params)) for cls in costly), default=1.0)


def most_work(params: RunParams, more_episodes: int = 0) -> float:
    """In plain steps, if every episode lasts until the limit."""
    steps = (params.episodes + more_episodes) * params.max_steps_per_episode * params.foragers
    return steps * step_cost(params)


def is_large(params: RunParams, work: float) -> bool:
    """Where the speed cannot change a bit, many small jobs in one process count as a large one."""
    return work > SMALL_JOB or (is_exact(params) and has_added_up(classes_of(params)))


def count(params: RunParams, cycles: float) -> None:
    has_added_up(classes_of(params), cycles * params.foragers * step_cost(params))


class LineCount:
    """Counts the lines of a user's code in a run's first cycles, as a step may hold long loops."""

    def __init__(self, params: RunParams) -> None:
        self.cycles = min(params.max_steps_per_episode + 1, LONGEST_SAMPLE)  # that are counted
        share = self.cycles / (params.episodes * params.max_steps_per_episode)
        self.lines, self.most = 0, SMALL_JOB * LINES_PER_STEP * share

    @property
    def is_large(self) -> bool:
        return self.lines > self.most

    @contextmanager
    def counting(self) -> Iterator[None]:
        def count(*_: Any) -> Any:
            self.lines += 1
            return count

        if sys.gettrace():  # a debugger's
            yield
            return
        sys.settrace(lambda frame, *_: count if _is_users(frame.f_code.co_filename) else None)
        try:
            yield
        finally:
            sys.settrace(None)


_is_users = cache(is_users_file)
