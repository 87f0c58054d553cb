import subprocess

import numpy as np
import pandas as pd
import pytest
import torch

from forager_abm import GridModel, PatchModel, train
from forager_abm.core.checkpoints import load_checkpoint
from forager_abm.training.optimizer import LayerOptimizer
from forager_abm.training.params import training_class
from forager_abm.training.ppo import estimate_advantages
from forager_abm.training.trainer import Trainer
from forager_abm.usercode.loading import find_world
from tests.helpers import FORAGER, first, trained

CPU = torch.device("cpu")
SMALL = {"worlds": 12, "units": 8, "max_steps_per_episode": 24}
QUIET = {"progress": False, "device": "cpu"}


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.mark.parametrize(("terminal", "target"), [(False, 10), (True, 1)])
def test_gae_looks_ahead_at_a_time_limit_only(terminal, target):
    rewards, values = torch.tensor([[1.0], [7]]), torch.tensor([[0.0], [10], [99]])
    ends, live = torch.tensor([[terminal]] * 2), torch.tensor([[True], [False]])
    advantages = estimate_advantages(rewards, values, ends, live, 0.9, 0.8)
    assert advantages[:, 0].tolist() == pytest.approx([target, 0])


def test_gae_by_hand():
    rewards, values = torch.tensor([[1.0], [2]]), torch.tensor([[1.0], [2], [4]])
    live = torch.ones(2, 1, dtype=torch.bool)
    assert estimate_advantages(rewards, values, ~live, live, 0.5, 0.5)[:, 0].tolist() == [1.5, 2]


def test_the_grids_limit_reaches_gae_as_no_ending():
    trainer = Trainer(training_class("grid")(worlds=4, max_steps_per_episode=5), 0, CPU)
    trainer.collect()
    assert trainer.rollout.over.all()
    assert not trainer.rollout.terminated.any()


@pytest.mark.parametrize("separate_critic", [False, True])
def test_replayed_ratios_are_one_and_no_memory_crosses_episodes(separate_critic):
    trainer, restarts = (
        Trainer(training_class("patches")(separate_critic=separate_critic, **SMALL), 0, CPU),
        0,
    )
    for _ in range(4):
        trainer.iterate()
        ended = torch.from_numpy(trainer.rollout.over.copy())
        batch = trainer.ppo.estimate(trainer.collect())
        log_probs, _ = trainer.ppo.network(batch.inputs, batch.memory)
        replayed = log_probs.gather(-1, batch.actions[..., None]).squeeze(-1)
        assert torch.allclose(replayed, batch.log_probs, atol=1e-5)
        alone, _ = trainer.ppo.network(batch.inputs, trainer.ppo.network.blank_memory(12))
        assert torch.equal(alone[:, ended], log_probs[:, ended])
        assert not torch.equal(alone[:, ~ended], log_probs[:, ~ended])
        restarts += ended.sum()
    assert restarts


@pytest.mark.parametrize("name", ["early", "best"])
def test_the_models_brain_is_torchs_network_in_every_episode(name):
    saved = load_checkpoint(name, find_world("patches"))
    network = Trainer(training_class("patches")(**saved.settings["params"]), 0, CPU).ppo.network
    network.load_state_dict({name: torch.tensor(array) for name, array in saved.arrays.items()})
    model = PatchModel(checkpoint=name, max_steps_per_episode=30, rng=0)
    brain = first(model).brain
    for _ in range(2):
        inputs, chances = [], []
        for _ in range(30):
            model.step()
            inputs.append(brain.inputs.copy())
            chances.append(brain.probs.copy())
        expected = network(torch.tensor(np.array(inputs)), network.blank_memory(1))[0].exp()
        assert np.allclose(chances, expected.detach(), atol=1e-4)


def test_gradients_summed_over_slices_equal_the_full_batchs():
    gradients = []
    for slice_steps in (10**6, 50):
        trainer = Trainer(
            training_class("patches")(preset="reference", slice_steps=slice_steps, **SMALL), 0, CPU
        )
        trainer.ppo.find_gradient(trainer.ppo.estimate(trainer.collect()), torch.arange(12), 0.01)
        gradients.append(
            torch.cat([weights.grad.ravel() for weights in trainer.ppo.network.parameters()])
        )
    assert gradients[0].abs().max() > 0.01
    assert torch.allclose(*gradients, rtol=1e-4, atol=1e-6)


def test_our_adam_is_torchs():
    torch.manual_seed(0)
    ours, theirs, inputs = torch.nn.LSTM(3, 4), torch.nn.LSTM(3, 4), torch.randn(5, 2, 3)
    theirs.load_state_dict(ours.state_dict())
    mine, adam = (
        LayerOptimizer(ours, False, 1e-3),
        torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-3),
    )
    for _ in range(20):
        for layer in (ours, theirs):
            layer.zero_grad()
            layer(inputs)[0].square().sum().backward()
        mine.step(0.01)
        adam.step()
    for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert torch.allclose(one, other, atol=1e-5)


def test_the_fast_preset_learns_both_worlds():
    patches = train("patches", seed=7, steps=700_000, **QUIET).checkpoint
    assert trained(PatchModel(checkpoint=patches, episodes=60, rng=0)).history.reward.mean() > 350
    grid = train("grid", seed=7, steps=250_000, **QUIET).checkpoint
    assert trained(GridModel(checkpoint=grid, episodes=50, rng=0)).history.steps.median() == 18


def test_the_reference_preset_passes_the_sources_smoke_test():
    """With 8 epochs for its 80, which would take most of a minute."""
    smoke = {"iterations": 5, "worlds": 16, "max_steps_per_episode": 100, "epochs": 8}
    result = train(preset="reference", seed=0, **smoke, **QUIET)
    assert result.log.steps.tolist() == [1600 * n for n in range(1, 6)]
    assert result.log.reward_per_step[0] == pytest.approx(0.177, abs=0.03)
    assert result.checkpoint.arrays["critic.weight_ih_l0"].shape == (1024, 7)
    assert result.log.policy_entropy.iloc[-1] < result.log.policy_entropy[0]


@pytest.mark.parametrize("world", ["patches", "grid"])
def test_resumed_training_in_a_new_process_equals_unbroken_training(tmp_path, world):
    settings = {"seed": 3, "iterations": 4, **SMALL}
    whole = train(world, out=tmp_path / "whole", **settings, **QUIET)

    def interrupt(row):
        if row["iteration"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(
            world, out=tmp_path / "cut", save_every=0, on_iteration=interrupt, **settings, **QUIET
        )
    assert (
        load_checkpoint(tmp_path / "cut", find_world(world)).settings["unfinished"]["iteration"]
        == 2
    )
    with pytest.raises(FileExistsError, match="another units"):
        train(world, out=tmp_path / "cut", **settings | {"units": 9}, **QUIET)

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    command = [*FORAGER, "train", world, *flags, "--device=cpu", f"--out={tmp_path / 'cut'}"]
    assert "2/4" in subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert (
        len({(tmp_path / run / "brain.safetensors").read_bytes() for run in ("whole", "cut")}) == 1
    )
    log = pd.read_csv(tmp_path / "cut/training.csv")
    assert log.drop(columns="seconds").equals(whole.log.drop(columns="seconds"))
    assert (tmp_path / "cut/learning-curve.png").exists()
    with pytest.raises(FileExistsError):
        train(world, out=tmp_path / "cut", **settings, **QUIET)


@pytest.mark.parametrize(
    "bad", [{"device": "abacus"}, {"units": 0}, {"preset": "slow"}, {"alpha": 1}]
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        train(**bad)
