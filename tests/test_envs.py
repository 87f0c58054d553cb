import gymnasium
import numpy as np
import pytest
import stable_baselines3
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from forager_abm.envs.parallel import parallel_env
from tests.helpers import RIGHT, UP


def make(name, **parameters):
    return gymnasium.make(f"forager_abm.envs:forager/{name}-v0", **parameters)


@pytest.mark.parametrize("name", ["Grid", "Patches"])
def test_gymnasiums_checks(name):
    check_env(make(name).unwrapped)


@pytest.mark.parametrize(
    "settings", [{"world": "grid", "map": "orchard"}, {"world": "patches", "foragers": 3}]
)
def test_pettingzoos_checks(settings):
    parallel_api_test(parallel_env(**settings), num_cycles=1200)
    parallel_seed_test(lambda: parallel_env(**settings))


def test_endings():
    env = make("Grid", map="S.F\n", max_steps_per_episode=2)
    for actions, last in (
        ((UP, UP), (0, -5, False, True)),
        ((RIGHT, RIGHT), (2, 100, True, False)),
    ):
        env.reset()
        assert [env.step(action)[:4] for action in actions][-1] == last
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(UP)
    env.reset()
    with pytest.raises(ValueError, match="an action is"):
        env.step(4)


def test_random_play_earns_what_it_does_in_the_model():
    env, rng, rewards = make("Patches"), np.random.default_rng(0), []
    for seed in range(15):
        env.reset(seed=seed)
        rewards += [env.step(action)[1] for action in rng.integers(4, size=1000)]
    assert np.mean(rewards) == pytest.approx(0.177, abs=0.008)


@pytest.mark.parametrize(
    ("name", "world"), [("Grid", {"map": "S...F\n"}), ("Patches", {"obs_std": 0})]
)
def test_stable_baselines_learns(name, world):
    env = make(name, max_steps_per_episode=50, **world)
    model = stable_baselines3.PPO("MlpPolicy", env, 3e-3, 256, gamma=0.8, seed=0, device="cpu")
    rewards = model.learn(3072).env.envs[0].get_episode_rewards()
    assert np.mean(rewards[-10:]) > np.mean(rewards[:10]) + 2
