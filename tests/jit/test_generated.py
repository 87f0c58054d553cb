"""Generated brains give the same run at both speeds, or are refused.

Compiling takes seconds, so a class holds many statements, and `which` picks the one that runs.
GENERATED_BRAINS=20 tries twenty classes.
"""

import os

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from forager_abm import CompileError, GridModel
from forager_abm.jit import machine_code

CLASSES = int(os.environ.get("GENERATED_BRAINS", "2"))
BRAIN = """
import numpy as np
from forager_abm import compiled

def clear(values):
    values[0] = 0.0
    return 1.0

@compiled
class Generated:
    def __init__(self, setup, which=0):
        self.rng, self.which, self.x = setup.rng, which, 0.5
        self.a, self.v = setup.rng.random((3, 3)), setup.rng.random(3)

    def act(self, observation):
        a, v, x, n, rng = self.a, self.v, self.x, observation.state, self.rng
{}
        self.x = x % 3
        a %= 3
        v %= 3
        v += rng.random()
        return rng.integers(4)
"""


def filled(*templates, **parts):
    return st.builds(str.format, st.sampled_from(templates), **parts)


whole = st.sampled_from(["n", "n % 3", "-2", "int(x * 9)", "rng.integers(3, endpoint=True)"])
truth = filled("(v[0] > 1)", "(x > 1)", "({n} > 0)", n=whole)
number = filled(
    *("x", "v[1]", "a.sum()", "({n}) / 4", "np.exp(x)", "{t} + {u}", "2 ** ({n})", "x % -2"),
    *("rng.normal(0, {n})", "rng.exponential(x - 1)", "round(x * 4)", "({n}) // 2"),
    "int(x * np.inf)",
    n=whole,
    t=truth,
    u=truth,
)
vector = filled(
    *("v[::-1]", "a[0]", "a[:, 1]", "v * ({x})", "(v + 1) * clear(v)", "np.where(v > 1, v, {x})"),
    x=number,
)
statement = filled(
    "x = 1.0 * ({x})",
    "items = [{start}] * 2; items[1] = {x}; x = 1.0 * items[1]",
    "v {operator}= {v}",
    "a {operator}= {v}",
    "a {operator}= a.T",
    "a[1:] {operator}= a[:-1]",
    "later = {v}; v[0] = {x}; a[1] = later * 1",
    "v[np.arange({length}) > 0] = {x}",
    "v[:{length}] = {v}",
    x=number,
    v=vector,
    start=st.sampled_from(["0", "0.0"]),
    operator=st.sampled_from("+-*"),
    length=st.integers(2, 3),
)


def outcome(brain, which, compiles):
    """The state after some steps, or the error. Few steps, as the statements magnify rounding."""
    model = GridModel(brain=brain, which=which, episodes=1, rng=which)
    try:
        with np.errstate(all="ignore"):
            model.run.advance(cycles=12, compiles=compiles)
    except (ValueError, CompileError) as error:
        return error
    made = model.run.brains[0]
    return np.array([*made.a.flat, *made.v, made.x, made.rng.random()])


def test_generated_brains_are_equal_at_both_speeds_or_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(machine_code, "_entries", {})
    verdicts = []

    @settings(max_examples=CLASSES, phases=[Phase.generate])
    @given(st.lists(statement, min_size=12, max_size=12, unique=True))
    def check(statements):
        lines = [f"        if self.which == {n}: {one}" for n, one in enumerate(statements)]
        exec(BRAIN.format("\n".join(lines)), notebook := {"__name__": "__main__"})
        for which, line in enumerate(statements):
            for entry in machine_code._entries.values():
                entry.calls = 0  # as if each statement were a class of its own
            slow, quick = (outcome(notebook["Generated"], which, at) for at in (False, True))
            if isinstance(quick, CompileError):
                assert "in Python" in str(quick), line  # by the comparison, not the compiler
                verdicts.append("refused")
            elif isinstance(slow, Exception) or isinstance(quick, Exception):
                assert isinstance(quick, Exception), line
                verdicts.append("failed")
            else:
                np.testing.assert_allclose(quick, slow, rtol=1e-6, err_msg=line)
                verdicts.append("equal")

    check()
    print({verdict: verdicts.count(verdict) for verdict in set(verdicts)})
    assert verdicts.count("equal") > len(verdicts) / 3
