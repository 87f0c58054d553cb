"""One PPO: with a memory or without, for either kind of action, alone or in company."""

import itertools
from typing import ClassVar

import numpy as np
import pytest
import torch

from forager_abm import ArenaModel, CommonsModel, ForagerModel, GridModel, train
from forager_abm.brains.policy import Policy
from forager_abm.params.composing import run_params
from forager_abm.training.network import MultiChoice, Normal
from forager_abm.training.params import training_class, training_for
from forager_abm.training.ppo import PPO, Experience
from forager_abm.training.settings import PPOSettings
from forager_abm.training.trainer import Trainer

QUIET = {"progress": False, "device": "cpu"}
pytestmark = pytest.mark.filterwarnings("ignore:training ended without")


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


class Lanes:
    """Forager 0 ends two steps to the right, and forager 1 three to the left."""

    actions = ("left", "right")
    defaults: ClassVar = {"foragers": 2, "max_steps_per_episode": 12}

    def __init__(self, setup):
        self.at, self.goals = np.zeros(2), np.array([1.2, -2.2])

    def reset(self):
        self.at[:] = 0

    def features(self, forager):
        return np.array([self.at[forager] / 4, forager - 0.5])

    def step(self, actions):
        self.at += actions[:, 0] if actions.ndim > 1 else 2 * actions - 1
        self.at[:] = self.at.clip((-0.5, -3), (2, 0.5))  # a wall behind each
        return np.full(2, -1.0), self.at / self.goals >= 1


class SmoothLanes(Lanes):
    actions, continuous = ("push",), True


@pytest.mark.parametrize(
    ("world", "brain"), list(itertools.product([Lanes, SmoothLanes], ["ppo", "recurrent"]))
)
def test_a_users_world_that_needs_two_foragers_is_learnt(world, brain):
    settings = {"worlds": 24, "iterations": 25, "epochs": 8, "reward_scale": 0.1, "gamma": 0.9}
    saved = train(world, brain=brain, seed=0, novelty=0, **settings, **QUIET).checkpoint
    model = ForagerModel(world=world, checkpoint=saved, episodes=9, rng=0)
    while model.running:
        model.step()
    assert model.brain == (brain,)
    assert model.history.groupby("forager").steps.median().tolist() == [2, 3]


def test_a_forager_that_has_ended_sits_out_and_the_others_go_on():
    trainer = Trainer(training_class(Lanes)(worlds=1, sequence_length=2, stagger=False), 0)
    rollout, homeward = trainer.rollout, np.array([[0, 1], [1, 0]], np.float32)
    lives, endings = [], []
    for _ in range(2):
        rollout.begin()
        for step in range(2):
            rollout.step(homeward, step)
        lives += rollout.live.tolist()
        endings += (rollout.terminated & rollout.live).tolist()
    assert np.sum(lives, 0).tolist() == [2, 3]
    assert np.argwhere(endings).tolist() == [[1, 0], [2, 1]]
    assert rollout.episode_rewards.tolist() == [-2, -3]


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(
    "body",
    [
        {"brain": "recurrent", "head_units": 3},
        {"brain": "ppo", "separate_critic": True},
        {"brain": "ppo", "layers": 3, "activation": "tanh", "head_units": 3},
    ],
)
def test_the_compiled_policy_is_torchs(body, continuous):
    rng = np.random.default_rng(0)
    ppo = PPO(PPOSettings(units=5, **body), 4, 2, rng, continuous)
    for weights in ppo.network.parameters():
        weights.data = torch.tensor(rng.normal(size=weights.shape), dtype=torch.float)
    inputs = rng.normal(size=(6, 1, 4)).astype(np.float32)
    expected = ppo.network(torch.tensor(inputs), ppo.network.blank_memory(1))[0].detach()[:, 0]
    policy, outputs = Policy(ppo.weights(), ppo.settings.activation), np.zeros((6, 2), np.float32)
    (memory,) = policy.blank_memory(1)
    for step in range(6):
        policy.think(inputs[step, 0], memory, outputs[step])
    assert np.allclose(outputs, expected if continuous else expected.exp(), atol=1e-5)


def test_the_head_for_several_choices_is_a_distribution_for_each():
    head, hidden = MultiChoice(2, (3, 1, 2)), torch.tensor([[0.3, -0.9], [2.0, 1.0]])
    logits = torch.nn.functional.linear(hidden, head.weight, head.bias).split([3, 1, 2], -1)
    theirs = [torch.distributions.Categorical(logits=part) for part in logits]
    actions = torch.tensor([[2, 0, 0], [1, 0, 1]])
    log_prob = sum(one.log_prob(part) for one, part in zip(theirs, actions.T, strict=True))
    assert torch.allclose(head.log_prob(head(hidden), actions), log_prob)
    assert torch.allclose(head.entropy(head(hidden)), sum(one.entropy() for one in theirs))


def test_the_normal_head_is_torchs_distribution():
    head, means, actions = Normal(1, 2), torch.tensor([[0.3, -0.9]]), torch.tensor([[1.4, 0.1]])
    head.log_deviation.data = torch.tensor([-1, 0.4])
    theirs = torch.distributions.Normal(means, head.log_deviation.exp())
    assert torch.allclose(head.log_prob(means, actions), theirs.log_prob(actions).sum(-1))
    assert torch.allclose(head.entropy(means), theirs.entropy().sum(-1))


@pytest.mark.parametrize("brain", ["ppo", "recurrent"])
def test_the_update_needs_no_world_and_heeds_padding_and_closed_actions(brain):
    """Of three actions the last is closed and the second pays. The padding pays the first."""
    rng, shape = np.random.default_rng(0), (2, 64)
    ppo = PPO(PPOSettings(brain=brain, units=4, entropy=0, learning_rate=0.1), 1, 3, rng)
    inputs, live = np.ones((3, 64, 1), np.float32), np.arange(128).reshape(shape) < 64
    actions, allowed = rng.integers(2, size=shape), np.tile([True, True, False], (*shape, 1))
    rewards = np.where(live, actions, 99 - 99 * actions).astype(np.float32)
    losses = ppo.learn(Experience(inputs, actions, rewards, live, live, allowed=allowed))
    assert losses["policy_entropy"] <= np.log(2)
    policy, probs = Policy(ppo.weights()), np.zeros(3, np.float32)
    policy.allowed[2] = False
    policy.think(inputs[0, 0], policy.blank_memory(1)[0], probs)
    assert probs[1] > probs[0] > probs[2] == 0


@pytest.mark.parametrize("world", ["arena", "commons"])
def test_resumed_training_in_company_equals_unbroken_training(tmp_path, world):
    settings = {"seed": 3, "iterations": 4, "worlds": 6, "foragers": 2, **QUIET}

    def interrupt(row):
        if row["iteration"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(world, out=tmp_path, save_every=0, on_iteration=interrupt, **settings)
    with pytest.raises(FileExistsError, match="another brain"):
        train(world, out=tmp_path, brain="recurrent", **settings)
    resumed, whole = train(world, out=tmp_path, **settings), train(world, **settings)
    assert resumed.checkpoint.checksum() == whole.checkpoint.checksum()


def test_the_arenas_reference_preset_is_the_tutorials_network():
    arrays = train("arena", preset="reference", foragers=2, iterations=1, epochs=1, **QUIET)
    shapes = {name: one.shape for name, one in arrays.checkpoint.arrays.items() if "weight" in name}
    assert list(shapes.values()) == [(64, 15), (64, 64), (2, 64), (1, 64)]
    assert arrays.log.steps[0] == 2048
    assert arrays.checkpoint.arrays["policy.log_deviation"] == pytest.approx(-0.5, abs=0.02)


def test_a_run_trains_in_its_own_company_where_company_matters():
    in_commons = training_for(
        run_params("commons", foragers=3, sharing=1, brain="recurrent", checkpoint=False)
    )
    assert (in_commons.foragers, in_commons.sharing, in_commons.brain) == (3, 1, "recurrent")
    assert training_for(run_params("grid", map="orchard")).foragers == 1
    assert training_for(run_params("arena")).random_starts
    assert not training_for(run_params("arena", random_starts=False)).random_starts


@pytest.mark.parametrize(
    ("kind", "parameters", "name"),
    [
        (GridModel, {"brain": "ppo"}, "grid-ppo"),
        (ArenaModel, {"foragers": 3, "brain": "recurrent"}, "two-recurrent"),
        (CommonsModel, {"foragers": 1}, "one-grazer"),
        (CommonsModel, {"sharing": 1}, "four-sharing"),
    ],
)
def test_the_shipped_network_that_suits_a_run_is_taken(kind, parameters, name):
    assert str(kind(**parameters).checkpoint) == name


@pytest.mark.parametrize(
    ("world", "bad", "message"),
    [
        ("grid", {"layers": 2}, "layers has no effect on recurrent"),
        ("grid", {"brain": "sarsa"}, "'recurrent' or 'ppo'"),
        ("arena", {"one_hot_action": True}, "needs a list of actions"),
        ("commons", {"foragers": 1000, "worlds": 9000}, "past the limit"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(world, bad, message):
    with pytest.raises(ValueError, match=message):
        train(world, **bad)


def test_a_checkpoint_is_for_its_own_kind_of_network_and_brings_its_company():
    assert CommonsModel(checkpoint="one-grazer").foragers == 1
    with pytest.raises(ValueError, match="holds a recurrent brain, but brain is ppo"):
        GridModel(brain="ppo", checkpoint="grid")
