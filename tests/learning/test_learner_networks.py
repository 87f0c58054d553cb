"""`Learner` with networks."""

import gymnasium
import numpy as np
import pytest

from examples import wolf_sheep
from forager_abm import Learner


def test_ppo_solves_cartpole_with_its_defaults():
    learner, env = Learner("ppo", 2, rng=0), gymnasium.make("CartPole-v1").unwrapped
    env.reset(seed=0)

    def episode():
        observation, _ = env.reset()
        for step in range(1, 501):  # noqa: B007
            observation, reward, fell, *_ = env.step(learner.act("cart", observation))
            learner.reward("cart", reward)
            if fell:
                learner.done("cart")
                break
        learner.end_episode()
        return step

    steps = 0
    while steps < 149_500:
        steps += episode()
    learner.learning = False
    assert np.mean([episode() for _ in range(20)]) >= env.spec.reward_threshold


@pytest.mark.parametrize(("brain", "least", "most"), [("recurrent", 0.95, 1), ("ppo", 0.4, 0.6)])
def test_only_a_memory_can_recall_a_cue(brain, least, most):
    """Agents are born and act at random, so their steps come mixed, and lives span batches."""
    learner, rng = Learner(brain, 2, rng=0), np.random.default_rng(0)
    ages, cues, right = np.zeros(12, int), np.zeros(12, int), []
    for agent in rng.integers(12, size=24_000).tolist():
        if ages[agent] == 0:
            cues[agent] = rng.integers(2)
        action = learner.act(agent, [(2 * cues[agent] - 1) * (ages[agent] == 0), ages[agent] == 4])
        ages[agent] = (ages[agent] + 1) % 5
        if ages[agent] == 0:
            right.append(action == cues[agent])
            learner.reward(agent, right[-1])
            learner.done(agent)
    assert least <= np.mean(right[-500:]) <= most


@pytest.mark.parametrize("brain", ["ppo", "recurrent", "dqn"])
def test_with_no_episodes_it_learns_the_best_open_action(brain):
    learner, rng, right = Learner(brain, 4, gamma=0.5, rng=0), np.random.default_rng(0), []
    size = 1 if brain == "dqn" else 1000  # ppo and recurrent scale what they are given
    for step, side in enumerate(rng.integers(2, size=12_000).tolist()):
        allowed = [0, 1, 2] if side else [1, 2, 3]
        action = learner.act(step % 5, [size * (1 + side), 7], allowed)
        assert action in allowed
        right.append(action == 1 + side)
        learner.reward(step % 5, size * right[-1])
    assert np.mean(right[-500:]) > 0.85


def test_sheep_that_learn_outbreed_mesas():
    learner = wolf_sheep.train(wolf_sheep.new_learner(0), decisions=50_000)
    assert wolf_sheep.share_of_the_flock(learner, models=6) > 0.75


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ([1, 2, 3], "changed size: it has 3 numbers, but the first had 2"),
        ([1, np.nan], "holds NaN, at index 1"),
        ([-np.inf, 0], "holds -inf, at index 0"),
        ("north", "needs a vector"),
        ([[1], [2, 3]], "needs a vector"),
    ],
)
def test_a_bad_observation_is_named_and_does_no_harm(observation, message):
    learner = Learner("ppo", 2, rng=0)
    learner.act(0, [0, 0])
    with pytest.raises(ValueError, match=message):
        learner.act(0, observation)
    assert learner.act(0, (1, 1)) in (0, 1) and learner.history.decisions.sum() == 2
