"""`@compiled` gives Python's results, or says in a few lines why it cannot."""

import textwrap

import numpy as np
import pytest

from forager_abm import CompileError, GridModel, compiled
from tests.helpers import first, trained

pytestmark = pytest.mark.usefixtures("always_compiled")

TEMPLATE = """import random
import numpy as np
from forager_abm import compiled

@compiled
class B:
    def __init__(self, setup):
        self.rng, self.total, self.q = setup.rng, 0, np.zeros((setup.states, 4))
        self.seen, self.last = {{}}, None

    def act(self, observation):
        {line}
        return 0
"""


def model_with(tmp_path, line):
    (tmp_path / "b.py").write_text(TEMPLATE.format(line=line))
    return GridModel(brain=f"{tmp_path / 'b.py'}:B", episodes=2, rng=0)


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("self.total += 0.5", "start it as 0.0"),
        ("self.seen[observation.state] = 1", "is a dict. Make it a NumPy array"),
        ("self.last = 3", "Start it as a number"),
        ("self.fresh = 1", "first value in __init__"),
        ("self.q = self.q * 0.5", "self.q[:] = ..."),
        ("self.q[0, 0] = np.random.random()", "Use setup.rng"),
        ("self.q[0, 0] = random.random()", "Use setup.rng"),
        ("self.q[observation.state / 2, 0] = 1", "int(...)"),
        ("observation.features[0] = 1", "read-only"),
        ("self.q[0, 0] = np.polyfit(self.q[0], self.q[1], 1)[0]", "polyfit"),
        ("self.q[0, 0] = self.rng.normal(0.0, -1.0)", "raises ValueError: scale < 0"),
        ("counts = np.zeros(2, np.int64); counts += 0.5", "make it with 0.0"),
        ("self.act()", "called wrongly"),
    ],
)
def test_what_cannot_be_compiled_names_the_file_the_line_and_the_cure(tmp_path, line, cure):
    with pytest.raises(CompileError) as refusal:
        trained(model_with(tmp_path, line))
    text = str(refusal.value)
    assert "b.py, line 12" in text and cure in text and line in text
    assert len(text.splitlines()) <= 4


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("self.q[self.total - 101, self.total] = 1", "IndexError"),
        ("self.total = 1 // self.total", "ZeroDivisionError"),
        ("self.q[0, 0] = (self.total + 2) ** -1", "ValueError.*base as a float"),
        ("self.q[0, 1:3] = self.q[1]", "ValueError.*shape"),
    ],
)
def test_a_fault_at_full_speed_is_caught_and_located(tmp_path, line, error):
    with pytest.raises(ValueError, match=rf"brain B raised {error}.*b.py, line 12"):
        trained(model_with(tmp_path, line))


@pytest.mark.parametrize("action", ["4", "1.0"])
def test_an_illegal_action_is_refused_at_full_speed(tmp_path, action):
    with pytest.raises(ValueError, match=f"brain B chose the action {action}"):
        trained(model_with(tmp_path, f"return {action}"))


def test_a_name_that_may_have_no_value_is_refused(tmp_path):
    with pytest.raises(CompileError, match="line 13: best may have no value"):
        trained(model_with(tmp_path, "if self.total: best = 1\n        return best"))


def softmax(values, temperature=2.0):
    weights = np.exp((values - values.max()) / temperature)
    return weights / weights.sum()


@compiled
class Tally:
    def __init__(self):
        self.count, self.last = 0, (0, 0.0)


@compiled
class Base:
    decay = 0.5

    def end_episode(self):
        self.traces[:] = 0


@compiled
class Everyday(Base):
    """Ordinary NumPy, helpers, inheritance and nested objects."""

    def __init__(self, setup, style="soft"):
        self.q, self.traces = np.zeros((2, setup.states, setup.actions))
        self.rng, self.params, self.style = setup.rng, setup.params, style
        self.tallies, self.sum = [Tally(), Tally()], 0.0

    @property
    def rate(self):
        return np.clip(self.params.alpha * 3, 0, 1)

    def act(self, observation):
        values = self.q[observation.state]
        if self.rng.random() < 0.2:
            return self.rng.integers(4)
        if self.style == "soft" and self.rng.normal() > 0:
            return self.rng.choice(4, p=softmax(values))
        return self.rng.choice(np.flatnonzero(values == values.max()))

    def learn(self, move):
        delta = move.reward + self.q[move.next_state, -1] - self.q[move.state, move.action]
        self.traces *= self.decay
        self.traces[move.state, move.action] += 1
        self.q += self.rate * delta * self.traces
        self.sum += self.rng.integers(2, 9, 3).sum() / 7
        self.sum += np.where(self.q[0] > 0, 1, 0.5)[0] + len(np.where(self.q[0] < 0)[0])
        self.q[0] = np.where(self.q[0] < -9, -9, self.q[0])
        for tally in self.tallies:
            tally.count += 1
            tally.last = move.state, move.reward

    def end_episode(self):
        super().end_episode()
        self.sum = 0


def test_everyday_code_gives_the_same_run_at_both_speeds():
    slow, quick = (GridModel(brain=Everyday, episodes=4, rng=3) for _ in "12")
    slow.run_model()
    quick.run_episodes(1)
    while quick.episode < 2:
        quick.step()
    assert trained(quick).history.equals(slow.history)
    assert np.allclose(quick.q_table(), slow.q_table(), rtol=1e-12)
    assert vars(first(quick).brain.tallies[1]) == vars(first(slow).brain.tallies[1])
    assert quick.run.has_run_compiled


def test_a_subclass_without_the_mark_is_never_compiled():
    class Noting(Everyday):
        def end_episode(self):
            self.notes = {"any": "Python"}

    assert first(trained(GridModel(brain=Noting, episodes=1))).brain.notes


def test_an_edit_to_a_file_or_a_global_takes_effect(tmp_path):
    def reward(brain):
        return trained(GridModel(map="SF\n", brain=brain, episodes=1)).history.reward[0]

    source = """
        from forager_abm import compiled
        def choice(): return WAY
        @compiled
        class B:
            def act(self, observation): return choice()
    """
    for way, expected in ((1, 100), (0, -995)):
        (tmp_path / "b.py").write_text(f"{textwrap.dedent(source)}WAY = {way}")
        assert reward(f"{tmp_path / 'b.py'}:B") == expected
    exec(textwrap.dedent(source), notebook := {"__name__": "__main__"})
    for notebook["WAY"], expected in ((1, 100), (0, -995)):
        assert reward(notebook["B"]) == expected
