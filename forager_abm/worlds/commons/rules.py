"""The commons: plants that spread only from other plants, and foragers who can eat them all.

Actions       0 up, 1 right, 2 down, 3 left, 4 stay, on a torus. (0, 0) is the top left.
Observations  The square of cells around the forager, row by row, twice: the plants, and then the
              number of other foragers.
Rewards       1 for a plant, mixed by `sharing` with the group's mean.
Endings       Only the step limit, which is a cut-off.
"""

from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from forager_abm.core.contract import Row, WorldSetup
from forager_abm.core.draws import below, shuffle
from forager_abm.core.picture import Cells, Disc, Picture
from forager_abm.jit import compiled
from forager_abm.jit.portable import all_at_once
from forager_abm.params.declaring import SHARE, Control
from forager_abm.worlds.commons import recipes

MOVES = (0, -1), (1, 0), (0, 1), (-1, 0), (0, 0)
BARE, PLANT, FORAGER = "#f6efdf", "#32b432", "#0000ff"

Size = Annotated[
    int,
    Field(ge=3, le=100, description="Cells along each side of the torus."),
    Control("Size", "World", (5, 30, 1), live=False),
]
Sight = Annotated[
    int,
    Field(ge=0, le=10, description="Cells that a forager sees in each direction: 2 is 5 by 5."),
    Control("Sight", "World", (0, 4, 1), live=False),
]
Cover = Annotated[
    float,
    Field(ge=0, le=1, description="Chance that a cell starts with a plant."),
    Control("Plants at first", "World", SHARE),
]
Growth = Annotated[
    float,
    Field(ge=0, le=1, description="Chance in each step that a plant seeds one of its neighbours."),
    Control("Growth", "World", (0, 0.2, 0.005)),
]
Sharing = Annotated[
    float,
    Field(ge=0, le=1, description="The part of a forager's reward that is the group's mean."),
    Control("Sharing", "World", (0, 1, 0.05)),
]


def square(reach: int) -> tuple[tuple[int, int], ...]:
    return tuple((dx, dy) for dy in range(-reach, reach + 1) for dx in range(-reach, reach + 1))


@lru_cache(maxsize=16)
def cells_around(size: int, offsets: tuple[tuple[int, int], ...]) -> np.ndarray:
    """For each cell, the cell at each offset from it. A cell's number is `y * size + x`."""
    (y, x), (dx, dy) = np.divmod(np.arange(size * size)[:, None], size), np.transpose(offsets)
    cells = ((y + dy) % size * size + (x + dx) % size).astype(np.uint16)
    cells.flags.writeable = False
    return cells


@compiled
class Commons:
    actions = ("up", "right", "down", "left", "stay")
    columns: ClassVar = {"eaten": int, "plants_left": int}
    defaults: ClassVar = {"brain": "ppo", "foragers": 4, "episodes": 100}
    training_defaults, training_alone = recipes.FAST, recipes.ALONE

    def __init__(
        self,
        setup: WorldSetup,
        size: Size = 10,
        sight: Sight = 2,
        cover: Cover = 0.3,
        growth: Growth = 0.04,
        sharing: Sharing = 0.0,
    ) -> None:
        if 2 * sight + 1 > size:
            raise ValueError(f"sight {sight} reaches round a torus of size {size}: use less")
        self.size, self.cover, self.growth, self.sharing = size, cover, growth, sharing
        self.rng, self.active, foragers = setup.rng, setup.active, setup.foragers
        self.moves, self.views = cells_around(size, MOVES), cells_around(size, square(sight))
        self.neighbours = cells_around(size, tuple(one for one in square(1) if any(one)))
        self.order = np.arange(foragers)  # who moves first
        self.seeds = np.zeros(size * size, np.int64)  # scratch space for `grow`

        # What an episode changes:
        self.plants = np.zeros(size * size, np.bool_)
        self.crowd = np.zeros(size * size, np.int16)  # how many foragers stand in each cell
        self.cells = np.zeros(foragers, np.int64)  # where each forager is
        self.eaten = np.zeros(foragers, np.int64)
        self.senses = np.zeros((foragers, 2 * self.views.shape[1]), np.float32)
        self.rewards, self.terminated = np.zeros(foragers), np.zeros(foragers, np.bool_)

    def reset(self) -> None:
        for cell in range(len(self.plants)):
            self.plants[cell], self.crowd[cell] = self.rng.random() < self.cover, 0
        for forager in range(len(self.cells)):
            self.cells[forager] = cell = below(len(self.plants), self.rng)
            self.crowd[cell] += 1
            self.plants[cell], self.eaten[forager] = False, 0

    def features(self, forager: int) -> np.ndarray:
        senses, view = self.senses[forager], self.views[self.cells[forager]]
        for index in all_at_once(len(view)):
            senses[index] = self.plants[view[index]]
            senses[len(view) + index] = self.crowd[view[index]]
        senses[len(view) + len(view) // 2] -= 1  # a forager does not count itself
        return senses

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shuffle(self.order, self.rng)
        for turn in range(len(self.order)):
            forager = self.order[turn]
            if self.active[forager]:
                self.put(forager, self.moves[self.cells[forager], actions[forager]])
            self.rewards[forager] = self.eat(forager) if self.active[forager] else 0
        self.share()
        self.grow()
        return self.rewards, self.terminated

    def put(self, forager: int, cell: int) -> None:
        self.crowd[self.cells[forager]] -= 1
        self.crowd[cell] += 1
        self.cells[forager] = cell

    def eat(self, forager: int) -> int:
        meal = 1 if self.plants[self.cells[forager]] else 0
        self.plants[self.cells[forager]] = False
        self.eaten[forager] += meal
        return meal

    def share(self) -> None:
        mean = self.rewards.sum() / len(self.rewards)
        for forager in range(len(self.rewards)):
            self.rewards[forager] = (1 - self.sharing) * self.rewards[forager] + self.sharing * mean

    def grow(self) -> None:
        """All plants seed at once, so a seedling waits for the next step."""
        count = 0
        for cell in range(len(self.plants)):
            if self.plants[cell] and self.rng.random() < self.growth:
                self.seeds[count] = self.neighbours[cell, below(8, self.rng)]
                count += 1
        for seed in range(count):
            if self.crowd[self.seeds[seed]] == 0:
                self.plants[self.seeds[seed]] = True

    def report(self, forager: int, row: Row) -> None:
        row["eaten"], row["plants_left"] = self.eaten[forager], self.plants.sum()

    def picture(self) -> Picture:
        ground = Cells(self.plants.reshape(self.size, -1).astype(np.uint8), (BARE, PLANT))
        turns = np.exp(2j * np.pi * np.arange(len(self.cells)) / len(self.cells))
        y, x = np.divmod(self.cells, self.size)
        places = x + 0.5 + (y + 0.5) * 1j + 0.2 * turns * (self.crowd[self.cells] > 1)
        foragers = [Disc(at.real, at.imag, 0.3, FORAGER, n) for n, at in enumerate(places.tolist())]
        return Picture(self.size, self.size, [ground, *foragers])

    def text(self) -> str:
        letters = np.where(self.crowd, "@", np.where(self.plants, "*", "."))
        return "\n".join(map("".join, letters.reshape(self.size, -1)))
