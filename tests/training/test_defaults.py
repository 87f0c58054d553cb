"""Defaults that follow a world's shape, scaled inputs, and a crowd's budget."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.held_out_worlds import MountainCar
from benchmarks.suite_worlds import CartPole, Pendulum
from forager_abm import ForagerModel, train
from forager_abm.brains.policy import Policy
from forager_abm.core.checkpoints import read_checkpoint
from forager_abm.params.composing import run_params
from forager_abm.training.defaults import suited_to_its_world
from forager_abm.training.params import training_class, training_for
from forager_abm.training.scaling import InputScale
from forager_abm.training.trainer import Trainer
from tests.helpers import trained

pytestmark = pytest.mark.filterwarnings("ignore:training ended without")
SMALL = {"seed": 3, "iterations": 4, "worlds": 4, "progress": False, "device": "cpu"}
PLAIN = {"scale_inputs": False, "head_units": 0, "units": 32, "novelty": 0.5, "entropy": 0.3}
PLAIN |= {"learning_rate": 0.015, "gamma": 0.99, "gae_lambda": 0.95}


class Prices:
    """Buying pays below 5,000, and selling above."""

    actions = ("buy", "sell")

    def __init__(self, setup, tick=0.01):
        self.rng, self.tick, self.foragers = setup.rng, tick, setup.foragers

    def reset(self):
        self.prices = self.rng.uniform(4000, 6000, self.foragers) // self.tick * self.tick

    def features(self, forager):
        return np.array([self.prices[forager], 7.0])

    def step(self, actions):
        rewards = np.where(actions == (self.prices >= 5000), 1.0, 0.0)
        self.reset()
        return rewards, np.zeros(self.foragers, bool)


def chosen(world=Prices, **settings):
    return suited_to_its_world(training_class(world).of({"worlds": 4} | settings))


def test_observations_that_repeat_keep_the_search_and_varied_ones_are_scaled():
    few, varied = chosen(tick=500), chosen()
    assert {name: getattr(few, name) for name in PLAIN} == PLAIN
    assert varied.scale_inputs and varied.novelty == 0 and varied.entropy < few.entropy
    assert (chosen(brain="ppo").layers, chosen(brain="ppo").head_units) == (2, 0)
    assert chosen(max_steps_per_episode=50).gamma < varied.gamma


@pytest.mark.parametrize(("episode", "length"), [(10, 10), (50, 16), (120, 20), (1000, 32)])
def test_sequences_grow_with_the_episode_in_a_batch_of_the_same_size(episode, length):
    plain = training_class(Prices).of({"max_steps_per_episode": episode})
    suited = suited_to_its_world(plain)
    assert suited.sequence_length == length
    assert 0 <= plain.batch_steps - suited.batch_steps < length


def test_what_a_user_sets_is_kept():
    own = type("Own", (Prices,), {"training_defaults": {"novelty": 0.2}})
    training = chosen(own, entropy=0.3)
    assert (training.novelty, training.entropy, training.scale_inputs) == (0.2, 0.3, True)


def test_the_apps_keywords_leave_the_choice_to_train():
    keywords = training_for(run_params(Prices, brain="random")).keywords()
    assert chosen(**keywords).scale_inputs


def test_the_defaults_learn_from_large_inputs_and_say_what_they_were(capsys):
    saved = train(
        Prices, seed=0, brain="ppo", steps=16000, worlds=8, gamma=0, device="cpu"
    ).checkpoint
    said = capsys.readouterr().err
    assert "Training with brain ppo, steps 16000, worlds 8," in said
    assert "scale_inputs True" in said
    model = ForagerModel(world=Prices, checkpoint=saved, episodes=2, rng=0)
    assert trained(model).history.reward.mean() > 170  # of 200, where chance earns 100


@pytest.mark.parametrize("brain", ["ppo", "recurrent"])
def test_a_brain_makes_of_raw_inputs_what_the_network_made_of_scaled_ones(brain):
    trainer = Trainer(chosen(brain=brain, stagger=False, gamma=0), 0)
    for _ in range(15):
        trainer.iterate()
    trainer.rollout.over.fill(True)
    expected = trainer.collect().policies[:, 0].exp()
    policy, probs = Policy(trainer.weights()), np.zeros(expected.shape, np.float32)
    (memory,) = policy.blank_memory(1)
    for step in range(len(probs)):
        policy.think(trainer.rollout.inputs[step, 0], memory, probs[step])
    assert expected[:, 0].std() > 0.05
    assert torch.allclose(torch.tensor(probs), expected, atol=1e-4)


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=30))
def test_a_scaled_sample_is_bounded_and_never_magnified_much(values):
    sample = np.array(values, np.float32)[:, None]
    scale = InputScale(sample)
    assert np.abs(scale.of(sample)).max() <= 4.001 and scale.spread >= 0.25


def interrupted(folder, **settings):
    def interrupt(row):
        if row["iteration"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(Prices, out=folder, save_every=0, on_iteration=interrupt, **SMALL | settings)
    return read_checkpoint(folder)


def test_scaled_training_resumes_exactly_and_its_unfinished_brain_takes_raw_inputs(tmp_path):
    saved = interrupted(tmp_path, anneal=False)
    so_far = train(Prices, anneal=False, **SMALL | {"iterations": 2}).checkpoint.arrays
    assert all(np.array_equal(saved.arrays[name], so_far[name]) for name in so_far)
    resumed, whole = (train(Prices, out=out, anneal=False, **SMALL) for out in (tmp_path, None))
    assert resumed.checkpoint.checksum() == whole.checkpoint.checksum()


def test_training_begun_under_the_earlier_defaults_carries_on_under_them(tmp_path):
    saved = interrupted(tmp_path, **PLAIN)
    del saved.settings["params"]["scale_inputs"]
    saved.settings["unfinished"]["version"] = 3
    saved.save(tmp_path)
    resumed, whole = train(Prices, out=tmp_path, **SMALL), train(Prices, **SMALL | PLAIN)
    assert resumed.checkpoint.checksum() == whole.checkpoint.checksum()


@given(st.sampled_from([Prices, "commons", "patches"]), st.integers(9, 1000))
def test_a_crowds_default_budget_counts_decisions(world, foragers):
    training = training_class(world).of({"foragers": foragers})
    assert 7_990_000 < training.steps * foragers <= 8_000_000
    assert training.batch_steps * foragers <= 32_768 or training.worlds == 1


def test_a_crowd_keeps_a_budget_that_was_set_and_a_small_group_its_own():
    own = type("Own", (Prices,), {"training_defaults": {"steps": 90_000}})
    training = training_class(own).of({"foragers": 400, "worlds": 20})
    assert (training.steps, training.worlds) == (90_000, 20)
    assert training_class(Prices).of({"foragers": 400, "iterations": 3}).total_iterations == 3
    ten = training_class("arena").of({"foragers": 10})
    assert (ten.steps, ten.worlds) == (800_000, 64)


@pytest.mark.parametrize(
    ("kind", "name"),
    [(CartPole, "CartPole-v1"), (Pendulum, "Pendulum-v1"), (MountainCar, "MountainCar-v0")],
)
def test_the_suites_control_tasks_are_gymnasiums(kind, name):
    rng, theirs = np.random.default_rng(0), gymnasium.make(name).unwrapped
    ours = kind(SimpleNamespace(rng=rng))
    for _ in range(5):
        ours.reset()
        theirs.reset()
        theirs.state = np.array([ours.angle, ours.spin] if kind is Pendulum else ours.values)
        for _ in range(60):
            action = rng.uniform(-1, 1, 1) if kind is Pendulum else rng.integers(len(kind.actions))
            seen, reward, ended, *_ = theirs.step(2 * action if kind is Pendulum else action)
            rewards, terminated = ours.step(np.array([action]))
            assert [*ours.features(0), rewards[0]] == pytest.approx([*seen, reward], abs=1e-5)
            assert terminated[0] == ended
            if ended:
                break
