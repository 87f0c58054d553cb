"""The arena: GAMA's Smart Forager in a continuous plane, for one forager or several.

Actions       An acceleration along x and along y, each from -1 to 1. y is downward.
Observations  13 features from 0 to 1: x, y, the food's distance, the cosine and sine of its
              direction, and 8 rays. In a group, the nearest other forager's x and y follow.
Rewards       For getting nearer the food, less a little for a step and 1 for a bump. In a group,
              a little for each step of waiting at the food. 100 for each once all have arrived.
Endings       The last arrival is a true ending for all. The step limit is a cut-off, and earns -1.
"""

from typing import ClassVar

import numpy as np

from forager_abm.core.contract import Row, WorldSetup
from forager_abm.core.draws import below
from forager_abm.jit import compiled
from forager_abm.worlds.arena import picture
from forager_abm.worlds.arena.geometry import (
    RANGE,
    RAYS,
    SIDE,
    first_wall,
    layout_of,
    length,
    touches,
)
from forager_abm.worlds.arena.nearest import nearest, sort_by_x
from forager_abm.worlds.arena.params import ArenaTask
from forager_abm.worlds.arena.recipes import FAST, REFERENCE
from forager_abm.worlds.maps import LETTERS

FIRST_RAY, NEIGHBOUR = 5, 13  # in the features


@compiled
class Arena:
    actions = ("ax", "ay")
    continuous = True
    letters = LETTERS
    inertia, thrust, top_speed = 0.8, 1.5, 3.0
    margin, food_radius = 1.0, 5.0
    closing_reward, step_reward, bump_reward = 2.0, -0.01, -1.0
    waiting_reward, food_reward, cut_off_reward = 0.5, 100.0, -1.0

    columns: ClassVar = {"found": bool, "bumps": int}
    figures: ClassVar = {
        "success_rate": lambda rows: rows["found"].mean(),
        "mean_bumps": lambda rows: rows["bumps"].mean(),
    }
    parameters = ArenaTask
    defaults: ClassVar = {"brain": "ppo", "episodes": 10}
    training_defaults, training_reference = FAST, REFERENCE
    kept_in_a_change = ("positions",)

    def __init__(self, setup: WorldSetup) -> None:
        params, foragers = setup.params, setup.foragers
        self.rng, self.random_starts = setup.rng, params.random_starts
        self.last_step = params.max_steps_per_episode
        self.width, self.height = SIDE * params.map.width, SIDE * params.map.height
        layout = layout_of(params.map, foragers)
        self.blocked, self.blocked_by_column = layout.blocked, layout.blocked_by_column
        self.foods, self.foods_by_x = layout.foods, layout.foods_by_x
        self.homes, self.open_cells = layout.homes, layout.open_cells

        # What an episode changes:
        self.clock = 0
        self.positions, self.velocities = self.homes.copy(), np.zeros((foragers, 2))
        self.by_x, self.is_sorted = np.arange(foragers), False
        self.found, self.bumps = np.zeros(foragers, np.bool_), np.zeros(foragers, np.int64)
        self.senses = np.zeros((foragers, NEIGHBOUR + 2 * (foragers > 1)))
        self.rewards, self.terminated = np.zeros(foragers), np.zeros(foragers, np.bool_)

    def reset(self) -> None:
        self.clock = 0
        for forager in range(len(self.positions)):
            self.start(forager)

    def start(self, forager: int) -> None:
        cell = below(len(self.open_cells), self.rng) if self.random_starts else 0
        for axis in range(2):
            place = self.homes[forager, axis]
            if self.random_starts:
                offset = (self.rng.random() - 0.5) * (SIDE - 2 * self.margin)
                place = self.open_cells[cell, axis] + offset
            self.positions[forager, axis], self.velocities[forager, axis] = place, 0.0
        self.found[forager], self.terminated[forager], self.bumps[forager] = False, False, 0
        self.is_sorted = False

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.clock, self.is_sorted = self.clock + 1, False
        for forager in range(len(self.positions)):
            if not self.found[forager]:
                self.rewards[forager] = self.seek(forager, actions[forager, 0], actions[forager, 1])
            if self.found[forager]:
                self.rewards[forager] = self.waiting_reward
        if self.found.all():
            self.rewards.fill(self.food_reward)
            self.terminated.fill(True)
        return self.rewards, self.terminated

    def seek(self, forager: int, ax: float, ay: float) -> float:
        """Move a forager that is still on its way. Gives what it earns, unless it arrives."""
        before = self.distance(forager)
        bumped = self.move(forager, ax, ay)
        after = self.distance(forager)
        self.bumps[forager] += bumped
        if after < self.food_radius:
            self.found[forager] = True
            self.velocities[forager, 0] = self.velocities[forager, 1] = 0.0
        if self.clock >= self.last_step:
            return self.cut_off_reward
        return self.closing_reward * (before - after) + self.step_reward + self.bump_reward * bumped

    def move(self, forager: int, ax: float, ay: float) -> bool:
        """Accelerate, and slide along whatever is in the way. Gives whether it bumped."""
        vx = self.inertia * self.velocities[forager, 0] + self.thrust * ax
        vy = self.inertia * self.velocities[forager, 1] + self.thrust * ay
        speed = length(vx, vy)
        if speed > self.top_speed:
            vx, vy = vx * self.top_speed / speed, vy * self.top_speed / speed

        x, y = self.position(forager)
        to_x = min(max(x + vx, self.margin), self.width - self.margin)
        to_y = min(max(y + vy, self.margin), self.height - self.margin)
        bumped = False
        if to_x != x + vx:
            vx, bumped = 0.0, True
        if to_y != y + vy:
            vy, bumped = 0.0, True

        if touches(self.blocked, to_x, to_y):
            bumped = True
            x_is_shut, y_is_shut = touches(self.blocked, to_x, y), touches(self.blocked, x, to_y)
            if x_is_shut:
                to_x, vx = x, 0.0
            if y_is_shut:
                to_y, vy = y, 0.0
            if not (x_is_shut or y_is_shut):  # a corner, met head on
                to_x, to_y = (to_x, y) if abs(to_x - x) >= abs(to_y - y) else (x, to_y)

        self.positions[forager, 0], self.positions[forager, 1] = to_x, to_y
        self.velocities[forager, 0], self.velocities[forager, 1] = vx, vy
        return bumped

    def features(self, forager: int) -> np.ndarray:
        senses, (x, y), (dx, dy) = (
            self.senses[forager],
            self.position(forager),
            self.to_food(forager),
        )
        distance = length(dx, dy)
        cos, sin = (dx / distance, dy / distance) if distance > 0 else (1.0, 0.0)
        senses[0], senses[1] = x / self.width, y / self.height
        senses[2] = distance / (1.414 * max(self.width, self.height))
        senses[3], senses[4] = (cos + 1) / 2, (sin + 1) / 2
        for ray in range(len(RAYS)):
            senses[FIRST_RAY + ray] = self.cast(x, y, int(RAYS[ray, 0]), int(RAYS[ray, 1]))
        if len(senses) > NEIGHBOUR:
            other_x, other_y = self.position(self.neighbour(forager))
            senses[NEIGHBOUR], senses[NEIGHBOUR + 1] = other_x / self.width, other_y / self.height
        return senses

    def cast(self, x: float, y: float, dx: int, dy: int) -> float:
        """The share of its range that a ray covers before it meets an obstacle or the edge."""
        reach = RANGE / length(dx, dy)  # along each axis
        clear = first_wall(self.blocked, x, y, dx, dy, reach)
        return first_wall(self.blocked_by_column, y, x, dy, dx, clear) / reach

    def position(self, forager: int) -> tuple[float, float]:
        return float(self.positions[forager, 0]), float(self.positions[forager, 1])

    def to_food(self, forager: int) -> tuple[float, float]:
        """The offset in x and y to the nearest food."""
        x, y = self.position(forager)
        food = nearest(self.foods, self.foods_by_x, x, y, -1)
        return self.foods[food, 0] - x, self.foods[food, 1] - y

    def distance(self, forager: int) -> float:
        dx, dy = self.to_food(forager)
        return length(dx, dy)

    def neighbour(self, forager: int) -> int:
        if forager == 0 or not self.is_sorted:  # between cycles, anyone may have set `positions`
            sort_by_x(self.positions, self.by_x)
            self.is_sorted = True
        x, y = self.position(forager)
        return nearest(self.positions, self.by_x, x, y, forager)

    def has_room(self, x: float, y: float) -> bool:
        is_inside = 0 < x < self.width and 0 < y < self.height
        return is_inside and not touches(self.blocked, x, y)

    def retune(self, fresh: Arena, changed: set[str]) -> None:
        """On a new map, a forager starts again if it is in a wall, or its food has gone."""
        for forager in range(len(self.positions)) if "map" in changed else ():
            has_food = self.distance(forager) < self.food_radius
            if not self.has_room(*self.position(forager)) or self.found[forager] > has_food:
                self.start(forager)

    def report(self, forager: int, row: Row) -> None:
        row["found"], row["bumps"] = self.found[forager], self.bumps[forager]

    @staticmethod
    def console(row: Row) -> str:
        return f"Bumps: {row['bumps']} | Found: {str(row['found']).lower()}"

    picture = picture.picture
