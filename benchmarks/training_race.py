"""CPU seconds until a policy reaches a mark: our trainer against a tuned stable-baselines3.

    python -m benchmarks.training_race [patches arena commons] [--seeds 5]

Both train in the same compiled worlds, on the same inputs, with one thread. The clock runs from
a trainer's construction, and stops while its policy is scored on fresh episodes.
"""

import statistics
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import cyclopts
import numpy as np
import torch

from benchmarks import peer_trainers
from forager_abm.core.checkpoints import Checkpoint
from forager_abm.engine.run import Run
from forager_abm.params.composing import run_params
from forager_abm.training.params import training_class
from forager_abm.training.trainer import Trainer

type Weights = dict[str, torch.Tensor]


def play(world: str, brain: str, weights: Weights, seed: int, **parameters: Any) -> np.ndarray:
    arrays = {name: tensor.numpy() for name, tensor in weights.items()}
    task = {"sharing": 1} if world == "commons" else {}
    saved = Checkpoint(world, brain, {"params": task}, arrays)
    run = Run(run_params(world, checkpoint=saved, **parameters), seed)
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


def shares_the_commons(weights: Weights) -> bool:
    """Four foragers who share eat 130 an episode."""

    def score(episodes: int) -> float:
        rows = play("commons", "ppo", weights, 0, episodes=episodes)
        return float(rows["eaten"].sum() / episodes)

    return score(20) >= 122 and score(300) >= 130


@cache
def lone_arena() -> peer_trainers.PeerWorlds:
    return peer_trainers.PeerWorlds("arena", 0, 1, worlds=1, minibatches=1, random_starts=False)


def crosses_the_arena(weights: Weights) -> bool:
    """The mean action arrives within 46 steps. The peer's is clipped, where ours has a tanh."""
    arena, arrays = lone_arena(), {name: tensor.numpy() for name, tensor in weights.items()}
    arena.rollout.over[0] = True
    seen = arena.reset()
    for _ in range(46):
        hidden = np.maximum(seen @ arrays["actor.0.weight"].T + arrays["actor.0.bias"], 0)
        mean = hidden @ arrays["policy.weight"].T + arrays["policy.bias"]
        seen, _, ended, _ = arena.step(np.tanh(mean) if "policy.log_deviation" in arrays else mean)
        if ended[0]:
            return True
    return False


class Race(NamedTuple):
    has_reached: Callable[[Weights], bool]
    make_peer: Callable[..., Any]
    peer_steps: int  # over which the peer anneals
    first_look: float  # in seconds
    settings: dict[str, Any]  # ours, where they are not the defaults


# The commons' defaults aim at the final harvest. These, like the peer's, are tuned for the race.
QUICK_SHARING = {"sharing": 1, "worlds": 48, "sequence_length": 20, "units": 32, "entropy": 0.01}
QUICK_SHARING |= {"learning_rate": 0.04, "reward_scale": 0.3, "value_weight": 0.5}
RACES = {
    "patches": Race(earns_on_patches, peer_trainers.for_patches, 6_000_000, 1, {}),
    "arena": Race(crosses_the_arena, peer_trainers.for_arena, 2_000_000, 0, {}),
    "commons": Race(shares_the_commons, peer_trainers.for_commons, 10_000_000, 0, QUICK_SHARING),
}


class Stopwatch:
    """Times a trainer, and scores its policy after an update if the time has grown by 4%."""

    def __init__(self, race: Race) -> None:
        self.race, self.seconds, self.next_look = race, 0.0, race.first_look
        self.since = time.process_time()

    def has_finished(self, weights: Weights) -> bool:
        self.seconds += time.process_time() - self.since
        reached = False
        if self.seconds >= self.next_look:
            self.next_look = self.seconds * 1.04
            reached = self.race.has_reached(weights)
        self.since = time.process_time()
        return reached


def ours(world: str, seed: int, **changes: Any) -> float:
    """With the schedule of a whole run."""
    watch = Stopwatch(race := RACES[world])
    trainer = Trainer(training_class(world)(**race.settings | changes), seed)
    weights = trainer.ppo.network.state_dict()
    for _ in range(trainer.settings.total_iterations):
        trainer.iterate()
        if watch.has_finished(weights):
            return watch.seconds
    return float("inf")


def peer(world: str, seed: int, **changes: Any) -> float:
    watch = Stopwatch(race := RACES[world])
    model = race.make_peer(seed, **changes)
    policy, entropy = model.policy, model.ent_coef
    body = policy.lstm_actor if world == "patches" else policy.mlp_extractor.policy_net
    weights = body.state_dict(prefix="actor.") | policy.action_net.state_dict(prefix="policy.")
    updates = 0

    def carry_on(*_: Any) -> bool:
        nonlocal updates
        is_new, updates = model._n_updates > updates, model._n_updates
        model.ent_coef = entropy * (1 - model.num_timesteps / race.peer_steps)
        return not (is_new and watch.has_finished(weights))

    model.learn(race.peer_steps, callback=carry_on)
    return watch.seconds if model.num_timesteps < race.peer_steps else float("inf")


def warm_up(world: str) -> None:
    """Neither side pays for compiling, or for torch's late imports."""
    trainer = Trainer(training_class(world)(**RACES[world].settings), 0)
    trainer.iterate()
    RACES[world].has_reached(trainer.ppo.network.state_dict())
    RACES[world].make_peer(0).learn(1)


def main(*worlds: str, seeds: int = 5) -> None:
    torch.set_num_threads(1)
    for world in worlds or RACES:
        warm_up(world)
        times = []
        for seed in range(101, 101 + seeds):
            times.append((ours(world, seed), peer(world, seed)))
            print("{}, seed {}: ours {:.3f} s, the peer {:.3f} s".format(world, seed, *times[-1]))
        mine, theirs = map(statistics.median, zip(*times, strict=True))
        print(f"medians: {mine:.3f} s against {theirs:.3f} s, {theirs / mine:.1f} times sooner")


if __name__ == "__main__":
    cyclopts.run(main)
