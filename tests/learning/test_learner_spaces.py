"""Gymnasium's spaces as actions, nested observations, greedy play, and rewards that come late."""

import copy

import gymnasium
import mesa
import numpy as np
import pytest
from gymnasium import spaces

from forager_abm import Learner
from tests.helpers import scripted
from tests.learning.test_learner import as_python, exact, plain, values


def test_ppo_swings_the_pendulum_up_with_its_defaults():
    """Acting at random earns about -1200 in an episode, and the best play about -150."""
    env = gymnasium.make("Pendulum-v1").unwrapped
    learner = Learner("ppo", env.action_space, rng=0)

    def episode(seed):
        observation, _ = env.reset(seed=seed)
        for _ in range(200):
            observation, reward, *_ = env.step(learner.act("arm", observation))
            learner.reward("arm", reward)
        learner.cut_off("arm", observation)
        learner.end_episode()

    for seed in range(320):
        learner.greedy = seed >= 300
        episode(seed)
    assert learner.history.reward[300:].mean() > -250


def test_ppo_learns_six_choices_at_once_with_its_defaults():
    """They have 120,960 combinations. It earns the share of them that match what it is shown."""
    space = spaces.MultiDiscrete([[4, 6, 7], [8, 9, 10]], start=[[0, 0, 0], [-3, 1, 5]], seed=0)
    learner, targets = Learner("ppo", space, gamma=0, rng=0), [space.sample() for _ in range(3)]
    for cue in np.random.default_rng(0).integers(3, size=15_000):
        learner.reward(0, np.mean(learner.act(0, np.eye(3)[cue]) == targets[cue]))
    learner = copy.deepcopy(learner)
    learner.greedy = True
    assert np.array_equal([learner.act(0, cue) for cue in np.eye(3)], targets)


def test_a_table_learns_each_combination():
    space = spaces.MultiDiscrete([2, 3], start=[1, -1])
    learner = Learner(plain("q-learning"), space, epsilon=1, gamma=0, alpha=1, rng=0)
    for _ in range(60):
        learner.reward(0, learner.act(0, "here") @ [10, 1])
    row = learner.q_table().loc["here"].to_dict()
    assert row == {(tens, ones): 10 * tens + ones for tens in (1, 2) for ones in (-1, 0, 1)}


@pytest.mark.parametrize(
    ("brain", "space"),
    [
        ("sarsa", spaces.Discrete(3, start=-1)),
        ("sarsa", spaces.MultiBinary(3)),
        ("ppo", spaces.MultiDiscrete([3, 1], np.int8)),
        ("ppo", spaces.Box(np.float32([[0, -3], [5, 1e-3]]), np.float32([[0.1, 7], [5, 1]]))),
        ("ppo", spaces.Box(-2, 2, (), np.float64)),
    ],
)
def test_actions_lie_in_their_space_and_a_copy_gives_the_same(brain, space, monkeypatch):
    as_python(monkeypatch)
    learner = Learner(brain, space, rng=0)
    learner.act(0, (1, 2))
    twin = copy.deepcopy(learner)
    actions = [learner.act(0, (1, 2)) for _ in range(40)]
    assert all(map(space.contains, actions)) and len(np.unique(actions, axis=0)) > 2
    assert np.array_equal(actions, [twin.act(0, (1, 2)) for _ in range(40)])


@pytest.mark.parametrize("brain", ["q-learning", "ppo"])
def test_each_part_may_have_closed_actions(brain, monkeypatch):
    as_python(monkeypatch)
    learner = Learner(brain, spaces.MultiDiscrete([3, 2], start=[1, 0]), rng=0)
    allowed = [2, 3], np.array([0, 1], np.int8)
    assert {tuple(learner.act(0, 0, allowed)) for _ in range(50)} == {(2, 1), (3, 1)}


def test_a_greedy_network_takes_its_likeliest_action_and_learns_nothing(monkeypatch):
    as_python(monkeypatch)
    learner = Learner("ppo", 3, batch_size=16, units=8, rng=0)
    assert len({learner.act(0, [1]) for _ in range(15)}) > 1
    learner.greedy, weights = True, learner.brain_of().actor.policy.head.copy()
    for _ in range(40):
        action = learner.act(0, [1])
        learner.reward(0, -action)
        assert action == learner.brain_of().actor.probs[0].argmax()
    assert np.array_equal(weights, learner.brain_of().actor.policy.head)


def test_a_greedy_table_explores_no_more_and_goes_on_learning():
    learner = Learner("q-learning", 3, epsilon=1, ties="first", alpha=1, gamma=0, rng=0)
    learner.greedy, actions = True, []
    for _ in range(5):
        actions.append(learner.act(0, 0))
        learner.reward(0, actions[-1] - 1.5)
    assert actions == [0, 1, 2, 2, 2]


def test_a_nested_observation_is_flattened_as_gymnasium_does():
    box = spaces.Box(0, 1, (2, 2))
    space = spaces.Dict({"z": box, "a": spaces.Tuple([box, spaces.Box(0, 1, (3,))])}, seed=0)
    learner, first, second = Learner(scripted(0), 1), space.sample(), space.sample()
    learner.act(0, first)
    learner.act(0, dict(reversed(second.items())))
    seen = [one.features for one in learner.brain_of().seen]
    assert np.array_equal(seen, [spaces.flatten(space, one) for one in (first, second)])


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ({"a": [1, 2], "b": 3, "c": 4}, r"it is \{a: 2, b: a number, c: a number\}, but the first"),
        ({"a": [1], "b": [2, 3]}, "changed shape"),
        ({"a": [1, 2], "b": "north"}, "b: no number"),
        ([1, 2, 3], "changed shape"),
        ({"a": [1, np.nan], "b": 0}, "holds NaN"),
    ],
)
def test_a_nested_observation_must_keep_its_shape_in_a_copy(observation, message, monkeypatch):
    as_python(monkeypatch)
    learner = Learner("ppo", 2, rng=0)
    learner.act(0, {"a": [1, 2], "b": 3})
    with pytest.raises(ValueError, match=message):
        copy.deepcopy(learner).act(0, observation)


def test_a_table_takes_a_dict_in_any_order():
    learner = exact()
    for state in {"x": 1, "near": np.array([0, 1])}, {"near": [0, 1], "x": 1}:
        learner.act(0, state)
    assert list(values(learner)) == [(("near", (0, 1)), ("x", 1))]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Learner("dqn", spaces.Box(0, 1)), "only ppo and recurrent"),
        (lambda: Learner("ppo", spaces.Box(0, np.inf)), "finite low and high"),
        (lambda: Learner("ppo", spaces.Box(0, 3, dtype=int)), "use MultiDiscrete"),
        (lambda: Learner("ppo", spaces.Text(3)), "or Gymnasium's Discrete"),
        (lambda: Learner("sarsa", spaces.MultiBinary(20)), "1,048,576 combinations"),
        (lambda: Learner("ppo", spaces.Box(0, 1)).act(0, [0], [0]), "cannot close"),
        (
            lambda: Learner("sarsa", spaces.MultiBinary(2)).act(0, 0, [[0]]),
            "each of the action's 2",
        ),
        (lambda: Learner("sarsa", spaces.Discrete(2, start=1)).act(0, 0, [0]), "are 1 to 2"),
        (lambda: Learner("ppo", 2).act(0, {"a": "north"}), "only numbers"),
        (lambda: Learner("ppo", 2).act(0, {1: 2}), "text for keys"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.parametrize("ending", ["done", "end_episode"])
def test_a_teams_late_reward_counts_for_an_agent_kept_open_and_is_refused_for_another(ending):
    learner, model = exact(), mesa.Model()
    hero, forgotten, other = mesa.Agent.create_agents(model, 3)
    learner.act(hero, "stand")
    learner.act(forgotten, "flee")
    learner.keep_open(hero)
    for agent in hero, forgotten:
        agent.remove()
    for _ in range(5):
        model.step()
        learner.act(other, "hide")
        learner = copy.deepcopy(learner)
    learner.reward(hero, 7)
    with pytest.raises(ValueError, match=r"too late.*keep_open"):
        learner.reward(forgotten, 7)
    learner.done(hero) if ending == "done" else learner.end_episode()
    assert values(learner) == {"stand": 7, "flee": 0, "hide": 0}
    learner.end_episode()
    assert hero not in learner and learner.history.endings.sum() == 2
