"""Seconds until a fixed flock earns a set reward: `Learner` against stable-baselines3's PPO.

    python -m benchmarks.learner_race [--seeds 101 102 103]

Both drive the same Mesa model on one thread, the peer through a PettingZoo wrapper. The clock is
CPU time, from the trainer's construction until the last 50 steps have earned the target.
"""

import statistics
import time
from collections import deque
from typing import Any

import cyclopts
import gymnasium
import numpy as np
import torch
from mesa import Model
from mesa.discrete_space import CellAgent, OrthogonalVonNeumannGrid
from pettingzoo import ParallelEnv
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from forager_abm import Learner

TARGET, WINDOW, GIVE_UP_SECONDS = 0.65, 50, 10
SHEEP, WOLVES, SIDE, REGROWTH = 32, 12, 20, 10
MOVES = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
IN_SIGHT = [(y, x) for y in range(-2, 3) for x in range(-2, 3) if abs(y) + abs(x) <= 2]
# Ours, and then the peer's. Each tuned one is the best of about ten, on seeds 0 to 2.
RACES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "defaults": ({}, {}),
    "tuned": (
        {"gamma": 0.5, "batch_size": 256, "learning_rate": 0.03, "entropy": 0.03}
        | {"units": 32, "separate_critic": False, "half_pace_at": 10**6},
        {"gamma": 0.5, "batch_size": 256, "n_epochs": 2, "learning_rate": 0.03, "n_steps": 8}
        | {"policy_kwargs": {"net_arch": [32]}},
    ),
}


class Sheep(CellAgent):
    """It earns 1 for grass, and -1 for each wolf that reaches it."""

    def look(self) -> np.ndarray:
        model = self.model
        cells = model.sight[self.cell.coordinate]
        return np.concatenate([model.grown_at[cells] <= model.steps, model.wolves[cells]])

    def advance(self) -> None:
        model, (y, x), (down, right) = self.model, self.cell.coordinate, MOVES[self.action]
        self.cell = model.grid[(y + down) % SIDE, (x + right) % SIDE]
        self.earned = float(model.grown_at[self.cell.coordinate] <= model.steps)
        if self.earned:
            model.grown_at[self.cell.coordinate] = model.steps + REGROWTH


class Wolf(CellAgent):
    """It hunts as Mesa's does."""

    def step(self) -> None:
        self.model.wolves[self.cell.coordinate] -= 1
        near = self.cell.neighborhood.cells
        prey = [cell for cell in near if any(isinstance(one, Sheep) for one in cell.agents)]
        self.cell = self.random.choice(prey or near)
        self.model.wolves[self.cell.coordinate] += 1


class Meadow(Model):
    """Nobody is born, and nobody dies. Each sheep's `action` is set before a step."""

    def __init__(self, rng: int) -> None:
        super().__init__(rng=rng)
        self.grid = OrthogonalVonNeumannGrid((SIDE, SIDE), torus=True, random=self.random)
        self.grown_at = self.rng.integers(REGROWTH, size=(SIDE, SIDE))
        self.wolves = np.zeros((SIDE, SIDE), np.float32)
        cells = self.grid.all_cells.cells
        self.sight = {
            cell.coordinate: tuple((np.add(IN_SIGHT, cell.coordinate) % SIDE).T) for cell in cells
        }
        self.flock = [Sheep(self) for _ in range(SHEEP)]
        for animal in [*self.flock, *(Wolf(self) for _ in range(WOLVES))]:
            animal.cell = self.random.choice(cells)
            self.wolves[animal.cell.coordinate] += isinstance(animal, Wolf)
        self.recent: deque[float] = deque(maxlen=WINDOW)
        self.began = time.process_time()

    def step(self) -> None:
        self.agents_by_type[Sheep].shuffle_do("advance")
        self.agents_by_type[Wolf].do("step")
        for sheep in self.flock:
            sheep.earned -= float(self.wolves[sheep.cell.coordinate])
        self.recent.append(sum(sheep.earned for sheep in self.flock) / SHEEP)
        self.is_won = len(self.recent) == WINDOW and sum(self.recent) / WINDOW >= TARGET
        self.running = not self.is_won and time.process_time() < self.began + GIVE_UP_SECONDS


def ours(model: Meadow, seed: int, **settings: Any) -> None:
    learner = Learner("ppo", len(MOVES), rng=seed, **settings)
    while model.running:
        for sheep in model.flock:
            sheep.action = learner.act(sheep, sheep.look())
        model.step()
        for sheep in model.flock:
            learner.reward(sheep, sheep.earned)


class MeadowEnv(ParallelEnv):
    def __init__(self, model: Meadow) -> None:
        self.model, self.agents = model, list(range(SHEEP))
        self.possible_agents, self.metadata = self.agents, {"name": "meadow"}

    def observation_space(self, agent: int) -> gymnasium.Space:
        return gymnasium.spaces.Box(0, WOLVES, (2 * len(IN_SIGHT),), np.float32)

    def action_space(self, agent: int) -> gymnasium.Space:
        return gymnasium.spaces.Discrete(len(MOVES))

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        return {n: sheep.look() for n, sheep in enumerate(self.model.flock)}, {}

    def step(self, actions: dict[int, int]) -> Any:
        for n, sheep in enumerate(self.model.flock):
            sheep.action = actions[n]
        self.model.step()
        rewards = {n: sheep.earned for n, sheep in enumerate(self.model.flock)}
        never = dict.fromkeys(self.agents, False)
        return self.reset()[0], rewards, never, never, {}


class AgentsAsEnvs(VecEnv):
    """One policy for all the agents, as SuperSuit arranges it, with less in between."""

    def __init__(self, env: MeadowEnv) -> None:
        self.env = env
        super().__init__(SHEEP, env.observation_space(0), env.action_space(0))

    def reset(self) -> np.ndarray:
        return np.array(list(self.env.reset()[0].values()))

    def step_async(self, actions: np.ndarray) -> None:
        self.outcome = self.env.step(dict(enumerate(actions.tolist())))

    def step_wait(self) -> Any:
        return *(np.array(list(part.values())) for part in self.outcome[:3]), [{}] * SHEEP

    def get_attr(self, *_: Any) -> list[None]:
        return [None] * SHEEP

    close = set_attr = env_method = env_is_wrapped = get_attr


def peer(model: Meadow, seed: int, **settings: Any) -> None:
    trainer = PPO("MlpPolicy", AgentsAsEnvs(MeadowEnv(model)), device="cpu", seed=seed, **settings)
    trainer.learn(10**9, callback=lambda *_: model.running)


def seconds(train: Any, seed: int, settings: dict[str, Any]) -> float:
    model = Meadow(seed)
    train(model, seed, **settings)
    return time.process_time() - model.began if model.is_won else float("inf")


def main(seeds: tuple[int, ...] = (101, 102, 103)) -> None:
    torch.set_num_threads(1)
    for train, settings in zip((ours, peer), RACES["tuned"], strict=True):
        seconds(train, 0, settings)  # neither side pays for compiling, nor for late imports
    print(f"inf is a trainer that had not got there in {GIVE_UP_SECONDS} s")
    for name, (mine, theirs) in RACES.items():
        times = [(seconds(ours, seed, mine), seconds(peer, seed, theirs)) for seed in seeds]
        print(f"{name}:", "; ".join(f"{one:.2f} s against {other:.2f} s" for one, other in times))
        one, other = map(statistics.median, zip(*times, strict=True))
        ratio = min(other, GIVE_UP_SECONDS) / one
        print(f"  by the medians, {'over ' * (other > GIVE_UP_SECONDS)}{ratio:.1f} times as soon")


if __name__ == "__main__":
    cyclopts.run(main)
