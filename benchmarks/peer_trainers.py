"""stable-baselines3's trainers, tuned, in our compiled and vectorised worlds, and in lbforaging."""

from typing import Any

import gymnasium
import numpy as np
import torch
from lbforaging.foraging import ForagingEnv
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from forager_abm.jit.calling import Caller
from forager_abm.training.params import training_class
from forager_abm.training.rollout import make_rollout
from forager_abm.training.scaling import InputScale, play_at_random

LEVELS = {"task": "10x10-3p-3f", "view": "reference"}


class PeerWorlds(VecEnv):
    """To the peer, each forager is an environment. Those of a world end together."""

    def __init__(self, world: str, seed: int, reward_scale: float, **task: Any) -> None:
        settings = training_class(world).of(task | {"sequence_length": 1})
        self.rollout = make_rollout(settings, np.random.default_rng(seed))
        self.call, self.reward_scale = Caller(self.rollout, compiles=True), reward_scale
        self.scale = None
        if settings.scale_inputs:
            self.scale = InputScale(play_at_random(settings.but(sequence_length=10)).inputs)
        seen = gymnasium.spaces.Box(-np.inf, np.inf, self.rollout.inputs.shape[-1:], np.float32)
        choices = gymnasium.spaces.Discrete(self.rollout.action_count)
        super().__init__(settings.sequences, seen, choices)

    def scaled(self, inputs: np.ndarray) -> np.ndarray:
        return self.scale.of(inputs) if self.scale else inputs.copy()

    def reset(self) -> np.ndarray:
        self.call("begin")
        return self.scaled(self.rollout.inputs[0])

    def step_async(self, actions: np.ndarray) -> None:
        """The peer has drawn its actions, so the rollout gets policies that are sure of them."""
        self.call("step", np.eye(self.rollout.action_count, dtype=np.float32)[actions], 0)

    def step_wait(self) -> Any:
        rollout = self.rollout
        ended = np.repeat(rollout.over, rollout.foragers)
        seen = self.reset() if ended.any() else self.scaled(rollout.inputs[1])
        return seen, rollout.rewards[0] * self.reward_scale, ended, [{}] * self.num_envs

    def get_attr(self, *_: Any) -> list[None]:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


class LighterItems(ForagingEnv):
    """Items' levels as they were before version 2, and are in our world."""

    def spawn_food(self, count: int, min_levels: np.ndarray, max_levels: np.ndarray) -> None:
        super().spawn_food(count, min_levels, max_levels - 1)


class LbforagingWorlds(PeerWorlds):
    """The same task and inputs, but stepped by the package itself."""

    def reset(self) -> np.ndarray:
        task = 3, 1, 2, 1, None, (10, 10), 3, 10, 50, False
        self.fields = [LighterItems(*task) for _ in self.rollout.envs]
        seeds = self.rollout.rng.integers(2**31, size=len(self.fields)).tolist()
        seen = [field.reset(seed=seed)[0] for field, seed in zip(self.fields, seeds, strict=True)]
        return self.inputs(seen, np.zeros(self.num_envs, int))

    def inputs(self, seen: list[Any], last_actions: np.ndarray) -> np.ndarray:
        return self.scaled(np.hstack([np.concat(seen), np.eye(6, dtype=np.float32)[last_actions]]))

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        seen, rewards, ended = [], [], []
        for field, actions in zip(self.fields, self.actions.reshape(-1, 3).tolist(), strict=True):
            views, earned, is_over, *_ = field.step(actions)
            seen.append(field.reset()[0] if is_over else views)
            rewards += earned
            ended += [is_over] * 3
        inputs = self.inputs(seen, np.where(ended, 0, self.actions))
        return inputs, np.array(rewards) * self.reward_scale, np.array(ended), [{}] * self.num_envs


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


def for_levels(seed: int, worlds: type = PeerWorlds, count: int = 128, **changes: Any) -> PPO:
    """The best of eight settings on seed 0. It gets the same scaled inputs as our trainer."""
    settings = {"rate": 0.01, "minibatches": 4, "n_steps": 10, "n_epochs": 1, "ent_coef": 0.02}
    settings |= {"gamma": 0.8, "gae_lambda": 0.9} | changes
    network = {"net_arch": [64, 64], "activation_fn": torch.nn.ReLU}
    fields = worlds("levels", seed, 5, worlds=count, **LEVELS)
    return tuned(PPO, fields, policy_kwargs=network, seed=seed, **settings)
