"""Whether a job is large enough to repay the compiler. Work is counted in steps, never timed."""

from typing import Any

from forager_abm.core.contract import is_built_in
from forager_abm.jit import is_compiled
from forager_abm.jit.calling import has_added_up
from forager_abm.jit.decorators import JIT_IS_OFF
from forager_abm.params.runs import RunParams

SMALL_JOB = 120_000  # plain steps at most, of about 10 µs. Most episodes end well before the limit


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
