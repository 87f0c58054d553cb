"""The rules of the course's homework, for `examples/homework/mark.py` and for the site."""

import time
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from forager_abm.core.draws import first_seed
from forager_abm.engine.run import Run
from forager_abm.engine.testing import run_tests
from forager_abm.params.composing import run_params
from forager_abm.params.runs import RunParams
from forager_abm.solver.solve import solve

CYCLES_AT_ONCE = 100


def earns_a_point(test_reward: float, map: str) -> bool:
    """Whether all the tests of a run got the best reward on this map."""
    return test_reward >= solve(map=map).episode_reward - 1e-9


class Result(NamedTuple):
    map: str
    has_point: bool
    failure: Exception | None = None


def marked_runs(brain: Any, marking: dict[str, Any], maps: list[str]) -> Iterator[Result | None]:
    """The runs that a sweep of `marking` makes of one brain, with None between slices of work."""
    seed = first_seed(marking.get("seed", 0))
    for name in maps:
        for replicate in range(marking["replicates"]):
            try:
                params = run_params(marking["world"], brain=brain, map=name, **marking["fixed"])
                reward = yield from _test_reward(params, seed + replicate, marking)
                yield Result(name, earns_a_point(reward, name))
            except Exception as error:  # as in a sweep, the other runs go on
                yield Result(name, False, error)


def _test_reward(params: RunParams, seed: int, marking: Any) -> Generator[None, None, float]:
    """The time between slices does not count towards the timeout."""
    deadline = time.perf_counter() + marking["timeout"]
    run = Run(params, seed)
    while run.episodes_done < params.episodes and time.perf_counter() < deadline:
        run.advance(cycles=CYCLES_AT_ONCE)
        paused = time.perf_counter()
        yield
        deadline += time.perf_counter() - paused
    if time.perf_counter() < deadline:
        reward = run_tests(run, marking["test_episodes"])["reward"].mean()
        if time.perf_counter() < deadline:
            return float(reward)
    raise ValueError(f"a run took more than {marking['timeout']} seconds, and so earned nothing")
