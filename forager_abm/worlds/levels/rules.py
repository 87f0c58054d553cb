"""Level-based foraging (Albrecht and Ramamoorthy 2013), by the rules of the package lbforaging.

Actions       0 wait, 1 north, 2 south, 3 west, 4 east, 5 load. A place is (row, column).
Observations  The items and foragers in sight, in one of two views: see `views.py`.
Rewards       Those who load an item split its worth by their levels. A field is worth 1 in all.
Endings       A cleared field is a true ending. The step limit is a cut-off.
"""

from typing import ClassVar

import numpy as np

from forager_abm.core.contract import Row, WorldSetup
from forager_abm.core.draws import below
from forager_abm.core.picture import Picture
from forager_abm.jit import compiled
from forager_abm.worlds.levels import recipes
from forager_abm.worlds.levels.params import Items, LevelsTask, Sharing, Sight, Size, Together, View
from forager_abm.worlds.levels.picture import draw
from forager_abm.worlds.levels.views import (
    COLUMN,
    LEVEL,
    RELATIVE_FEATURES,
    ROW,
    distance,
    reference_view,
    relative_view,
    take_lowest,
)

WAIT, NORTH, SOUTH, WEST, EAST, LOAD = range(6)
MOVES = (0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)
TRIES = 1000  # to place all the items


@compiled
class Levels:
    actions = ("wait", "north", "south", "west", "east", "load")
    parameters = LevelsTask
    columns: ClassVar = {"level": int, "loaded": int, "cleared": float}
    defaults: ClassVar = {"brain": "ppo", "foragers": 3, "episodes": 100}
    training_defaults = recipes.FAST

    def __init__(
        self,
        setup: WorldSetup,
        size: Size = 10,
        items: Items = 3,
        together: Together = False,
        sight: Sight = None,
        view: View = "relative",
        sharing: Sharing = 0.0,
    ) -> None:
        self.rng, self.active, foragers = setup.rng, setup.active, setup.foragers
        if foragers > size * size:
            raise ValueError(f"{foragers} foragers do not fit on a field of size {size}")
        self.size, self.together, self.sharing = size, together, sharing
        self.sight, self.is_relative = size if sight is None else sight, view == "relative"
        features = RELATIVE_FEATURES if self.is_relative else 3 * (items + foragers)
        self.senses = np.zeros((foragers, features), np.float32)
        self.ranks = np.zeros(max(items, foragers), np.int64)  # room for a view to sort in
        self.targets = np.zeros((foragers, 2), np.int64)
        self.claims = np.zeros((size, size), np.int16)  # 0 between steps

        # What an episode changes. Each row of the first two is (row, column, level).
        self.foragers = np.zeros((foragers, 3), np.int64)
        self.items = np.zeros((items, 3), np.int64)  # in reading order. Level 0 is gone
        self.total = 0  # the items' summed level at the start
        self.loaded = np.zeros(foragers, np.int64)
        self.rewards, self.terminated = np.zeros(foragers), np.zeros(foragers, np.bool_)

    def reset(self) -> None:
        self.foragers.fill(0)
        self.items.fill(0)
        self.loaded.fill(0)
        self.place_foragers()
        self.place_items()
        self.total = summed_level(self.items)

    def place_foragers(self) -> None:
        placed = 0
        while placed < len(self.foragers):
            row, column = below(self.size, self.rng), below(self.size, self.rng)
            if not is_taken(self.foragers, row, column):
                put(self.foragers, placed, row, column, 1 + below(2, self.rng))
                placed += 1

    def place_items(self) -> None:
        placed, strength = 0, self.weakest_three()
        for _ in range(TRIES):
            row, column = 1 + below(self.size - 2, self.rng), 1 + below(self.size - 2, self.rng)
            if self.has_room(row, column):
                level = strength if self.together else 1 + below(strength - 1, self.rng)
                insert_in_reading_order(self.items, placed, row, column, level)
                placed += 1
                if placed == len(self.items):
                    break

    def weakest_three(self) -> int:
        """Their summed level."""
        count, strength = len(self.foragers), 0
        for forager in range(count):
            self.ranks[forager] = self.foragers[forager, LEVEL]
        for _ in range(min(3, count)):
            strength += self.foragers[take_lowest(self.ranks, count), LEVEL]
        return strength

    def has_room(self, row: int, column: int) -> bool:
        """Items lie more than two moves apart, so no forager is ever next to two."""
        for item in range(len(self.items)):
            if self.items[item, LEVEL] and distance(self.items, item, row, column) <= 2:
                return False
        return not is_taken(self.foragers, row, column)

    def features(self, forager: int) -> np.ndarray:
        senses = self.senses[forager]
        if self.is_relative:
            relative_view(
                self.items, self.foragers, forager, self.size, self.sight, self.ranks, senses
            )
        else:
            reference_view(self.items, self.foragers, forager, self.sight, senses)
        return senses

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.move(actions)
        self.rewards.fill(0)
        for item in range(len(self.items)):
            if self.items[item, LEVEL]:
                self.load(item, actions)
        self.share()
        self.terminated.fill(summed_level(self.items) == 0)
        return self.rewards, self.terminated

    def move(self, actions: np.ndarray) -> None:
        """Each claims a cell, which is its own if it stays. Only a lone claim succeeds."""
        foragers, targets = self.foragers, self.targets
        for forager in range(len(foragers)):
            row, column = foragers[forager, ROW], foragers[forager, COLUMN]
            down, across = MOVES[actions[forager] if self.active[forager] else WAIT]
            if self.is_open(row + down, column + across):
                row, column = row + down, column + across
            targets[forager, ROW], targets[forager, COLUMN] = row, column
            self.claims[row, column] += 1
        for forager in range(len(foragers)):
            row, column = targets[forager, ROW], targets[forager, COLUMN]
            if self.claims[row, column] == 1:
                foragers[forager, ROW], foragers[forager, COLUMN] = row, column
            self.claims[row, column] = 0

    def is_open(self, row: int, column: int) -> bool:
        is_inside = 0 <= row < self.size and 0 <= column < self.size
        return is_inside and not is_taken(self.items, row, column)

    def load(self, item: int, actions: np.ndarray) -> None:
        level, strength = self.items[item, LEVEL], 0
        for forager in range(len(self.foragers)):
            if actions[forager] == LOAD and self.reaches(forager, item):
                strength += self.foragers[forager, LEVEL]
        if strength < level:
            return
        for forager in range(len(self.foragers)):
            if actions[forager] == LOAD and self.reaches(forager, item):
                worth = self.foragers[forager, LEVEL] * level
                self.rewards[forager] = worth / (strength * self.total)
                self.loaded[forager] += 1
        self.items[item, LEVEL] = 0

    def reaches(self, forager: int, item: int) -> bool:
        row, column = self.items[item, ROW], self.items[item, COLUMN]
        return bool(self.active[forager]) and distance(self.foragers, forager, row, column) == 1

    def share(self) -> None:
        mean = self.rewards.sum() / len(self.rewards)
        for forager in range(len(self.rewards)):
            self.rewards[forager] = (1 - self.sharing) * self.rewards[forager] + self.sharing * mean

    def report(self, forager: int, row: Row) -> None:
        row["level"], row["loaded"] = self.foragers[forager, LEVEL], self.loaded[forager]
        row["cleared"] = self.cleared()

    def cleared(self) -> float:
        """The share of the field's worth that has been loaded, which is the team's return."""
        return (self.total - summed_level(self.items)) / max(self.total, 1)

    def picture(self) -> Picture:
        return draw(self.size, self.items, self.foragers)

    def text(self) -> str:
        """An item is its level, and a forager is a at level 1 and B at level 2."""
        letters = np.full((self.size, self.size), ".")
        for row, column, level in self.items[self.items[:, LEVEL] > 0]:
            letters[row, column] = str(level)
        for row, column, level in self.foragers:
            letters[row, column] = "a" if level == 1 else "B"
        return "\n".join(map("".join, letters))


def put(things: np.ndarray, index: int, row: int, column: int, level: int) -> None:
    things[index, ROW], things[index, COLUMN], things[index, LEVEL] = row, column, level


def insert_in_reading_order(
    things: np.ndarray, count: int, row: int, column: int, level: int
) -> None:
    at = count
    while at and (things[at - 1, ROW], things[at - 1, COLUMN]) > (row, column):
        put(things, at, things[at - 1, ROW], things[at - 1, COLUMN], things[at - 1, LEVEL])
        at -= 1
    put(things, at, row, column, level)


def summed_level(things: np.ndarray) -> int:
    total = 0
    for index in range(len(things)):
        total += int(things[index, LEVEL])
    return total


def is_taken(things: np.ndarray, row: int, column: int) -> bool:
    for index in range(len(things)):
        if things[index, ROW] == row and things[index, COLUMN] == column and things[index, LEVEL]:
            return True
    return False
