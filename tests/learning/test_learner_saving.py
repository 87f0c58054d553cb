"""One seed gives one result, and a saved learner carries on exactly."""

import copy
import enum
import random
from collections import defaultdict, deque
from dataclasses import dataclass

import mesa
import numpy as np
import pytest
import torch

from forager_abm import Learner
from tests.helpers import ROOT
from tests.learning.test_learner import TABLES, exact, plain, values


class Walker(mesa.Agent):
    def step(self):
        model, place = self.model, self.random.randrange(40)
        seen = [place / 40, place % 2] if model.gives_vectors else (place, "here")
        action = model.learner.act(self, seen, [0, 1] if place % 3 else None)
        model.learner.reward(self, action == place % 2)
        model.actions.append(action)
        if self.random.random() < 0.1:
            self.remove()
            Walker(model)


class Walkers(mesa.Model):
    def __init__(self, learner, gives_vectors):
        super().__init__(rng=1)
        self.learner, self.gives_vectors, self.actions = learner, gives_vectors, []
        Walker.create_agents(self, 6)

    def step(self):
        self.agents.shuffle_do("step")


class Homespun:
    """It keeps what it knows in dictionaries, and draws from Python's own generator."""

    def __init__(self, setup, keep=5):
        self.totals = defaultdict(lambda: np.zeros(setup.actions))
        self.latest = deque(maxlen=keep)

    def act(self, observation):
        noise = [random.random() for _ in range(3)]
        return int(np.argmax(self.totals[observation.state] + noise))

    def learn(self, transition):
        self.latest.append(transition)
        for move in self.latest:
            self.totals[move.state][move.action] += 0.1 * (move.reward - 0.5)


class Torchy:
    def __init__(self, setup):
        self.network = torch.nn.Linear(setup.features, setup.actions)
        self.optimizer = torch.optim.Adam(self.network.parameters(), 0.1)

    def act(self, observation):
        values = self.network(torch.tensor(observation.features).float())
        self.optimizer.zero_grad()
        (values - torch.randn(3)).square().sum().backward()
        self.optimizer.step()
        return int(values.argmax())


SMALL = {"batch_size": 64, "units": 8}
CASES = {name: (plain(name), {}) for name in TABLES} | {
    "compiled": ("q-learning", {"alpha": 0.3}),
    "one each": (plain("sarsa"), {"shared": False}),
    "own": (Homespun, {"keep": 3}),
    "torch": (Torchy, {}),
    "dqn": (plain("dqn"), {"batch_size": 2}),
    "ppo": ("ppo", SMALL),
    "recurrent": ("recurrent", SMALL),
}


@pytest.mark.parametrize("case", CASES)
def test_it_carries_on_exactly_in_the_middle_of_a_model(case, tmp_path):
    brain, settings = CASES[case]
    gives_vectors = case in ("torch", "dqn", "ppo", "recurrent")
    whole, broken, other = (
        Walkers(Learner(brain, 3, rng=seed, **settings), gives_vectors) for seed in (0, 0, 1)
    )
    broken.run_for(25)
    broken.learner.save(tmp_path / "saved")
    broken.learner = Learner.load(tmp_path / "saved", None if isinstance(brain, str) else brain)
    for model in whole, broken, other:
        model.run_until(70)
    assert whole.actions == broken.actions != other.actions
    assert whole.learner.history.equals(broken.learner.history)


@pytest.mark.parametrize("brain", ["q-learning", "ppo"])
def test_a_learner_saved_in_format_1_still_knows_what_it_did(brain):
    """Each was paid for telling an odd place from an even one. Never remake these files."""
    learner = Learner.load(ROOT / "tests/released" / f"learner-{brain}")
    assert learner.history.decisions.sum() == 3000
    learner.learning = False
    right = [learner.act(0, [place % 2, 1], [0, 1]) == place % 2 for place in range(100)]
    assert sum(right) >= 95


def test_a_model_is_copied_with_its_learner():
    model = Walkers(Learner("q-learning", 3, rng=0), False)
    model.run_for(10)
    twin = copy.deepcopy(model)
    for one in model, twin:
        for _ in range(30):
            one.steps += 1
            Walkers.step(one)
    assert twin.learner is not model.learner
    assert twin.learner.q_table().equals(model.learner.q_table())


def test_a_fresh_model_does_not_take_up_the_saved_agents_actions():
    learner, model = exact(), mesa.Model()
    model.run_for(5)
    learner.act(agent := mesa.Agent(model), "old")
    learner.reward(agent, 1)
    learner = copy.deepcopy(learner)
    learner.act(mesa.Agent(mesa.Model()), "new")
    assert values(learner) == {"old": 0, "new": 0}


class Mood(enum.Enum):
    CALM = 1


@dataclass(frozen=True)
class View:
    wolves: int


def test_states_of_many_kinds_keep_their_rows():
    states = [None, "é", b"x", 2.5, (1, (2, 3)), frozenset("ab"), np.int64(7), Mood.CALM, View(2)]
    learner = exact()
    for reward, state in enumerate(states):
        learner.act(state, state)
        learner.reward(state, reward)
    learner = copy.deepcopy(learner)
    for state in states:
        learner.done(state)
        learner.act(("another", state), state)
    assert values(learner) == {state: reward for reward, state in enumerate(states)}


def test_what_cannot_be_saved_or_loaded_is_named(tmp_path):
    learner = Learner(Homespun, 3)
    learner.save(tmp_path / "saved")
    with pytest.raises(FileExistsError):
        learner.save(tmp_path / "saved")
    with pytest.raises(ValueError, match="brain=Homespun"):
        Learner.load(tmp_path / "saved")
    with pytest.raises(ValueError, match="holds a Homespun, not a Sarsa"):
        Learner.load(tmp_path / "saved", "sarsa")

    learner.act(0, object())
    with pytest.raises(ValueError, match="cannot save the state <object"):
        learner.save(tmp_path / "saved", force=True)
    assert Learner.load(tmp_path / "saved", Homespun).history.empty  # the earlier one is whole

    file = tmp_path / "saved/brain.safetensors"
    file.write_bytes(file.read_bytes()[:-1] + b"!")
    with pytest.raises(ValueError, match="damaged"):
        Learner.load(tmp_path / "saved", Homespun)


class OwnGenerator:
    def __init__(self, setup):
        self.generators = {"noise": setup.rng.spawn(1)[0]}

    def act(self, observation):
        return self.generators["noise"].integers(3)


@pytest.mark.parametrize("brain", ["q-learning", Homespun, OwnGenerator])
def test_copies_differ_by_their_new_seeds_and_keep_what_was_learnt(brain):
    learner = Learner(brain, 3, rng=0)
    learner.act(0, 0)

    def actions(seed):
        twin = copy.deepcopy(learner)
        twin.reseed(seed)
        assert twin.seed == seed and twin.history.equals(learner.history)
        return [twin.act(0, state) for state in range(12)]

    assert actions(1) == actions(1) != actions(2)


def test_a_new_learner_that_is_reseeded_is_as_one_made_with_that_seed():
    made, reseeded = Learner(Homespun, 3, rng=5), Learner(Homespun, 3, rng=0)
    reseeded.reseed(5)
    assert [made.act(0, 0) for _ in range(20)] == [reseeded.act(0, 0) for _ in range(20)]
