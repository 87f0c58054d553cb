"""The part of the suite that only checks the defaults. Never tune them on these."""

import math
from typing import ClassVar

import numpy as np

from forager_abm import compiled
from forager_abm.core.contract import WorldSetup

MOVES = (0, -1), (1, 0), (0, 1), (-1, 0), (0, 0)


@compiled
class MountainCar:
    """Gymnasium's MountainCar-v0, after Moore (1990). Random play hardly ever reaches the top."""

    actions = ("left", "coast", "right")

    def __init__(self, setup: WorldSetup) -> None:
        self.rng, self.values = setup.rng, np.zeros(2)
        self.rewards, self.terminated = np.full(1, -1.0), np.zeros(1, np.bool_)

    def reset(self) -> None:
        self.values[0], self.values[1] = -0.6 + 0.2 * self.rng.random(), 0.0

    def features(self, forager: int) -> np.ndarray:
        return self.values

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pull = 0.001 * (actions[0] - 1) - 0.0025 * math.cos(3 * self.values[0])
        speed = min(max(self.values[1] + pull, -0.07), 0.07)
        place = min(max(self.values[0] + speed, -1.2), 0.6)
        self.values[0], self.values[1] = place, max(speed, 0.0) if place == -1.2 else speed
        self.terminated[0] = place >= 0.5 and speed >= 0
        return self.rewards, self.terminated


@compiled
class Scent:
    """Food is found by its smell alone, so a forager must remember whether that has grown."""

    actions = ("up", "right", "down", "left")
    defaults: ClassVar = {"max_steps_per_episode": 100}

    def __init__(self, setup: WorldSetup) -> None:
        self.rng, self.x, self.y, self.senses = setup.rng, 0.0, 0.0, np.zeros(5)
        self.rewards, self.terminated = np.zeros(1), np.zeros(1, np.bool_)

    def reset(self) -> None:
        self.senses.fill(0)
        self.place_food()

    def place_food(self) -> None:
        angle = math.tau * self.rng.random()
        self.x, self.y = 6 * math.cos(angle), 6 * math.sin(angle)  # from the forager

    def features(self, forager: int) -> np.ndarray:
        """Its last move as a one-hot, and then the smell."""
        self.senses[4] = 100 / (1 + math.hypot(self.x, self.y) / 4) + self.rng.standard_normal()
        return self.senses

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        across, down = MOVES[actions[0]]
        self.x, self.y = self.x - across, self.y - down
        self.senses.fill(0)
        self.senses[actions[0]] = 1
        self.rewards[0] = 1.0 if math.hypot(self.x, self.y) < 1 else 0.0
        if self.rewards[0]:
            self.place_food()
        return self.rewards, self.terminated


@compiled
class Chase:
    """A hunter with momentum catches drifting prey, on a torus of 100 by 100."""

    actions, continuous = ("across", "down"), True
    defaults: ClassVar = {"max_steps_per_episode": 80}

    def __init__(self, setup: WorldSetup) -> None:
        self.rng, self.values = setup.rng, np.zeros((3, 2))  # the gap, and the two velocities
        self.rewards, self.terminated = np.zeros(1), np.zeros(1, np.bool_)

    def reset(self) -> None:
        self.values.fill(0)
        self.place_prey()

    def place_prey(self) -> None:
        for axis in range(2):
            self.values[0, axis] = 100 * self.rng.random() - 50
            self.values[2, axis] = 4 * self.rng.random() - 2

    def features(self, forager: int) -> np.ndarray:
        return self.values.ravel()

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gap, own, its = self.values[0], self.values[1], self.values[2]
        for axis in range(2):
            own[axis] = 0.8 * own[axis] + actions[0, axis]
            gap[axis] = (gap[axis] + its[axis] - own[axis] + 50) % 100 - 50
        self.rewards[0] = 1.0 if math.hypot(gap[0], gap[1]) < 4 else 0.0
        if self.rewards[0]:
            self.place_prey()
        return self.rewards, self.terminated


@compiled
class Nests:
    """Two foragers must cover two nests. Each earns 1 in a step for every nest that is covered."""

    actions = ("up", "right", "down", "left", "stay")
    defaults: ClassVar = {"foragers": 2, "max_steps_per_episode": 25}

    def __init__(self, setup: WorldSetup) -> None:
        self.rng, self.places = setup.rng, np.zeros((4, 2))  # the foragers', and then the nests'
        self.senses = np.zeros(6)
        self.rewards, self.terminated = np.zeros(2), np.zeros(2, np.bool_)

    def reset(self) -> None:
        for thing in range(4):
            for axis in range(2):
                self.places[thing, axis] = 10 * self.rng.random()

    def features(self, forager: int) -> np.ndarray:
        for slot, thing in enumerate((1 - forager, 2, 3)):
            for axis in range(2):
                self.senses[2 * slot + axis] = self.places[thing, axis] - self.places[forager, axis]
        return self.senses

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        for forager in range(2):
            for axis in range(2):
                self.places[forager, axis] += MOVES[actions[forager]][axis]
        self.rewards.fill(self.cover(2) + self.cover(3))
        return self.rewards, self.terminated

    def cover(self, nest: int) -> float:
        places = self.places
        for forager in range(2):
            across = places[forager, 0] - places[nest, 0]
            if math.hypot(across, places[forager, 1] - places[nest, 1]) < 1:
                return 1.0
        return 0.0
