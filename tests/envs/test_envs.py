import gymnasium
import numpy as np
import pytest
import stable_baselines3
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec
from stable_baselines3.common.env_util import make_vec_env

from forager_abm import names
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


@pytest.mark.parametrize("world", names.WORLDS)
def test_stable_baselines_takes_the_id_and_gets_frames(world):
    name = f"forager_abm.envs:forager/{world.capitalize()}-v0"
    stable_baselines3.PPO(
        "MlpPolicy", name, n_steps=8, batch_size=8, n_epochs=1, device="cpu"
    ).learn(8)
    envs = make_vec_env(name, 2)
    envs.reset()
    frame = envs.get_images()[0]
    assert frame.dtype == np.uint8 and frame.shape[2] == 3 and frame.std() > 0


def test_a_frame_shows_the_forager_where_it_is():
    env = make("Grid", map="S.F\n", render_mode="rgb_array")
    env.reset()
    env.step(RIGHT)
    assert env.render()[80, [80, 240, 400]].tolist() == [[255] * 3, [0, 0, 255], [50, 180, 50]]


def test_options_are_the_worlds_parameters_for_one_episode():
    env = make("Grid", map="S.F\n")
    assert env.reset(options={"start": "1,0", "food_reward": 5})[0] == 1
    assert env.step(RIGHT)[1] == 5
    assert env.reset()[0] == 0
    for options in ({"strat": "1,0"}, {"alpha": 1}, {"map": "SF\n"}):
        with pytest.raises(ValueError, match=r"strat|alpha|cannot change"):
            env.reset(options=options)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("world", names.WORLDS)
def test_pettingzoos_turn_by_turn_checks(world):
    api_test(parallel_to_aec(parallel_env(world, foragers=3, max_steps_per_episode=60)), 200)


@pytest.mark.parametrize("settings", [{"world": "levels"}, {"world": "grid", "foragers": 2}])
def test_the_state_is_every_foragers_latest_observation(settings):
    env = parallel_env(**settings)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.state()
    env.reset(seed=0)
    first = env.state()
    seen = env.step(dict.fromkeys(env.agents, 2))[0]
    assert env.state() in env.state_space
    assert env.state().tolist() == np.ravel(list(seen.values())).tolist() != first.tolist()
