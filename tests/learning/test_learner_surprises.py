"""Looking changes nothing, whatever is set takes effect, and what would go wrong is refused."""

import copy
import pickle
import random
from collections import deque

import mesa
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from mesa.discrete_space import OrthogonalVonNeumannGrid

from forager_abm import Learner
from tests.helpers import OWN_BRAIN
from tests.learning.test_learner import exact, plain, values

LOOKS = {
    "history": lambda learner: learner.history,
    "table": Learner.q_table,
    "brain": Learner.brain_of,
    "pickle": Learner.__reduce__,
}
EVENTS = st.tuples(
    st.sampled_from(["act", "act", "reward", "remove", "step", "done", "copy", *LOOKS]),
    st.integers(0, 3),
)


def played(events, looking):
    learner, model = Learner(plain("dyna-q"), 2, alpha=0.5, rng=0), mesa.Model(rng=0)
    agents = [mesa.Agent(model) for _ in range(4)]
    actions = [learner.act(agent, 0) for agent in agents]
    for time, (event, number) in enumerate(events):
        agent = agents[number]
        if event == "act" and agent in model.agents:
            actions.append(learner.act(agent, time % 3))
        elif event == "reward" and agent in learner:
            learner.reward(agent, time)
        elif event == "remove":
            agent.remove()
        elif event == "step":
            model.step()
        elif event == "done":
            learner.done(agent)
        elif looking and event == "copy":
            learner = copy.deepcopy(learner)
        elif looking and event in LOOKS:
            LOOKS[event](learner)
    shown = learner.q_table()
    return actions, shown.to_dict(), learner.history.to_dict()


@given(st.lists(EVENTS, max_size=25))
@example([("remove", 0), ("table", 0), ("reward", 0), ("step", 0), ("act", 1)])
@example([("remove", 0), ("copy", 0), ("reward", 0), ("step", 0), ("act", 1)])
def test_looking_and_saving_change_nothing(events):
    assert played(events, looking=True) == played(events, looking=False)


def test_an_agent_removed_before_a_save_is_learnt_from_in_a_new_model():
    learner, model = exact(), mesa.Model()
    model.run_for(3)
    learner.act(agent := mesa.Agent(model), "edge")
    learner.reward(agent, -2)
    agent.remove()
    learner = copy.deepcopy(learner)
    learner.act(mesa.Agent(mesa.Model()), "new")
    assert learner.brain_of().q[0, 0] == -2 and learner.history.endings.sum() == 1


@pytest.mark.parametrize("brain", ["q-learning", OWN_BRAIN])
@pytest.mark.parametrize("shared", [True, False])
def test_a_parameter_set_in_mid_run_reaches_old_and_new_agents(brain, shared):
    learner = Learner(brain, 1, shared=shared, rng=0)
    learner.act("old", "a")
    learner.alpha = 0.25
    learner.act("new", "b")
    for agent, state in ("old", "a"), ("new", "b"):
        learner.reward(agent, 8)
        learner.done(agent)
        assert learner.q_table(agent).loc[state, 0] == 2
    assert learner.alpha == 0.25


def test_epsilon_decays_from_what_it_was_set_to_and_survives_other_changes():
    learner = Learner("q-learning", 2, epsilon_decay=0.5, rng=0)
    learner.act(0, 0)
    learner.epsilon = 0.8
    learner.end_episode()
    learner.set_parameters(gamma=0.3)
    assert learner.epsilon == learner.brain_of().epsilon == 0.4
    learner.exploration = "softmax"
    learner = pickle.loads(pickle.dumps(learner))
    assert learner.brain_of().is_softmax and learner.brain_of().gamma == 0.3


def test_ppo_stops_changing_once_its_learning_rate_is_0():
    learner = Learner("ppo", 2, batch_size=16, units=4, rng=0)

    def weights_after_a_batch():
        for step in range(40):
            learner.reward(0, learner.act(0, [step % 2]))
        return learner.brain_of().actor.policy.head.tolist()

    assert weights_after_a_batch() != (latest := weights_after_a_batch())
    learner.learning_rate = 0
    assert weights_after_a_batch() == latest
    with pytest.raises(ValueError, match="units cannot change"):
        learner.units = 8


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("epsilom", 1, "did you mean epsilon"),
        ("epsilon", 2, "less than or equal to 1"),
        ("temperature", 2, "would have no effect"),
        ("initial_q", 2, "cannot change once an agent has acted"),
        ("brain", "sarsa", "make a new Learner"),
        ("shared", False, "make a new Learner"),
        ("seed", 1, "reseed"),
    ],
)
def test_what_cannot_take_effect_is_refused(name, value, message):
    learner = Learner("q-learning", 2, rng=0)
    learner.act(0, 0)
    before = learner.params
    with pytest.raises((ValueError, AttributeError), match=message):
        setattr(learner, name, value)
    assert learner.params is before


@pytest.mark.parametrize(
    ("allowed", "open_actions"),
    [
        (np.array([0, 1, 1], np.int8), {1, 2}),
        (np.array([True, False, True]), {0, 2}),
        ((False, np.True_, False), {1}),
        (np.array([0, 1], np.int8), {0, 1}),
        (np.array([2, 0, 1], np.int8), {0, 1, 2}),
        (np.array([0, 1]), {0, 1}),
        (range(1, 3), {1, 2}),
    ],
)
def test_allowed_is_a_mask_or_a_list(allowed, open_actions):
    learner = Learner("q-learning", 3, epsilon=1, rng=0)
    assert {learner.act(0, 0, allowed) for _ in range(50)} == open_actions


def keeping(make):
    class Keeper:
        def __init__(self, setup):
            self.kept = make(setup)

        def act(self, observation):
            return observation.state % 3

    return Keeper


@pytest.mark.parametrize(
    "make",
    [
        lambda setup: np.zeros(setup.actions * setup.states),
        lambda setup: {"inner": [0.0] * (setup.states + 1)},
        lambda setup: dict.fromkeys(range(3 * setup.states)),
        lambda setup: bytearray(setup.states),
        lambda setup: deque(maxlen=setup.states),
    ],
)
def test_what_cannot_grow_safely_is_refused_and_states_is_the_cure(make):
    learner = Learner(keeping(make), 3)
    for state in range(15):
        learner.act(0, state)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"Keeper\.kept.* cannot grow.*states=n"):
            learner.act(0, 15)
    learner = Learner(keeping(make), 3, states=40)
    assert [learner.act(0, state) for state in range(39, -1, -1)][:4] == [0, 2, 1, 0]


def test_what_is_sized_by_the_agents_grows_only_by_an_axis_of_its_own():
    learner = Learner(keeping(lambda setup: np.zeros(2 * setup.foragers)), 3, states=1)
    with pytest.raises(ValueError, match=r"axis of setup\.foragers"):
        for agent in range(3):
            learner.act(agent, 0)


def test_with_states_each_observation_is_its_own_row():
    learner = exact(states=4)
    for state, reward in (3, 2), (1, 4):
        learner.act(0, np.int8(state))
        learner.reward(0, reward)
    learner = copy.deepcopy(learner)
    learner.done(0)
    assert values(learner) == {0: 0, 1: 4, 2: 0, 3: 2} and learner.brain_of().q.shape == (4, 1)
    for observation in 4, -1, 1.0, (1,):
        with pytest.raises(ValueError, match="whole number from 0 to 3"):
            learner.act(0, observation)
    for brain, states in ("ppo", 4), ("dqn", 4), ("sarsa", 0), ("sarsa", 2.5):
        with pytest.raises(ValueError, match="states"):
            Learner(brain, 2, states=states)


def total_of(observation):
    return int(sum(observation.features))


class HandsItOn:
    def act(self, observation):
        return total_of(observation)


class LooksOnlyInATest:
    def __init__(self, setup):
        self.rows = np.zeros(setup.states)

    def act(self, observation):
        return getattr(observation, "state", None) if observation.testing else random.randrange(3)


def test_a_brain_gets_what_it_reads_however_it_reads_it():
    learner = Learner(HandsItOn, 3)
    assert [learner.act(0, seen) for seen in [(1, 1), (1, 0)]] == [2, 1]
    with pytest.raises(ValueError, match="needs a vector"):
        Learner(HandsItOn, 3).act(0, "north")

    learner = Learner(LooksOnlyInATest, 3)
    for seen in [5, 5], [7, 7]:
        learner.act(0, seen)
    learner.learning = False
    assert learner.act(0, [7, 7]) == 1


@pytest.mark.parametrize("observe", [lambda ant: ("at", ant.cell), lambda ant: ant])
def test_cells_and_agents_are_states_only_within_one_model(observe):
    def new_ant():
        ant = mesa.Agent(mesa.Model(rng=0))
        ant.cell = OrthogonalVonNeumannGrid((2, 1), random=ant.random)[1, 0]
        return ant

    learner, ant = exact(), new_ant()
    for _ in range(3):
        learner.act(ant, observe(ant))
    assert len(learner.q_table()) == 1
    with pytest.raises(ValueError, match=r"cell\.coordinate, or agent\.unique_id"):
        learner.act(ant := new_ant(), observe(ant))


def test_objects_that_never_come_back_are_refused():
    learner = exact()
    with pytest.raises(ValueError, match="objects that hardly ever do"):
        for _ in range(2000):
            learner.act(0, object())


@pytest.mark.parametrize("brain", ["q-learning", "dqn", "ppo"])
def test_the_largest_numbers_that_are_accepted_do_not_overflow(brain):
    learner = Learner(brain, 2, gamma=1, rng=0)
    for step in range(300):
        learner.act(0, step % 2 if brain == "q-learning" else [9e49 * (step % 2)])
        learner.reward(0, 1e100 if step % 3 else -1e100)
    known = learner.brain_of()
    learnt = known.actor.outputs if brain == "ppo" else known.new_value
    assert np.isfinite(learnt).all()
    with pytest.raises(ValueError, match="could overflow"):
        learner.reward(0, -2e100)


class Stubborn:
    def __init__(self, setup, patience=2):
        self.epsilon, self.turns = 0.1, 2 * patience
        self.weights = np.array([random.random()])

    def act(self, observation):
        self.weights += 1
        return self.turns


def test_a_class_of_ones_own_follows_its_keywords_and_refuses_what_it_does_not_read():
    learner = Learner(Stubborn, 9, rng=0)
    assert learner.act(0, 0) == 4
    learner.patience = 3
    assert learner.act(0, 0) == 6 and learner.brain_of().weights[0] > 2
    with pytest.raises(ValueError, match="epsilon would have no effect: Stubborn"):
        learner.epsilon = 1


def test_states_is_refused_for_a_class_that_is_seen_to_read_features():
    with pytest.raises(ValueError, match="states would have no effect"):
        Learner(HandsItOn, 3, states=4).act(0, 1)
