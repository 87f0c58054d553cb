"""Plays a world at random, to scale its rewards and its inputs to sizes that a network can learn.

A critic that must reach values in the hundreds takes over the body that it shares with the actor.
And an input in the hundreds leaves an LSTM's gates stuck open or shut.
"""

from typing import NamedTuple

import numpy as np

from forager_abm.core.contract import is_built_in
from forager_abm.core.draws import stream
from forager_abm.jit import is_compiled
from forager_abm.jit.calling import Caller
from forager_abm.training.params import Training
from forager_abm.training.rollout import make_rollout

LARGEST_REWARD, LARGEST_RETURN = 2, 4  # once they are scaled
LONGEST_HORIZON = 1000  # steps, for a gamma of 1 in a world that never ends
LARGEST_INPUT, LEAST_SPREAD = 4, 0.25  # what barely moves in random play may move far later
PROBING_ROLLOUTS, SAMPLES_PER_ROLLOUT = 12, 256
FIRST_LAYERS = {"0.weight": "0.bias", "weight_ih_l0": "bias_ih_l0"}  # plain, and an LSTM's


class RandomPlay(NamedTuple):
    reward_sizes: np.ndarray  # of each step
    endings: float  # the share of the steps that were true endings
    inputs: np.ndarray  # a sample of the steps', as [step, input]


def play_at_random(settings: Training) -> RandomPlay:
    """It is the same for every seed."""
    rollout, sampling = make_rollout(settings.but(stagger=False), stream(0, 0)), stream(0, 1)
    at_random = np.tile(rollout.random_policy(), (settings.sequences, 1))
    sizes, endings, inputs = [], [], []
    with Caller(rollout, is_compiled(settings.world_class)) as call:
        for _ in range(PROBING_ROLLOUTS):
            call("begin")
            for step in range(settings.rollout_length):
                call("step", at_random, step)
            sizes.append(np.abs(rollout.rewards[rollout.live]))
            endings.append(rollout.terminated[rollout.live])
            picked = sampling.permutation(np.argwhere(rollout.live))[:SAMPLES_PER_ROLLOUT]
            inputs.append(rollout.inputs[tuple(picked.T)])
    return RandomPlay(np.concat(sizes), float(np.concat(endings).mean()), np.concat(inputs))


def suitable_scale(settings: Training) -> float:
    """Our worlds' parameters tell their rewards. A user's world is played to find out."""
    reward, usual_return = settings.largest_reward() or 0.0, 0.0
    if not (reward and is_built_in(settings.world_class)):
        sizes, endings, _ = play_at_random(settings)
        reward = max(reward, float(sizes.max()))
        horizon = 1 / max(1 - settings.gamma * (1 - endings), 1 / LONGEST_HORIZON)
        usual_return = float(sizes.mean()) * horizon
    return LARGEST_REWARD / (max(reward, usual_return * LARGEST_REWARD / LARGEST_RETURN) or 1)


class InputScale:
    """Centres each input, and divides it by its spread in a sample of [step, input]."""

    def __init__(self, sample: np.ndarray) -> None:
        self.centre = sample.mean(0, np.float64).astype(np.float32)
        outlying = np.abs(sample - self.centre).max(0) / LARGEST_INPUT
        self.spread = np.maximum((sample - self.centre).std(0), outlying).clip(LEAST_SPREAD)

    def of(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs - self.centre) / self.spread

    def folded_into(self, weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The weights that make the same of the inputs as they come. So a brain needs no scale."""
        folded = dict(weights)
        for body in ("actor", "critic"):
            for matrix, bias in FIRST_LAYERS.items():
                if f"{body}.{matrix}" in weights:
                    folded[f"{body}.{matrix}"] = scaled = weights[f"{body}.{matrix}"] / self.spread
                    folded[f"{body}.{bias}"] = weights[f"{body}.{bias}"] - scaled @ self.centre
        return folded
