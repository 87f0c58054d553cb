"""stable-baselines3's trainers, tuned, in our compiled and vectorised worlds."""

from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from forager_abm.jit.calling import Caller
from forager_abm.training.params import training_class
from forager_abm.training.rollout import make_rollout


class PeerWorlds(VecEnv):
    """To the peer, each forager is an environment. Those of a world end together."""

    def __init__(self, world: str, seed: int, reward_scale: float, **task: Any) -> None:
        settings = training_class(world)(sequence_length=1, **task)
        self.rollout = make_rollout(settings, np.random.default_rng(seed))
        self.call, self.reward_scale = Caller(self.rollout, compiles=True), reward_scale
        self.is_continuous, count = self.rollout.actions.ndim > 2, self.rollout.action_count
        seen = gymnasium.spaces.Box(-np.inf, np.inf, self.rollout.inputs.shape[-1:], np.float32)
        vectors, choices = gymnasium.spaces.Box(-1, 1, (count,)), gymnasium.spaces.Discrete(count)
        super().__init__(settings.sequences, seen, vectors if self.is_continuous else choices)

    def reset(self) -> np.ndarray:
        self.call("begin")
        return self.rollout.inputs[0].copy()

    def step_async(self, actions: np.ndarray) -> None:
        """The peer has drawn its actions, so the rollout gets policies that are sure of them."""
        if self.is_continuous:
            self.call("step", np.hstack([actions, np.zeros_like(actions)]), 0)
        else:
            self.call("step", np.eye(self.rollout.action_count, dtype=np.float32)[actions], 0)

    def step_wait(self) -> Any:
        rollout = self.rollout
        ended = np.repeat(rollout.over, rollout.foragers)
        seen = self.reset() if ended.any() else rollout.inputs[1].copy()
        return seen, rollout.rewards[0] * self.reward_scale, ended, [{}] * self.num_envs

    def get_attr(self, *_: Any) -> list[None]:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


def tuned(kind: Any, worlds: PeerWorlds, rate: float, minibatches: int, **settings: Any) -> Any:
    return kind(
        "MlpLstmPolicy" if kind is RecurrentPPO else "MlpPolicy",
        worlds,
        learning_rate=lambda left: rate * max(left, 0),
        batch_size=worlds.num_envs * settings["n_steps"] // minibatches,
        device="cpu",
        **settings,
    )


def for_patches(seed: int) -> RecurrentPPO:
    shared = {"lstm_hidden_size": 32, "shared_lstm": True, "enable_critic_lstm": False}
    settings = {"n_steps": 16, "n_epochs": 1, "gamma": 0.9, "gae_lambda": 0.8, "ent_coef": 0.01}
    worlds, network = PeerWorlds("patches", seed, 1, worlds=512), shared | {"net_arch": []}
    return tuned(RecurrentPPO, worlds, 0.01, 4, policy_kwargs=network, seed=seed, **settings)


def for_arena(
    seed: int, worlds: int = 128, random_starts: bool = True, rate: float = 0.01, **changes: Any
) -> PPO:
    settings = {"n_steps": 8, "n_epochs": 1, "minibatches": 4, "gamma": 0.95, "gae_lambda": 0.9}
    network = {"net_arch": [64], "activation_fn": torch.nn.ReLU, "log_std_init": -0.5}
    arenas = PeerWorlds("arena", seed, 1 / 30, worlds=worlds, random_starts=random_starts)
    return tuned(PPO, arenas, rate, policy_kwargs=network, seed=seed, **settings | changes)


def for_commons(
    seed: int,
    worlds: int = 48,
    units: int = 32,
    scale: float = 0.3,
    rate: float = 0.04,
    **changes: Any,
) -> PPO:
    settings = {"n_steps": 20, "n_epochs": 1, "minibatches": 2, "gamma": 0.997, "gae_lambda": 0.7}
    network = {"net_arch": [units], "activation_fn": torch.nn.ReLU}
    pastures = PeerWorlds("commons", seed, scale, worlds=worlds, sharing=1)
    return tuned(PPO, pastures, rate, policy_kwargs=network, seed=seed, **settings | changes)
