"""A user's brain: its parameters, its table, and runs that start afresh and repeat."""

import dataclasses
import random
from pathlib import Path

import numpy as np
import pytest

from forager_abm import GridModel, PatchModel, compiled, sweep
from tests.helpers import OWN_BRAIN, ROOT, first, stepped, trained

SOURCE = """
import numpy as np

class Optimist:
    def __init__(self, setup, hope=0.0):
        self.q = np.full((setup.states, setup.actions), hope)
        self.rate = setup.params.alpha

    def act(self, observation):
        return self.q[observation.state].argmax()

    def learn(self, move):
        ahead = 0 if move.terminal else self.q[move.next_state].max()
        error = move.reward + 0.95 * ahead - self.q[move.state, move.action]
        self.q[move.state, move.action] += self.rate * error
"""
exec(SOURCE)
Optimist = compiled(Optimist)  # noqa: F821
PIRATE = {"map": "pirate", "alpha": 1, "episodes": 100}


def test_a_keyword_is_a_parameter_everywhere(forager):
    assert [
        trained(GridModel(brain=Optimist, hope=hope, **PIRATE)).history.reward.iloc[-1]
        for hope in (0, 100)
    ] == [10, 89]
    rows = sweep(
        world="grid", fixed=PIRATE | {"brain": Optimist}, vary={"hope": [0, 100]}, progress=False
    )
    assert rows.final_reward.tolist() == [10, 89]
    Path("b.py").write_text(SOURCE)
    flags = ["--brain", "b.py:Optimist", "--map=pirate", "--alpha=1", "--episodes=100"]
    assert "final_reward 89" in forager("run", "grid", *flags, "--hope", 100)[2]
    with pytest.raises(ValueError, match="unknown parameter hope"):
        GridModel(hope=1)


def test_a_q_brings_the_table_saving_and_the_judge(tmp_path):
    model = trained(GridModel(brain=Optimist, hope=100, rng=0, **PIRATE))
    assert np.array_equal(model.q_table(), first(model).brain.q)
    assert 1 < model.optimal_from == model.summary().optimal_from[0] < 100
    model.save_brain(tmp_path)
    for brain in (Optimist, "sarsa"):
        assert GridModel(brain=brain, checkpoint=tmp_path).q_table().equals(model.q_table())
    with pytest.raises(ValueError, match="made by the brain Optimist"):
        GridModel(checkpoint=tmp_path)


@pytest.mark.parametrize("brain", ["q-learning", "sarsa", "dyna-q", OWN_BRAIN, Optimist])
@pytest.mark.parametrize("way", ["attribute", "set_parameters"])
def test_a_change_in_mid_run_reaches_the_brain(brain, way):
    model = stepped(GridModel(brain=brain, rng=0), 300)
    if way == "attribute":
        model.alpha = 0
    else:
        model.set_parameters(alpha=0)
    table = model.q_table()
    assert model.alpha == model.params.alpha == 0
    assert stepped(model, 300).q_table().equals(table)
    model.alpha = 0.5
    assert not stepped(model, 300).q_table().equals(table)


@pytest.mark.parametrize("brain", ["q-learning", "sarsa", "dyna-q", OWN_BRAIN])
def test_a_change_of_gamma_or_epsilon_takes_effect(brain):
    model = stepped(GridModel(map="S.F\n", brain=brain, alpha=1, epsilon_decay=1, rng=0), 300)
    model.set_parameters(gamma=0)
    assert stepped(model, 300).q_table().loc[(0, 0), "right"] == -1
    model.set_parameters(gamma=0.5, epsilon=0)
    assert stepped(model, 50).q_table().loc[(0, 0), "right"] == 49
    assert model.history.steps.tail(5).tolist() == [2] * 5


def test_a_change_that_cannot_take_effect_is_refused_whole():
    model = stepped(GridModel(brain=Optimist), 10)
    with pytest.raises(ValueError, match="hope cannot change in mid-run"):
        model.set_parameters(hope=5, step_reward=-2)
    with pytest.raises(ValueError, match="foragers cannot change"):
        model.foragers = 2
    with pytest.raises(ValueError, match="alpha"):
        model.alpha = 7
    assert (model.hope, model.step_reward, model.alpha) == (0, -1, 0.1)


def test_a_table_in_the_class_body_starts_afresh_in_each_run():
    class Hoarder:
        q, lessons = np.zeros((100, 4)), 0
        model = shared = q  # names that mean something else in a world or a baseline

        def report(self):
            return "of its own"

        def act(self, observation):
            return self.q[observation.state].argmax()

        def learn(self, move):
            Hoarder.lessons += 1
            self.q[move.state, move.action] += move.reward / Hoarder.lessons

    one, other = (GridModel(brain=Hoarder, episodes=5) for _ in "12")
    stepped(one, 100)
    trained(other)
    assert trained(one).history.equals(other.history)
    assert trained(GridModel(brain=Hoarder, episodes=5)).history.equals(other.history)
    assert Hoarder.lessons == other.history.steps.sum() - 1


@pytest.mark.parametrize(
    "draw", ["random.randrange(4)", "np.random.randint(4)", "DICE.integers(4)"]
)
def test_global_generators_repeat_with_the_seed_and_are_left_as_they_were(tmp_path, draw):
    head = "import random\nimport numpy as np\nDICE = np.random.default_rng(0)\n"
    (tmp_path / "b.py").write_text(f"{head}class B:\n    def act(self, _): return {draw}\n")
    before = random.getstate(), np.random.get_state()[1].tobytes()  # noqa: NPY002

    def model(seed):
        return GridModel(brain=f"{tmp_path / 'b.py'}:B", episodes=3, rng=seed)

    history = trained(model(1)).history
    assert trained(stepped(model(1), 50)).history.equals(history)
    assert not trained(model(2)).history.equals(history)
    assert (random.getstate(), np.random.get_state()[1].tobytes()) == before  # noqa: NPY002


@pytest.mark.parametrize(
    ("wrong", "right"),
    [("Learn", "learn"), ("lean", "learn"), ("endEpisode", "end_episode"), ("_init_", "__init__")],
)
def test_a_misspelt_method_is_refused(wrong, right):
    brain = type("Typo", (), {"act": lambda self, _: 0, wrong: lambda self, *_: None})
    with pytest.raises(ValueError, match=f"{wrong}.*did you mean {right}"):
        PatchModel(brain=brain)


def test_tables_of_several_kinds_share_one_limit():
    layout = ["S" + "." * 399, *["." * 400] * 398, "." * 399 + "F"]
    with pytest.raises(ValueError, match="300 Q-tables of 160,000 states are past the limit"):
        GridModel(map=layout, foragers=300, brain="q-learning,sarsa,dyna-q")


def test_a_change_leaves_alone_what_was_drawn_at_random():
    class Scattered(Optimist):
        def __init__(self, setup, **keywords):
            super().__init__(setup, **keywords)
            self.q += np.random.random(self.q.shape)  # noqa: NPY002

    model = stepped(GridModel(brain=Scattered, rng=0), 50)
    table = model.q_table()
    model.alpha = 0
    assert stepped(model, 50).q_table().equals(table)


def test_keywords_that_cannot_be_parameters_keep_their_defaults():
    @dataclasses.dataclass
    class Plain:
        setup: object
        seen: dict = dataclasses.field(default_factory=dict)
        steps: int = 5
        best: float = -np.inf
        epsilon: float | None = None

        def act(self, observation):
            return 0

    brain = first(trained(GridModel(brain=Plain, episodes=1))).brain
    assert (brain.seen, brain.steps, brain.best, brain.epsilon) == ({}, 5, -np.inf, 1)


def test_a_table_is_refused_where_there_are_no_states(forager):
    status, _, err = forager("run", "commons", f"--brain={OWN_BRAIN}")
    assert status and "needs a state(forager) method, which the commons world lacks" in err
    without_needs = ROOT / "tests/released/own_brain.py:ExpectedSarsa"
    status, _, err = forager("run", "commons", f"--brain={without_needs}")
    assert status and "keeps a Q-table, but the commons world has no state" in err


def test_a_flag_that_the_brain_never_reads_is_pointed_out(forager):
    flags = "--planning-steps=9", "--alpha=0.5", "--episodes=1"
    _, _, err = forager("run", "grid", f"--brain={OWN_BRAIN}", *flags)
    assert "--planning-steps has no effect" in err and "--alpha" not in err
