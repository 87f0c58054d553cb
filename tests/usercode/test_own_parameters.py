"""A keyword of a user's class takes effect, at the start and in mid-run, or is refused."""

from pathlib import Path

import pytest

from examples.corridor import Corridor
from forager_abm import ForagerModel, Grid, GridModel, NoEffectWarning
from forager_abm.brains.q_learning import QLearning
from tests.helpers import first, stepped, trained


class Idle:
    way = 0

    def act(self, observation):
        return self.way


@pytest.mark.parametrize("name", ["food_reward", "episodes", "max_steps_per_episode", "depth"])
def test_a_brains_keyword_cannot_set_the_world_or_the_run(name):
    class Deep(Grid):
        def __init__(self, setup, depth=3):
            super().__init__(setup)

    def brain(default):
        text = f"def __init__(self, setup, {name}={default}): self.told = {name}"
        exec(text, members := {"act": lambda self, _: 0})
        return type("Greedy", (), {key: members[key] for key in ("__init__", "act")})

    with pytest.raises(ValueError, match=f"Greedy's keyword {name} is a parameter of the world"):
        GridModel(world=Deep, brain=brain(7))
    assert first(GridModel(world=Deep, brain=brain(None), **{name: 9})).brain.told == 9


def test_a_brains_default_wins_over_a_maps_but_not_over_what_is_given():
    class Patient:
        def __init__(self, setup, gamma=0.3):
            pass

        def act(self, observation):
            return 0

    model = GridModel(brain=Patient, map="cliff")
    assert (model.gamma, model.alpha) == (0.3, 0.5)
    assert GridModel(brain=Patient, map="cliff", gamma=0.6).gamma == 0.6
    with pytest.raises(ValueError, match="different defaults for gamma"):
        GridModel(brain=[Patient, "sarsa"], foragers=2, map="cliff")


def test_a_keyword_that_a_subclass_drops_is_refused():
    class Dropping(QLearning):
        def __init__(self, setup, **keywords):
            self.hope = keywords.pop("initial_q", 0.0)
            super().__init__(setup)

    assert first(GridModel(brain=Dropping, initial_q=5.0)).brain.hope == 5
    with pytest.raises(ValueError, match="exploration would have no effect"):
        GridModel(brain=Dropping, exploration="softmax")


def test_a_parameter_that_a_brain_never_read_is_pointed_out_once_that_is_certain(recwarn):
    class Late:
        def __init__(self, setup):
            self.params = setup.params

        def act(self, observation):
            return int(getattr(self.params, "al" + "pha"))

    with pytest.warns(NoEffectWarning, match="alpha has no effect"):
        GridModel(brain=Idle, alpha=1)
    model = GridModel(brain=Late, alpha=1, planning_steps=3, episodes=1)
    assert not recwarn
    trained(model)
    assert [str(one.message).split()[0] for one in recwarn] == ["planning_steps"]


class Slotted:
    __slots__ = ("way",)

    def __init__(self, setup, ways=(0,)):
        self.way = ways[0]

    def act(self, observation):
        return self.way


class Enclosing:
    def __init__(self, setup, ways=(0,)):
        self.choose = lambda: ways[0]

    def act(self, observation):
        return self.choose()


class Conditional:
    def __init__(self, setup, ways=(0,)):
        if ways[0]:
            self.way = ways[0]

    def act(self, observation):
        return getattr(self, "way", 0)


@pytest.mark.parametrize("brain", [Slotted, Enclosing, Conditional])
def test_a_change_takes_effect_wherever_an_instance_keeps_it(brain):
    model = stepped(GridModel(brain=brain), 1)
    model.set_parameters(ways=(2,))
    assert first(stepped(model, 1)).transition.action == 2


def test_a_change_that_init_keeps_in_its_class_is_refused():
    class Sharing(Idle):
        def __init__(self, setup, turn=1):
            Sharing.way = turn

    model = stepped(GridModel(brain=Sharing), 1)
    model.set_parameters(step_reward=-2)
    with pytest.raises(ValueError, match=r"turn cannot change.*in a class or a global"):
        model.set_parameters(turn=2)
    assert first(stepped(model, 1)).transition.action == 1


class Diarist(Corridor):
    def __init__(self, setup, length=5):
        super().__init__(setup, length)
        self.files = {"diary": Path("diary").open("w")}  # noqa: SIM115

    def step(self, actions):
        print("step", file=self.files["diary"], flush=True)
        return super().step(actions)


def test_a_change_never_runs_again_an_init_that_opened_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = stepped(ForagerModel(world=Diarist, episodes=1), 2)
    model.set_parameters(alpha=0.5)
    with pytest.raises(ValueError, match=r"length cannot change.*holds an open file"):
        model.length = 6
    trained(model).summary()
    assert first(model).brain.alpha == 0.5
    assert Path("diary").read_text().count("step") == model.history.steps[0]
