"""Test episodes without Mesa: at full speed after training, or on a copy of a run under way."""

import io
import pickle
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from forager_abm.engine.cycle import Cycle
from forager_abm.engine.environment import IllegalActionError
from forager_abm.engine.run import Run
from forager_abm.jit import compiled
from forager_abm.jit.calling import Caller


@compiled
class Tester:
    def __init__(self, cycle: Cycle) -> None:
        self.cycle = cycle

    def episode(self, rows: np.ndarray) -> None:
        while not self.cycle.env.is_over():
            self.step()
        self.cycle.env.begin_step()
        self.cycle.report(rows)

    def step(self) -> None:
        self.cycle.env.begin_step()
        for forager in range(len(self.cycle.states)):
            self.cycle.act(forager, True)
        self.cycle.env.step()


def run_tests(run: Run, episodes: int, compiles: bool = True) -> np.ndarray:
    """A row for each test episode and forager, as a model's `test_episode` would give them."""
    rows = np.zeros((episodes, run.params.foragers), run.rows.dtype)
    try:
        with run.guard:
            for episode in rows:
                with Caller(Tester(run.cycle), compiles and run.guard.compiles) as call:
                    call("episode", episode)
                run.end_test()
    except IllegalActionError as error:
        raise run.blame_for(error) from None
    return rows


def try_out(run: Run, number: int) -> np.ndarray:
    """The rows of a test episode on a copy of the run."""
    rows = run_tests(twin_to_test(run, number), 1, compiles=False)
    with run.guard:  # a table in a class's body is this run's again
        return rows[0]


def twin_to_test(run: Run, number: int) -> Run:
    """A copy of the run, at the start of an episode. Each number has its own random draws."""
    chance = np.random.default_rng([run.seed, number])
    twin = _copy(run, chance)
    if isolation := twin.guard.isolation:
        isolation.generators, isolation.seed = None, int(chance.integers(2**32))
    with twin.guard:
        twin.end_test()  # leaves the episode that is under way
    return twin


def _copy(run: Run, chance: np.random.Generator) -> Run:
    """Unlike `deepcopy`, it keeps an array that is a view of another one a view."""
    kept = run.params, run.cycle.rows, *run.params.brain, run.recorder and run.recorder.keep
    shared = {id(one): one for one in kept}

    class Writer(pickle.Pickler):
        def persistent_id(self, thing: Any) -> int | None:
            if isinstance(thing, type | FunctionType | ModuleType | io.IOBase):
                shared[id(thing)] = thing
            return id(thing) if id(thing) in shared else None

        def reducer_override(self, thing: Any) -> Any:
            if isinstance(thing, np.random.Generator):
                return np.random.default_rng, (int(chance.integers(2**63)),)
            if type(thing) is np.ndarray and type(base := thing.base) is np.ndarray:
                offset = thing.ctypes.data - base.ctypes.data
                return np.ndarray, (thing.shape, thing.dtype, base, offset, thing.strides)
            return NotImplemented

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return shared[key]

    file = io.BytesIO()
    try:
        Writer(file).dump(run)
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"a test in mid-training needs a copy of the run, but {error}") from None
    return Reader(io.BytesIO(file.getvalue())).load()  # type: ignore[no-any-return]
