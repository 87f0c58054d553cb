"""How much to scale a world's rewards by, so that a network can learn its values.

A critic that must reach values in the hundreds takes over the body that it shares with the actor.
"""

import numpy as np

from forager_abm.core.contract import is_built_in
from forager_abm.core.draws import stream
from forager_abm.jit import is_compiled
from forager_abm.jit.calling import Caller
from forager_abm.training.params import Training
from forager_abm.training.rollout import make_rollout

LARGEST_REWARD, LARGEST_RETURN = 2, 4  # once they are scaled
LONGEST_HORIZON = 1000  # steps, for a gamma of 1 in a world that never ends
PROBING_ROLLOUTS = 12


def suitable_scale(settings: Training) -> float:
    """Our worlds' parameters tell their rewards. A user's world is played at random to find out."""
    reward, usual_return = settings.largest_reward() or 0.0, 0.0
    if not (reward and is_built_in(settings.world_class)):
        sizes, endings = _random_play(settings)
        reward = max(reward, float(sizes.max()))
        horizon = 1 / max(1 - settings.gamma * (1 - endings), 1 / LONGEST_HORIZON)
        usual_return = float(sizes.mean()) * horizon
    return LARGEST_REWARD / (max(reward, usual_return * LARGEST_REWARD / LARGEST_RETURN) or 1)


def _random_play(settings: Training) -> tuple[np.ndarray, float]:
    """The size of each step's reward, and the share of the steps that were true endings."""
    rollout = make_rollout(settings.but(stagger=False), stream(0, 0))
    at_random = np.tile(rollout.random_policy(), (settings.sequences, 1))
    sizes, endings = [], []
    with Caller(rollout, is_compiled(settings.world_class)) as call:
        for _ in range(PROBING_ROLLOUTS):
            call("begin")
            for step in range(settings.rollout_length):
                call("step", at_random, step)
            sizes.append(np.abs(rollout.rewards[rollout.live]))
            endings.append(rollout.terminated[rollout.live])
    return np.concatenate(sizes), float(np.concatenate(endings).mean())
