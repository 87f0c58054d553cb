"""Worlds as a user would write them: with no recipe for training, so they get the defaults."""

import math
from typing import Any, ClassVar

import numpy as np

from forager_abm import Arena, Commons, Levels, Patches, compiled
from forager_abm.core.contract import BrainSetup, Observation, WorldSetup
from forager_abm.core.draws import below


def as_a_users(world: type) -> Any:
    """The same rules in a class of its own, which inherits nothing from ours."""
    left_out = ("training_", "__dict__", "__weakref__", "__module__")
    members = {name: one for name, one in vars(world).items() if not name.startswith(left_out)}
    return type(f"Own{world.__name__}", (), members | {"__module__": __name__})


OwnArena, OwnCommons, OwnLevels, OwnPatches = map(as_a_users, (Arena, Commons, Levels, Patches))


@compiled
class Crowd(OwnCommons):
    """400 foragers on a large pasture, where plants sprout anywhere."""

    defaults: ClassVar = {"foragers": 400, "size": 100}

    def grow(self) -> None:
        for _ in range(150):
            self.plants[below(len(self.plants), self.rng)] = True


@compiled
class ToTheNearestPlant:
    """The crowd's hand-written rule. With no plant in sight, it moves at random."""

    needs, shared = ("features",), True

    def __init__(self, setup: BrainSetup) -> None:
        self.rng = setup.rng

    def act(self, observation: Observation) -> int:
        nearest, action = 99.0, below(4, self.rng)
        for cell in range(25):
            down, across = cell // 5 - 2, cell % 5 - 2
            if observation.features[cell] and (down or across):
                distance = abs(down) + abs(across) + self.rng.random() / 2  # ties go by lot
                if distance < nearest:
                    sideways = abs(across) > abs(down)
                    nearest, action = (
                        distance,
                        2 - np.sign(across) if sideways else 1 + np.sign(down),
                    )
        return int(action)


@compiled
class CartPole:
    """Gymnasium's CartPole-v1, after Barto, Sutton and Anderson (1983)."""

    actions = ("left", "right")
    defaults: ClassVar = {"max_steps_per_episode": 500}

    def __init__(self, setup: WorldSetup) -> None:
        self.rng, self.values = setup.rng, np.zeros(4)
        self.rewards, self.terminated = np.ones(1), np.zeros(1, np.bool_)

    def reset(self) -> None:
        for index in range(4):
            self.values[index] = (self.rng.random() - 0.5) / 10

    def features(self, forager: int) -> np.ndarray:
        return self.values

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = self.values
        speed, spin, sin, cos = values[1], values[3], math.sin(values[2]), math.cos(values[2])
        push = (20.0 * actions[0] - 10 + 0.05 * spin**2 * sin) / 1.1
        twist = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
        for index, rate in enumerate((speed, push - 0.05 * twist * cos / 1.1, spin, twist)):
            values[index] += 0.02 * rate
        self.terminated[0] = abs(values[0]) > 2.4 or abs(values[2]) > math.pi / 15
        return self.rewards, self.terminated


@compiled
class Pendulum:
    """Gymnasium's Pendulum-v1. An action of 1 is its largest torque, which is 2."""

    actions, continuous = ("torque",), True

    def __init__(self, setup: WorldSetup) -> None:
        self.rng, self.angle, self.spin, self.senses = setup.rng, 0.0, 0.0, np.zeros(3)
        self.rewards, self.terminated = np.zeros(1), np.zeros(1, np.bool_)

    def reset(self) -> None:
        self.angle, self.spin = math.tau * (self.rng.random() - 0.5), 2 * self.rng.random() - 1

    def features(self, forager: int) -> np.ndarray:
        self.senses[0], self.senses[1] = math.cos(self.angle), math.sin(self.angle)
        self.senses[2] = self.spin
        return self.senses

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        torque, from_upright = 2 * actions[0, 0], (self.angle + math.pi) % math.tau - math.pi
        self.rewards[0] = -(from_upright**2 + 0.1 * self.spin**2 + 0.001 * torque**2)
        self.spin = min(max(self.spin + 0.05 * (15 * math.sin(self.angle) + 3 * torque), -8.0), 8.0)
        self.angle += 0.05 * self.spin
        return self.rewards, self.terminated


@compiled
class Signpost:
    """A sign at the start of a corridor says which door to take, ten steps later."""

    actions = ("left", "right")
    defaults: ClassVar = {"max_steps_per_episode": 50}

    def __init__(self, setup: WorldSetup) -> None:
        self.rng, self.door, self.place, self.senses = setup.rng, 0, 0, np.zeros(2)
        self.rewards, self.terminated = np.zeros(1), np.zeros(1, np.bool_)

    def reset(self) -> None:
        self.door, self.place = below(2, self.rng), 0

    def features(self, forager: int) -> np.ndarray:
        sign = 2 * self.door - 1 if self.place == 0 else 0
        self.senses[0], self.senses[1] = sign + 0.1 * self.rng.standard_normal(), self.place / 10
        return self.senses

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.terminated[0] = self.place == 10
        self.rewards[0] = 1.0 if self.place == 10 and actions[0] == self.door else 0.0
        self.place += 1
        return self.rewards, self.terminated
