"""`act_all` and `reward_all` give just what a call for each agent does."""

import copy

import mesa
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from examples import colluding_prices
from forager_abm import Learner
from forager_abm.learning import crowd, saving
from tests.learning.test_learner import TABLES


@pytest.fixture(autouse=True, scope="module")
def small_crowds():
    """Gather even a few agents at once, so that these tests reach the code for crowds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(crowd, "DECISIONS_PER_GATHERING", 1)
        patch.setattr(crowd, "LARGE", 1)
        yield


def fading(decisions):
    return 1 / (1 + decisions / 20)


def take_turns(learner, together, agents, observations, rewards):
    if together:
        actions = learner.act_all(agents, observations)
        learner.reward_all(agents, rewards)
        return actions.tolist()
    actions = [learner.act(*pair) for pair in zip(agents, observations, strict=True)]
    for pair in zip(agents, rewards, strict=True):
        learner.reward(*pair)
    return np.array(actions).tolist()


def everything_in(learner):
    return saving.checkpoint_of(learner).checksum()


EVENTS = ["birth", "death", "done", "shuffle", "twice", "test", "greedy", "episode", "look", "heir"]


def played(together, brain, keywords, is_mesa, events):
    learner, model, rng = (
        Learner(brain, 3, rng=0, **keywords),
        mesa.Model(),
        np.random.default_rng(0),
    )
    learner._pool.guard.compiles = False
    agents, log = [mesa.Agent(model) if is_mesa else key for key in range(7)], []
    for time, event in enumerate(events):
        somebody = agents[time % len(agents)]
        if event in ("birth", "heir"):
            agents.insert(2, mesa.Agent(model) if is_mesa else 100 + time)
        if event == "heir" and not learner.shared:
            learner.inherit(agents[2], somebody, epsilon=0.5)
        elif event == "death" and is_mesa and len(agents) > 2:
            agents.pop(time % len(agents)).remove()
        elif event == "done":
            learner.done(somebody)
        elif event == "shuffle":
            agents.reverse()
        elif event == "test":
            learner.learning = not learner.learning
        elif event == "greedy":
            learner.greedy = not learner.greedy
        elif event == "episode":
            learner.end_episode()
        elif event == "look":
            log.append((learner.epsilon, learner.parameters_of(somebody).epsilon))
        for _ in range(4):
            model.step()
            acting = agents + [somebody] * (event == "twice")
            seen = rng.integers(min(3 + 2 * time, 20), size=(len(acting), 2))
            seen = seen[:, 0] if learner.states or time % 2 else seen
            seen = seen.tolist() if time % 3 == 2 else seen
            log.append(take_turns(learner, together, acting, seen, rng.normal(size=len(acting))))
    return log, learner.history.to_csv(), everything_in(learner)


@settings(max_examples=60)
@given(
    st.sampled_from(TABLES),
    st.fixed_dictionaries(
        {"shared": st.booleans()}, optional={"states": st.just(20), "epsilon": st.just(fading)}
    ),
    st.booleans(),
    st.lists(st.sampled_from(EVENTS), min_size=4, max_size=10),
)
def test_a_table_ends_as_it_would_whatever_happens_in_between(brain, keywords, is_mesa, events):
    assert played(True, brain, keywords, is_mesa, events) == played(
        False, brain, keywords, is_mesa, events
    )


@pytest.mark.parametrize(
    ("brain", "actions", "keywords"),
    [
        ("ppo", 3, {"units": 8}),
        ("recurrent", spaces.MultiDiscrete([2, 3]), {"units": 4}),
        ("ppo", spaces.Box(-1, 3, (2,)), {"units": 4}),
        (
            "dqn",
            spaces.Discrete(2, start=5),
            {"batch_size": 1, "hidden_units": 4, "epsilon": fading},
        ),
    ],
)
def test_a_network_ends_as_it_would_though_its_batches_fill_in_mid_call(brain, actions, keywords):
    def play(together):
        learner, rng, log = Learner(brain, actions, rng=0, **keywords), np.random.default_rng(0), []
        learner._pool.guard.compiles = actions == 3
        for step in range(3 if brain == "dqn" else 20):
            learner.greedy = step == 15
            seen, rewards = rng.random((37, 2)), rng.random(37)
            log.append(take_turns(learner, together, range(37), seen, rewards))
        assert bool(learner._crowd.agents) == together
        return log, everything_in(learner)

    assert play(True) == play(False)


def test_brains_that_cannot_share_machine_code_take_turns():
    def play(together):
        learner = Learner("q-learning", 3, shared=False, rng=0)
        for agent in mesa.Agent(mesa.Model()), mesa.Agent(mesa.Model()):
            learner.act(agent, 0)  # these two have one unique_id, so their brain has grown
        agents = [agent, mesa.Agent(agent.model)]
        return [take_turns(learner, together, agents, [0, 1], [1, -1]) for _ in range(5)]

    assert play(True) == play(False)


def test_a_crowd_that_sees_lists_stays_together():
    learner = Learner("q-learning", 2, rng=0)
    learner._pool.guard.compiles = False
    for _ in range(3):
        learner.act_all(range(3), [[0, 1], {"x": 1}, [0, 1]])
    assert learner._crowd.agents
    assert list(learner.q_table().index) == [(0, 1), (("x", 1),)]


def test_a_copy_made_between_acting_and_rewarding_carries_on():
    learner, keys = Learner("q-learning", 1, states=2, alpha=1, gamma=0, rng=0), np.arange(2)
    learner._pool.guard.compiles = False
    for _ in range(3):
        learner.act_all(keys, keys)
        learner.reward_all(keys, 1.5)
    twin = copy.deepcopy(learner)
    twin.reward_all([1], [2])
    twin.end_episode()
    assert twin.q_table()[0].tolist() == [1.5, 3.5]


def test_a_mask_is_not_taken_for_the_list_that_it_equals():
    learner = Learner("q-learning", 2, epsilon=1, rng=0)
    for allowed, taken in ([True, False], {0}), ([1, 0], {0, 1}), (np.int8([1, 0]), {0}):
        assert {learner.act(0, 0, allowed) for _ in range(30)} == taken


def test_each_agent_may_have_its_own_open_actions():
    learner = Learner("q-learning", 3, rng=0)
    assert learner.act_all(["ab"], [0], [[2]]).tolist() == [2]
    assert learner.act_all(range(3), [0, 0, 0], np.eye(3, dtype=bool)).tolist() == [0, 1, 2]
    assert learner.act_all([], []).shape == (0,)


def test_a_subclass_is_asked_about_each_agent():
    class Contrary(Learner):
        def act(self, agent, observation, allowed=None):
            return super().act(agent, observation, allowed) - 1

    learner = Contrary("q-learning", 1)
    assert [learner.act_all(range(2), [0, 0]).tolist() for _ in range(3)] == [[-1, -1]] * 3


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda one: one.act_all(range(3), [0, 1]), "observations has 2 entries, but there are 3"),
        (lambda one: one.act_all(range(3), dict.fromkeys(range(3), 0)), "an entry for each agent"),
        (lambda one: one.act_all(3, [0, 1, 2]), "agents is a sequence"),
        (lambda one: one.act_all(range(3), np.array([0, -1, 2])), "from 0 to 3, not .*-1"),
        (lambda one: one.act_all(range(3), np.array([0, 1, 4])), "from 0 to 3, not .*4"),
        (lambda one: one.act_all(range(3), np.ones(3)), "whole number"),
        (lambda one: one.reward_all(range(3), np.array([1, np.nan, 1])), "finite number"),
        (lambda one: one.reward_all(range(3), ["1", "2", "3"]), "finite number"),
        (lambda one: one.reward_all(range(3), np.ones((3, 2))), "finite number"),
        (lambda one: one.reward_all(range(3), [1]), "amounts has 1 entries"),
        (lambda one: one.reward_all([7], 1), "before any action"),
    ],
)
def test_mistakes_are_named_and_reward_nobody(mistake, message):
    learner = Learner("q-learning", 2, states=4, rng=0)
    learner._pool.guard.compiles = False
    for _ in range(2):
        learner.act_all(range(3), [0, 1, 2])
    with pytest.raises(ValueError, match=message):
        mistake(learner)
    assert learner.history.reward.sum() == 0


def test_the_markets_prices_are_those_of_competition_and_of_a_monopoly():
    profit, prices = colluding_prices.profit, np.arange(1, 3, 0.001)
    nash, monopoly = colluding_prices.NASH_PRICE, colluding_prices.MONOPOLY_PRICE
    assert prices[profit(prices, nash).argmax()] == pytest.approx(nash)
    assert prices[profit(prices, prices).argmax()] == pytest.approx(monopoly)


def test_firms_that_explore_for_a_hundredth_as_long_still_collude():
    markets = colluding_prices.Markets(20, decay=4e-4)
    markets.run_for(40_000)
    assert 0.3 < markets.profit_gains().mean() < 0.9
