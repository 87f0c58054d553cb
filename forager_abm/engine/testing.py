"""Test episodes: at full speed after training, or on a copy of a run that is under way."""

import numpy as np

from forager_abm.engine.run import Run, guarded
from forager_abm.usercode.copying import Snapshot
from forager_abm.usercode.seeding import GlobalGenerators


@guarded
def run_tests(run: Run, episodes: int, compiles: bool | None = None) -> np.ndarray:
    """A row for each test episode and forager, as a model's `test_episode` would give them."""
    rows = np.zeros((episodes, run.params.foragers), run.rows.dtype)
    for episode in rows:
        with run.caller(compiles) as call:
            call("test", run.env.max_steps)
        run.cycle.report(episode)
        run.end_test()
    return rows


@guarded
def try_out(run: Run, number: int) -> np.ndarray:
    """The rows of a test episode on a copy of the run."""
    return run_tests(copy_to_test(run, number), 1, compiles=False)[0]  # type: ignore[no-any-return]


@guarded
def copy_to_test(run: Run, number: int) -> Run:
    """A copy of the run, at the start of an episode. Each number has its own random draws."""
    chance = np.random.default_rng([run.seed, number])
    keep = run.recorder and run.recorder.keep
    holders = run.guard.state.own if run.guard.state else ()
    run.guard.keep_changes()
    snapshot = Snapshot([run.params, run.cycle.rows, *run.params.brain, keep, *holders])
    snapshot.add(run)
    for _, thing in snapshot.uncopyable:
        raise ValueError(f"a test in mid-training needs a copy of the run, but it holds {thing!r}")
    (copy,) = snapshot.copies(lambda _: int(chance.integers(2**63)))
    copy.guard.generators = GlobalGenerators(int(chance.integers(2**32)))
    copy.end_test()  # leaves the episode that is under way
    return copy  # type: ignore[no-any-return]
