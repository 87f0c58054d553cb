"""What PPO is given to learn from, and how fast it learns, worked out by hand."""

import numpy as np
import pytest

from forager_abm.training.params import training_class
from forager_abm.training.ppo import PPO, Experience
from forager_abm.training.rollout import make_rollout
from forager_abm.training.settings import PPOSettings


def ppo_with(**settings):
    return PPO(PPOSettings(brain="ppo", units=4, **settings), 1, 2, np.random.default_rng(0))


def one_episode(rewards):
    """It ends truly, and each step has other inputs, so that the critic's values differ."""
    count = len(rewards)
    inputs = np.linspace(-9, 9, count + 1, dtype=np.float32).reshape(-1, 1, 1)
    steps = np.arange(count)[:, None]
    return Experience(
        inputs, steps % 2, np.float32(rewards)[:, None], steps == count - 1, steps >= 0
    )


def test_at_a_lambda_of_one_the_critics_target_is_the_discounted_return():
    batch = ppo_with(gamma=0.5, gae_lambda=1).estimate(one_episode([1, 2, 8]))
    assert batch.returns.ravel().tolist() == pytest.approx([4, 6, 8], abs=1e-5)


@pytest.mark.parametrize("share_left", [1, 0.25])
def test_annealing_scales_the_step(share_left):
    """Adam's first step moves a weight by the learning rate, whatever its gradient."""
    ppo = ppo_with(optimizer="adam", learning_rate=0.1, minibatches=1)
    before = ppo.weights()
    ppo.learn(one_episode([1, 2, 8]), share_left)
    moved = max(np.abs(after - before[name]).max() for name, after in ppo.weights().items())
    assert moved == pytest.approx(0.1 * share_left, rel=1e-3)


def test_an_episode_does_not_begin_with_the_last_action_of_the_one_before():
    settings = training_class("patches")(
        worlds=1, minibatches=1, max_steps_per_episode=2, stagger=False
    )
    rollout = make_rollout(settings, np.random.default_rng(0))
    rollout.begin()
    at_first = rollout.inputs[0].copy()
    for step in range(2):
        rollout.step(np.float32([[0, 0, 1, 0]]), step)
    assert rollout.over.all() and rollout.inputs[2, 0, -4:].tolist() == [0, 0, 1, 0]
    rollout.begin()
    assert np.array_equal(rollout.inputs[0], at_first)
