"""CPU seconds until a policy reaches a mark: our trainer against a tuned stable-baselines3.

    python -m benchmarks.training_race [patches levels lbforaging] [--seeds 5]

Both train in the same compiled worlds, on the same inputs, with one thread. The clock runs from
a trainer's construction, and stops while its policy is scored on fresh episodes.
In the race `lbforaging`, the peer steps that package in place of our world.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cyclopts
import numpy as np
import torch

from benchmarks import peer_trainers
from benchmarks.peer_trainers import LEVELS
from benchmarks.training_suite import FIRST_SEED
from forager_abm.core.checkpoints import Checkpoint
from forager_abm.engine.run import Run
from forager_abm.params.composing import run_params
from forager_abm.training.params import training_class
from forager_abm.training.trainer import Trainer

type Weights = dict[str, np.ndarray]


def play(world: str, brain: str, weights: Weights, seed: int, **parameters: Any) -> np.ndarray:
    task = {"view": "reference", "foragers": 3} if world == "levels" else {}
    saved = Checkpoint(world, brain, {"params": task}, weights)
    run = Run(run_params(world, checkpoint=saved, compile="always", **parameters), seed)
    run.advance()
    return run.rows


def earns_on_patches(weights: Weights) -> bool:
    """0.39 a step, over ten noise levels that cover 0 to 1 evenly."""

    def score(episodes: int) -> float:
        runs = (
            play("patches", "recurrent", weights, n, obs_std=(n + 0.5) / 10, episodes=episodes)
            for n in range(10)
        )
        return float(np.mean([rows["reward"] for rows in runs]) / 1000)

    return score(2) >= 0.382 and score(30) >= 0.39


def clears_the_levels(weights: Weights) -> bool:
    """The team earns 0.8 on 10x10-3p-3f, from lbforaging's view."""

    def score(episodes: int) -> float:
        return float(play("levels", "ppo", weights, 0, episodes=episodes)["cleared"].mean())

    return score(60) >= 0.72 and score(600) >= 0.8


class Race(NamedTuple):
    world: str
    has_reached: Callable[[Weights], bool]
    make_peer: Callable[..., Any]
    peer_steps: int  # over which the peer anneals
    task: dict[str, Any]


IN_LBFORAGING = partial(peer_trainers.for_levels, worlds=peer_trainers.LbforagingWorlds)
RACES = {
    "patches": Race("patches", earns_on_patches, peer_trainers.for_patches, 6_000_000, {}),
    "levels": Race("levels", clears_the_levels, peer_trainers.for_levels, 9_000_000, LEVELS),
    "lbforaging": Race("levels", clears_the_levels, IN_LBFORAGING, 9_000_000, LEVELS),
}
FIRST_LOOK = 0.6  # in seconds


class Stopwatch:
    """Times a trainer, and scores its policy after an update if the time has grown by 4%."""

    def __init__(self, race: Race) -> None:
        self.race, self.seconds, self.next_look = race, 0.0, FIRST_LOOK
        self.since = time.process_time()

    def has_finished(self, weights: Callable[[], Weights]) -> bool:
        self.seconds += time.process_time() - self.since
        reached = False
        if self.seconds >= self.next_look:
            self.next_look = self.seconds * 1.04
            reached = self.race.has_reached(weights())
        self.since = time.process_time()
        return reached


def ours(name: str, seed: int, **changes: Any) -> float:
    """With its defaults, and the schedule of a whole run."""
    watch = Stopwatch(race := RACES[name])
    trainer = Trainer(training_class(race.world).of(race.task | changes), seed)
    for _ in range(trainer.settings.total_iterations):
        trainer.iterate()
        if watch.has_finished(trainer.weights):
            return watch.seconds
    return float("inf")


def weights_of(model: Any) -> Weights:
    """The peer's actor, under the names that our brains know."""
    policy = model.policy
    body = getattr(policy, "lstm_actor", None)
    if body is None:
        body = torch.nn.ModuleList(list(policy.mlp_extractor.policy_net)[::2])
    tensors = body.state_dict(prefix="actor.") | policy.action_net.state_dict(prefix="policy.")
    weights = {name: tensor.numpy() for name, tensor in tensors.items()}
    return model.env.scale.folded_into(weights) if model.env.scale else weights


def peer(name: str, seed: int, **changes: Any) -> float:
    watch = Stopwatch(race := RACES[name])
    model = race.make_peer(seed, **changes)
    entropy, updates = model.ent_coef, 0

    def carry_on(*_: Any) -> bool:
        nonlocal updates
        is_new, updates = model._n_updates > updates, model._n_updates
        model.ent_coef = entropy * (1 - model.num_timesteps / race.peer_steps)
        return not (is_new and watch.has_finished(partial(weights_of, model)))

    model.learn(race.peer_steps, callback=carry_on)
    return watch.seconds if model.num_timesteps < race.peer_steps else float("inf")


def warm_up(race: Race) -> None:
    """Neither side pays for compiling, or for torch's late imports."""
    trainer = Trainer(training_class(race.world).of(race.task), 0)
    trainer.iterate()
    race.has_reached(trainer.weights())
    race.make_peer(0).learn(1)


def main(*races: str, seeds: int = 5) -> None:
    torch.set_num_threads(1)
    for name in races or RACES:
        warm_up(RACES[name])
        times = []
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            times.append((ours(name, seed), peer(name, seed)))
            print("{}, seed {}: ours {:.3f} s, the peer {:.3f} s".format(name, seed, *times[-1]))
        mine, theirs = map(statistics.median, zip(*times, strict=True))
        print(f"medians: {mine:.3f} s against {theirs:.3f} s, {theirs / mine:.1f} times sooner")


if __name__ == "__main__":
    cyclopts.run(main)
