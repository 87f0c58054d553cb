"""After compiling, a user's methods are tried at both speeds, and refused if they differ."""

import math

import numpy as np
import pytest
from numba.core import event

from forager_abm import CompileError, GridModel, Learner, compiled
from forager_abm.jit import comparing, machine_code
from forager_abm.jit.calling import Caller
from tests.helpers import first, trained

pytestmark = pytest.mark.usefixtures("always_compiled")


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


def spoil(values):
    values[0] = 0.0
    return 1.0


@compiled
class Faults:
    """Each method is called by itself, so none hides another."""

    def __init__(self):
        self.kept, self.calls = np.zeros(3), 0

    def whole_list(self):
        self.calls += 1
        shares = [0, 0]
        shares[1] = 0.25 if self.calls > 50 else 0.0
        self.kept[2] = shares[1]

    def late_expression(self):
        values = np.ones(2)
        return (values + 1) * spoil(values)

    def into_its_argument(self, out):
        out[0] = (self.kept[0] == 0) + (self.kept[1] == 0)


@pytest.mark.parametrize(
    ("method", "arguments", "difference"),
    [
        ("whole_list", (), r"self.kept\[2\] is 0.25 in Python, but 0.0 compiled"),
        ("late_expression", (), r"its result\[0\] is 2.0 in Python, but 1.0 compiled"),
        ("into_its_argument", (np.zeros(2),), r"out\[0\] is 1.0 in Python, but 2.0 compiled"),
    ],
)
def test_a_difference_is_named_each_time_and_never_cached(tmp_path, method, arguments, difference):
    faults = Faults()
    for _ in range(2):
        with pytest.raises(CompileError, match=f"after Faults.{method}, {difference}"):
            Caller(faults, True)(method, *arguments)
    assert not faults.kept.any() and faults.calls == 0
    assert not list(tmp_path.iterdir())


@compiled
class Ties:
    """In exact arithmetic the two sums are equal. NumPy adds in pairs, and numba one by one."""

    def __init__(self):
        self.rng, self.values = np.random.default_rng(1), np.random.default_rng(2).random(200)
        self.wins = np.zeros(2, int)

    def choose(self):
        self.rng.shuffle(self.values)
        winner = int(self.values.sum() > self.values[::-1].copy().sum())
        self.wins[winner] += 1
        print("chose")
        return winner


def test_a_tie_that_rounding_breaks_is_no_difference_and_the_trial_leaves_no_trace(capsys):
    slow, quick = Ties(), Ties()
    with Caller(quick, True) as call:
        choices = [(slow.choose(), call("choose")) for _ in range(40)]
    assert any(python != machine for python, machine in choices)
    assert quick.wins.sum() == 40 and capsys.readouterr().out.count("chose") == 80
    assert quick.rng.random() == slow.rng.random()


@compiled
class Truncating:
    def __init__(self, setup):
        self.mean = 0.0

    def act(self, observation):
        return 0

    def learn(self, transition):
        halves = [0]
        halves[0] = transition.reward / 2
        self.mean = halves[0] * 1.0


def test_a_learner_is_compared_though_its_first_call_learns_nothing():
    learner = Learner(Truncating, 2, rng=0)
    with pytest.raises(CompileError, match=r"Truncating.learn, self.mean is 0.5 in Python"):
        for _ in range(4):
            learner.act("a", 0)
            learner.reward("a", 1)


@compiled
class Counting:
    def __init__(self, setup):
        self.rng, self.visits = setup.rng, np.zeros(setup.states)

    def act(self, observation):
        self.visits[observation.state] += 1
        return self.rng.integers(4)


def test_the_work_is_bounded_held_under_the_compilers_lock_and_spared_by_the_cache(monkeypatch):
    calls, call = [], comparing.Comparison._call

    def noting(*arguments):
        with comparing._tracing(None):  # or these lines would count as the brain's
            calls.append(sum(1 if one.is_start else -1 for _, one in locks.buffer))
        return call(*arguments)

    def start():
        with event.install_recorder("numba:compiler_lock") as recorder:
            nonlocal locks
            locks = recorder
            model = GridModel(brain=Counting, foragers=1000, shared_brain=True, episodes=1, rng=0)
            model.run.advance(cycles=1)
        return first(model).brain.visits.sum()

    locks = None
    monkeypatch.setattr(comparing.Comparison, "_call", noting)
    monkeypatch.setattr(machine_code, "COMPARED", {1: 12_000})
    assert start() == 1000
    assert 10 < len(calls) < 300 and all(calls)
    calls.clear()
    monkeypatch.setattr(machine_code, "_entries", {})
    assert start() == 1000 and not calls


@compiled
class Late:
    """Goes wrong only when it is told to, long after any comparison."""

    def __init__(self):
        self.square = np.arange(9.0).reshape(3, 3)

    def run(self, number, length):
        self.square += self.square.T
        self.square -= self.square[0]
        self.square[1:] *= self.square[:-1] > 0
        chosen = self.square[np.ones(length, bool), 1]
        self.square %= 7
        return int(number) + math.floor(number) + len(chosen)


def test_overlaps_masks_and_infinities_are_handled_at_every_call():
    slow, quick = Late(), Late()
    call = Caller(quick, True)
    for _ in range(130):
        assert call("run", -2.5, 3) == slow.run(-2.5, 3) == -2
        assert (quick.square == slow.square).all()
    for number, length, error in ((np.inf, 3, OverflowError), (0.0, 2, IndexError)):
        with pytest.raises(error):
            call("run", number, length)


@compiled
class Draws:
    def __init__(self):
        self.rng = np.random.default_rng(5)

    def draw(self):
        rng = self.rng
        return (
            rng.integers(3, endpoint=True),
            rng.integers(-2, 2, 3, endpoint=True),
            rng.integers(9, dtype=int),
            rng.integers(-100, 100, size=5, dtype=np.int8),
            rng.integers(1, 6, dtype=np.int32, endpoint=True),
            rng.integers(2, size=3, dtype=bool),
            np.zeros(2, bool) | np.arange(2).astype(bool) | np.full(2, False, dtype=bool),
        )


def test_bool_is_a_dtype_and_integers_takes_all_its_arguments():
    slow, call = Draws(), Caller(Draws(), True)
    for _ in range(20):
        for expected, got in zip(slow.draw(), call("draw"), strict=True):
            np.testing.assert_array_equal(got, expected, strict=np.ndim(got) > 0)


def test_a_run_is_the_same_whether_or_not_it_was_compared():
    cold = trained(GridModel(brain=Counting, foragers=2, episodes=3, rng=4))
    slow = GridModel(brain=Counting, foragers=2, episodes=3, rng=4)
    slow.run_model()
    assert cold.history.equals(slow.history)


@compiled
class Reduces:
    def extremes(self, vector):
        return vector.max(), np.min(vector[::-1]), vector.mean()


def test_a_vectors_reductions_are_numpys():
    call, rng = Caller(Reduces(), True), np.random.default_rng(0)
    for _ in range(200):  # NumPy sums eight or more numbers in another order
        vector = rng.choice([np.nan, np.inf, *rng.normal(size=12)], rng.integers(1, 8))
        np.testing.assert_array_equal(call("extremes", vector), Reduces().extremes(vector))
    with pytest.raises(ValueError, match="empty array"):
        call("extremes", np.zeros(0))


@compiled
class Sums:
    def along(self, table, axis):
        return table.sum(axis=axis), table.sum()


def test_an_axis_is_checked_at_every_call():
    call, table = Caller(Sums(), True), np.arange(6.0).reshape(2, 3)
    for axis in (0, 1, -1):
        sums, total = call("along", table, axis)
        assert (sums == table.sum(axis=axis)).all() and total == 15
    with pytest.raises(ValueError, match="axis"):
        call("along", table, 2)
