"""Seconds until a recurrent brain earns 0.39 a step: ours against sb3-contrib's RecurrentPPO.

    python -m benchmarks.training_race [--threads 1] [--seeds 101 102 103]

Both train in the same compiled, vectorised worlds, on the same inputs and threads. The clock
runs from a trainer's construction, and stops while its policy is scored on fresh episodes.
"""

import statistics
import time
from typing import Any

import cyclopts
import gymnasium
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import VecEnv

from forager_abm.core.checkpoints import Checkpoint
from forager_abm.core.compiling.calling import Caller
from forager_abm.core.params.composing import run_params
from forager_abm.core.run import Run
from forager_abm.training.params import training_class
from forager_abm.training.rollout import Rollout
from forager_abm.training.trainer import Trainer

TARGET, GIVE_UP_SECONDS = 0.39, 300
PEER_WORLDS, PEER_STEPS, INPUTS = 512, 6_000_000, 11


class Stopwatch:
    """Times a trainer, and scores its policy whenever the time has grown by 4%."""

    def __init__(self) -> None:
        self.seconds, self.next_look, self.since = 0.0, 1.0, time.perf_counter()

    def has_finished(self, weights: dict[str, torch.Tensor]) -> bool:
        self.seconds += time.perf_counter() - self.since
        reached = False
        if self.seconds >= self.next_look:
            self.next_look = self.seconds * 1.04
            reached = score(weights, 2) >= TARGET - 0.008 and score(weights, 30) >= TARGET
        self.since = time.perf_counter()
        return reached or self.seconds > GIVE_UP_SECONDS


def score(weights: dict[str, torch.Tensor], episodes: int) -> float:
    """Reward per step over ten noise levels that cover 0 to 1 evenly."""
    arrays = {name: tensor.detach().numpy() for name, tensor in weights.items()}
    saved, rewards = Checkpoint("patches", "recurrent", {"params": {}}, arrays), []
    for level in range(10):
        params = run_params(
            "patches", checkpoint=saved, obs_std=(level + 0.5) / 10, episodes=episodes
        )
        run = Run(params, level)
        run.advance()
        rewards.append(run.rows["reward"].mean() / 1000)
    return float(np.mean(rewards))


def ours(seed: int) -> float:
    """The default settings, with the schedule of a whole default run."""
    watch = Stopwatch()
    trainer = Trainer(training_class("patches")(), seed, torch.device("cpu"))
    while not watch.has_finished(trainer.ppo.network.state_dict()):
        trainer.iterate()
    return watch.seconds


class PeerWorlds(VecEnv):
    def __init__(self, seed: int) -> None:
        settings = training_class("patches")(worlds=PEER_WORLDS, sequence_length=1)
        self.rollout = Rollout(settings, np.random.default_rng(seed))
        self.call = Caller(self.rollout, compiles=True)
        space = gymnasium.spaces.Box(-np.inf, np.inf, (INPUTS,), np.float32)
        super().__init__(PEER_WORLDS, space, gymnasium.spaces.Discrete(4))

    def reset(self) -> np.ndarray:
        self.call("begin")
        return self.rollout.inputs[0].copy()

    def step_async(self, actions: np.ndarray) -> None:
        self.call("step", np.eye(4, dtype=np.float32)[actions], 0)

    def step_wait(self) -> Any:
        ended = self.rollout.over.copy()
        return self.reset(), self.rollout.rewards[0].copy(), ended, [{}] * PEER_WORLDS

    def get_attr(self, *_: Any) -> list[None]:
        return [None] * PEER_WORLDS

    close = set_attr = env_method = env_is_wrapped = get_attr


def peer(seed: int) -> float:
    """RecurrentPPO with a small shared LSTM, short sequences and annealing: not its defaults."""
    watch = Stopwatch()
    model = RecurrentPPO(
        "MlpLstmPolicy",
        PeerWorlds(seed),
        learning_rate=lambda left: 1e-2 * max(left, 0),
        n_steps=16,
        batch_size=PEER_WORLDS * 16 // 4,
        n_epochs=1,
        gamma=0.9,
        gae_lambda=0.8,
        policy_kwargs={
            "lstm_hidden_size": 32,
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "net_arch": [],
        },
        device="cpu",
        seed=seed,
    )
    weights = model.policy.lstm_actor.state_dict(prefix="actor.")
    weights |= model.policy.action_net.state_dict(prefix="policy.")

    def carry_on(*_: Any) -> bool:
        model.ent_coef = 0.01 * (1 - model.num_timesteps / PEER_STEPS)
        return not watch.has_finished(weights)

    model.learn(PEER_STEPS, callback=carry_on)
    reached = model.num_timesteps < PEER_STEPS and watch.seconds < GIVE_UP_SECONDS
    return watch.seconds if reached else float("inf")


def main(threads: int = 1, seeds: tuple[int, ...] = (101, 102, 103)) -> None:
    torch.set_num_threads(threads)
    warm = Trainer(
        training_class("patches")(), 0, torch.device("cpu")
    )  # neither side pays for compiling,
    warm.iterate()
    score(warm.ppo.network.state_dict(), 1)
    torch.optim.Adam(warm.ppo.network.parameters())  # nor for torch's late imports
    times = []
    for seed in seeds:
        times.append((ours(seed), peer(seed)))
        print(f"seed {seed}: ours {times[-1][0]:.1f} s, RecurrentPPO {times[-1][1]:.1f} s")
    mine, theirs = map(statistics.median, zip(*times, strict=True))
    print(f"medians: {mine:.1f} s against {theirs:.1f} s, {theirs / mine:.1f} times sooner")


if __name__ == "__main__":
    cyclopts.run(main)
