"""What training achieves, what it admits to, and how it guards its folder."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import torch

from forager_abm import GridModel, compiled, train
from forager_abm.training.ppo import PPO, Experience
from forager_abm.training.settings import PPOSettings
from tests.helpers import trained

QUIET = {"progress": False, "device": "cpu"}
SMALL = {"seed": 3, "iterations": 4, "worlds": 12, "units": 4, "progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:training ended without")


@pytest.mark.parametrize(("name", "steps"), [("cliff", 13), ("maze", 14), ("pirate", 12)])
def test_the_defaults_learn_the_hard_maps(name, steps):
    with warnings.catch_warnings(action="error", category=UserWarning):
        result = train("grid", map=name, seed=0, steps=600_000, **QUIET)
    model = GridModel(map=name, checkpoint=result.checkpoint, episodes=30, rng=0)
    assert steps <= trained(model).history.steps.median() <= steps + 2


def test_training_that_never_finds_the_food_says_so(forager):
    Path("far.txt").write_text("S" + "." * 40 + "F")
    warnings.simplefilter("default")
    flags = ["--map=far.txt", "--max-steps-per-episode=30", "--steps=60000", "--seed=0"]
    status, _, err = forager("train", "grid", *flags, "--out=brain")
    assert status == 0
    assert err.count("without having learnt its task: in its last tenth, no episode") == 1


@pytest.mark.parametrize(("world", "task"), [("patches", {}), ("grid", {"map": ["S..", "..F"]})])
def test_training_that_gains_nothing_says_so(world, task):
    with pytest.warns(match="earns no more at the end"):
        train(world, seed=0, learning_rate=0, iterations=80, worlds=32, **task, **QUIET)


def test_a_second_training_cannot_share_the_folder(tmp_path):
    def intrude(row):
        for force in (False, True):
            with pytest.raises(FileExistsError, match="another command is writing"):
                train("grid", out=tmp_path, force=force, **SMALL)

    train("grid", out=tmp_path, on_iteration=intrude, **SMALL)
    assert not list(tmp_path.glob(".*"))


def test_forced_training_carries_on_when_repeated(tmp_path):
    def interrupt(row):
        if row["iteration"] == 3:
            raise KeyboardInterrupt

    def cut_then_run(**changes):
        rows, forced = [], {"out": tmp_path, "force": True, "save_every": 0, **SMALL}
        with pytest.raises(KeyboardInterrupt):
            train("grid", on_iteration=interrupt, **forced)
        train("grid", on_iteration=rows.append, **forced | changes)
        return [row["iteration"] for row in rows]

    assert cut_then_run(seed=4) == [1, 2, 3, 4]
    assert cut_then_run() == [3, 4]
    (tmp_path / "brain.safetensors").write_text("damaged")
    assert cut_then_run() == [3, 4]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a CUDA that does not work")
def test_a_cuda_that_does_not_work_gives_way_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.warns(match="on the CPU instead"):
        assert len(train("grid", **SMALL).log) == 4
    with pytest.raises(ValueError, match="cuda cannot be used"):
        train("grid", device="cuda", **SMALL)


def test_clipping_bounds_what_one_batch_can_gain():
    """With advantages of mean 0 and spread 1, the clipped objective cannot pass `clip`."""
    settings = {"seed": 0, "iterations": 1, "epochs": 40, "minibatches": 1, "entropy": 0}
    gains = [
        -train("grid", clip=clip, **settings, **QUIET).log.policy_loss[0] for clip in (0.02, 9)
    ]
    assert gains[0] < 0.02 < gains[1]


def test_the_entropy_bonus_keeps_the_policy_varied():
    settings = {"seed": 0, "iterations": 20, "anneal": False, **QUIET}
    none, much = (train("grid", entropy=e, **settings).log.policy_entropy.iloc[-1] for e in (0, 5))
    assert none < much == pytest.approx(np.log(4), abs=0.05)


@compiled
class Signs:
    """It pays in every step, for the sign of a number, and never ends."""

    actions = ("minus", "plus")

    def __init__(self, setup, wage=0.0):
        self.rng, self.number, self.wage = setup.rng, np.zeros(1), wage

    def reset(self):
        self.number[0] = self.rng.normal()

    def features(self, forager):
        return self.number

    def step(self, actions):
        rewards = np.where(actions == (self.number > 0), 1.0, 0.0) + self.wage
        self.reset()
        return rewards, np.zeros(1, np.bool_)


@pytest.mark.parametrize("wage", [0, -1])
def test_the_defaults_learn_a_world_whose_rewards_add_up_without_end(wage):
    result = train(Signs, wage=wage, seed=1, steps=300_000, **QUIET)
    assert result.log.reward_per_step.iloc[-1] > wage + 0.8  # chance earns 0.5
    assert not result.shortfall


def test_stale_actions_in_the_padding_cannot_spoil_a_narrow_normal():
    ppo = PPO(PPOSettings(epochs=3), 1, 1, np.random.default_rng(0), continuous=True)
    ppo.network.policy.log_deviation.data.fill_(-6)
    live = np.array([[True] * 8, [False] * 8])
    actions = np.float32(np.where(live, np.linspace(-0.002, 0.002, 8), 1))[..., None]
    inputs = np.zeros((3, 8, 1), np.float32)
    ppo.learn(Experience(inputs, actions, actions[..., 0], live, live))
    assert all(np.isfinite(weights).all() for weights in ppo.weights().values())
