"""Brains that differ: by inheritance, their own parameters, schedules, or a first table."""

import copy
import pickle
from pathlib import Path

import mesa
import numpy as np
import pytest
import torch

from examples import evolving_foragers
from forager_abm import Learner
from tests.learning.test_learner import TABLES, as_python, exact, plain, values
from tests.learning.test_learner_saving import Homespun, OwnGenerator, Torchy


def teach(learner, agent, state, reward):
    learner.act(agent, state)
    learner.reward(agent, reward)
    learner.done(agent)


def test_a_child_knows_what_its_parent_did_and_then_they_part():
    learner = exact(shared=False)
    teach(learner, "parent", "old", 8)
    learner.inherit("child", "parent", alpha=0.25)
    learner.inherit("grandchild", "child")
    for agent in "parent", "child", "grandchild":
        teach(learner, agent, "old", 0)
        teach(learner, agent, agent, 4)
    assert values(learner, "parent") == {"old": 0, "parent": 4}
    assert values(learner, "child") == {"old": 6, "child": 1}
    assert values(learner, "grandchild") == {"old": 6, "grandchild": 1}


def test_a_child_takes_over_no_action_and_no_trace_that_is_under_way():
    learner = Learner(plain("sarsa-lambda"), 1, shared=False, alpha=1, gamma=1, trace_decay=1)
    for agent, state in ("parent", "a"), ("parent", "b"), ("child", "forgotten"):
        learner.act(agent, state)
    learner.inherit("child", "parent")
    assert "child" not in learner
    teach(learner, "child", "c", 8)
    learner.reward("parent", 2)
    learner.done("parent")
    assert values(learner, "child") == {"a": 0, "b": 0, "c": 8}
    assert values(learner, "parent") == {"a": 2, "b": 2}


FAMILIES = {
    "table": (plain("double-q"), {"epsilon": 1}),
    "global draws": (Homespun, {}),
    "own generator": (OwnGenerator, {}),
    "torch": (Torchy, {}),
    "ppo": ("ppo", {"units": 8, "batch_size": 16}),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_children_draw_their_own_numbers_and_a_copy_carries_on(family, monkeypatch):
    as_python(monkeypatch)
    brain, keywords = FAMILIES[family]
    learner, seen = Learner(brain, 3, shared=False, rng=0, **keywords), np.array([1, 2])

    def actions(learner, agent):
        return [learner.act(agent, seen) for _ in range(30)]

    actions(learner, "parent")
    for child in "ab":
        learner.inherit(child, "parent")
    twin, reseeded = copy.deepcopy(learner), copy.deepcopy(learner)
    reseeded.reseed(1)
    for one in learner, twin:
        one.inherit("c", "a")
    lives = [actions(learner, child) for child in "abc"]
    assert lives == [actions(twin, child) for child in "abc"]
    assert lives[1] != lives[0] != actions(reseeded, "a")


def test_a_childs_draws_leave_its_parents_alone():
    def parents_actions(childs_decisions):
        learner = Learner(plain("q-learning"), 9, shared=False, epsilon=1, rng=0)
        learner.act("parent", 0)
        learner.inherit("child", "parent")
        for _ in range(childs_decisions):
            learner.act("child", 0)
        return [learner.act("parent", 0) for _ in range(10)]

    assert parents_actions(0) == parents_actions(5)


def test_a_parent_may_die_as_it_breeds_and_a_dead_child_leaves_nothing():
    learner, model = exact(shared=False), mesa.Model()
    parent, child, stillborn, tuned = mesa.Agent.create_agents(model, 4)
    teach(learner, parent, "home", 3)
    parent.remove()
    learner.inherit(child, parent)
    learner.inherit(stillborn, parent, alpha=0.5)
    learner.set_parameters(tuned, alpha=0.5)
    stillborn.remove()
    tuned.remove()
    model.step()
    learner.act(child, "home")
    assert values(learner, child) == {"home": 3}
    assert len(learner._pool.adapters) == 1 and not learner._pool.own_parameters
    with pytest.raises(ValueError, match="is gone"):
        learner.inherit(mesa.Agent(model), parent)


def test_a_brain_passes_to_another_model_through_a_key_whoever_died_in_the_last():
    learner, old, new = exact(shared=False), mesa.Agent(mesa.Model()), mesa.Agent(mesa.Model())
    teach(learner, old, "home", 3)
    with pytest.raises(ValueError, match="of one model"):
        learner.inherit(new, old)
    learner.inherit("best", old)
    old.remove()
    learner.inherit(new, "best")
    learner.act(new, "away")
    assert values(learner, new) == {"home": 3, "away": 0}


def test_one_agents_parameter_is_its_own_until_all_are_set(tmp_path):
    learner = Learner("q-learning", 1, shared=False, alpha=1, rng=0)
    learner.set_parameters("unborn", alpha=0.25)
    learner.act("old", "a")
    learner.set_parameters("old", alpha=0.5, epsilon=0.9)
    learner.gamma = 0.5
    learner.save(tmp_path / "saved")
    learner = Learner.load(tmp_path / "saved")
    for agent, learnt in ("unborn", 2), ("old", 4), ("other", 8):
        teach(learner, agent, "b", 8)
        assert values(learner, agent)["b"] == learnt == 8 * learner.parameters_of(agent).alpha
        assert learner.brain_of(agent).gamma == 0.5
    assert (learner.alpha, learner.epsilon) == (1, 0.1)
    learner.alpha = 0.75
    assert learner.brain_of("old").alpha == 0.75 and learner.parameters_of("old").epsilon == 0.9


def test_a_refused_change_leaves_the_child_as_it_was():
    learner = exact(shared=False)
    teach(learner, "parent", "a", 1)
    teach(learner, "child", "b", 2)
    for changes in {"alpha": 2}, {"initial_q": 1}, {"epsilon": lambda decisions: 1}:
        with pytest.raises(ValueError, match=next(iter(changes))):
            learner.inherit("child", "parent", **changes)
    assert values(learner, "child") == {"b": 2}


def test_the_learning_rate_evolves_to_be_higher_in_a_world_that_changes():
    still, changing = (
        [evolving_foragers.evolved_alpha(change, seed, 40) for seed in (0, 1)]
        for change in (0, 0.1)
    )
    assert max(still) < min(changing)


def one_over(decisions):
    return 1 / max(decisions, 1)


def test_a_learning_rate_of_one_over_the_decisions_gives_each_brain_its_mean_reward():
    learner, rewards = (
        Learner("q-learning", 1, shared=False, alpha=one_over, gamma=0),
        [3, 5, 10, 2],
    )
    for reward in rewards:
        learner = pickle.loads(pickle.dumps(learner))
        for agent, amount in ("a", reward), ("b", 1), ("b", 2):
            learner.act(agent, 0)
            learner.reward(agent, amount)
    learner.end_episode()
    assert [values(learner, agent)[0] for agent in "ab"] == pytest.approx([5, 1.5])
    assert (learner.alpha, learner.parameters_of("b").alpha) == (1 / 4, 1 / 8)


def test_a_schedule_stands_still_in_a_test_and_is_given_again_to_load(tmp_path):
    def late(decisions):
        return float(decisions >= 10)

    learner = Learner("q-learning", 9, epsilon=late, ties="first", rng=0)
    assert [learner.act(0, 0) for _ in range(5)] == [0] * 5
    learner.learning = False
    for _ in range(20):
        learner.act(0, 0)
    learner.learning = True
    learner.save(tmp_path / "saved")
    with pytest.raises(ValueError, match=r"Learner.load\(folder, epsilon=schedule\)"):
        Learner.load(tmp_path / "saved")
    with pytest.raises(ValueError, match="alpha has no schedule"):
        Learner.load(tmp_path / "saved", epsilon=late, alpha=late)
    learner = Learner.load(tmp_path / "saved", epsilon=late)
    assert [learner.act(0, 0) for _ in range(5)] == [0] * 5
    assert len({learner.act(0, 0) for _ in range(30)}) > 5 and learner.epsilon == 1
    learner.epsilon = 0
    assert {learner.act(0, 0) for _ in range(30)} == {0}


def test_alpha_is_read_as_it_is_in_the_present_phase():
    phases = {"phase1_episodes": 1, "phase1_alpha": 0.7, "phase2_alpha": 0.3}
    learner = Learner("q-learning", 2, schedule="two-phase", **phases)
    learner.act(0, 0)
    assert learner.alpha == 0.7
    learner.end_episode()
    assert learner.alpha == learner.parameters_of().alpha == 0.3


class Told:
    def __init__(self, setup, temperature=1.0):
        self.heat = temperature

    def set_temperature(self, temperature):
        self.heat = temperature

    def act(self, observation):
        return int(self.heat)


def test_a_class_of_ones_own_follows_a_schedule_through_its_setter():
    learner = Learner(Told, 9, temperature=lambda decisions: 1 + decisions)
    assert [learner.act(0, 0) for _ in range(3)] == [1, 2, 3]
    learner.temperature = 7
    assert learner.act(0, 0) == 7


@pytest.mark.parametrize("name", TABLES)
def test_a_first_table_is_where_every_brain_begins(name):
    first = np.array([[0.0, 2], [5, 1]])
    learner = Learner(name, 2, shared=False, states=2, initial_q=first, epsilon=0, alpha=0, rng=0)
    first[:] = 9
    for agent in "ab":
        assert [learner.act(agent, state) for state in (0, 1, 0, 1)] == [1, 0, 1, 0]
        learner = copy.deepcopy(learner)
    assert learner.q_table("b").to_numpy().tolist() == [[0, 2], [5, 1]]


def on_a_schedule(schedule, **keywords):
    learner = Learner("q-learning", 2, epsilon=schedule, **keywords)
    for _ in range(3):
        learner.act(0, 0)
    return learner


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: exact().inherit(1, 0), "shared=False"),
        (lambda: exact().set_parameters(0, alpha=0.5), "shared=False"),
        (lambda: on_a_schedule(float), "epsilon gave 2.0 after 2 decisions"),
        (lambda: on_a_schedule(lambda decisions: None), "gave None"),
        (lambda: on_a_schedule(one_over, epsilon_decay=0.9), "epsilon_decay would have no effect"),
        (lambda: on_a_schedule(one_over).set_parameters(schedule="two-phase"), "no effect"),
        (lambda: Learner("sarsa", 2, gamma=one_over), "only alpha, epsilon, temperature"),
        (lambda: Learner(Homespun, 2, epsilon=one_over), "Homespun needs a method set_epsilon"),
        (lambda: exact(initial_q=np.ones((3, 1))), "needs states=n"),
        (lambda: exact(states=2, initial_q=[1]), r"shape \(1,\).*which is \(2, 1\)"),
        (lambda: exact(states=1, initial_q=[[np.nan]]), "must hold numbers"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


class Diarist:
    def __init__(self, setup, length=2):
        self.params, self.length = setup.params, length
        self.diary = Path("diary").open("a")  # noqa: SIM115
        print("born", file=self.diary, flush=True)

    needs = ("state",)

    def act(self, observation):
        return int(self.params.alpha)


def test_a_change_runs_no_init_again_that_did_not_read_it_or_holds_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learner = Learner(Diarist, 2)
    assert learner.act(0, 0) == 0
    learner.alpha = 1
    assert learner.act(0, 0) == 1
    with pytest.raises(ValueError, match=r"length cannot change.*holds an open file"):
        learner.length = 3
    learner.brain_of().diary.close()
    assert Path("diary").read_text() == "born\n"


class Tuned(Torchy):
    def __init__(self, setup, noise=1.0, rate=0.1):
        super().__init__(setup)
        self.noise, self.optimizer = noise, torch.optim.SGD(self.network.parameters(), rate)


def test_a_torch_network_stays_through_a_change_that_it_was_not_made_from():
    learner = Learner(Tuned, 3, rng=0)
    learner.act(0, [1.0])
    network, learner.noise = learner.brain_of().network, 2
    assert learner.brain_of().noise == 2 and learner.brain_of().network is network
    with pytest.raises(ValueError, match="Tuned made optimizer from it"):
        learner.rate = 0.2


@pytest.mark.parametrize("is_from_a_release", [False, True])
def test_traces_take_room_by_the_states_seen_and_none_is_lost(is_from_a_release):
    learner = Learner(plain("sarsa-lambda"), 1, alpha=1, gamma=1, trace_decay=1)
    learner.act(0, 0)
    assert learner.brain_of().trace_strengths.nbytes < 500
    if is_from_a_release:  # which gave every brain room for 1,000
        brain = learner.brain_of()
        brain.trace_moves, brain.trace_strengths = (
            np.zeros((2, 1000), np.uint64),
            np.zeros((2, 1000)),
        )
        learner = copy.deepcopy(learner)
    for state in range(1, 200):
        learner.act(0, state)
    learner.reward(0, 8)
    learner.done(0)
    assert set(values(learner).values()) == {8}
