"""The grid: GAMA's Smart Forager, with coins, pits, slip and company.

Actions       0 up, 1 right, 2 down, 3 left. (0, 0) is the top left.
Observations  The state is the cell, `y * width + x`. The features are x and y from 0 to 1,
              and whether the way is blocked in each of the four directions.
Rewards       Exactly one for each move: step, bump, food, coin or pit.
Endings       Eating, or falling into a hole, is a true ending for that forager. The episode is cut
              off at the step limit, or when nothing is left to eat.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from forager_abm.core.chance import shuffle, weighted
from forager_abm.core.compiling import compilable, rule
from forager_abm.worlds.grid.maps import COIN, FLOOR, FOOD, HOLE, NO_FOOTING, OBSTACLE, PIT, GridMap
from forager_abm.core.params import GridParams
from forager_abm.core.protocols import ACTIONS, Observation, Row
from forager_abm.records import Records, record, records
from forager_abm.worlds.bodies import Body, arrive, begin_episode

ACTION_NAMES = ("up", "right", "down", "left")
DX = np.array([0, 1, 0, -1])
DY = np.array([-1, 0, 1, 0])
TURNS = np.array([0, 1, 3])  # quarter turns from the chosen direction: none, right, left


@record
class GridEpisode:
    clock: int
    meals_left: int


class GridRules(NamedTuple):
    step_reward: float
    bump_reward: float
    food_reward: float
    coin_reward: float
    pit_reward: float
    slip: float


@rule
def move(
    rules: GridRules, terrain: np.ndarray, cell: int, target: int, home: int
) -> tuple[int, float, bool]:
    """Where a move toward a neighbouring cell ends, what it earns, and whether it is an ending."""
    if target == cell:  # the way is blocked
        return cell, rules.bump_reward, False
    ground = int(terrain[target])
    if ground == PIT:
        return home, rules.pit_reward, False
    if ground == HOLE:
        return target, rules.pit_reward, True
    if ground == FOOD:
        return target, rules.food_reward, True
    if ground == COIN:
        return target, rules.coin_reward, True
    return target, rules.step_reward, False


def turn_chances(slip: float) -> np.ndarray:
    """The chance of each of `TURNS`."""
    return np.array([1 - slip, slip / 2, slip / 2])


@compilable
class GridWorld(NamedTuple):
    rules: GridRules
    max_steps: int
    meals: int  # how many can eat in one episode: the fewer of the foragers and the items
    turn_chances: np.ndarray
    layout: np.ndarray  # the map's letters
    neighbours: np.ndarray
    features: np.ndarray  # of each cell
    homes: np.ndarray  # each forager's start
    order: np.ndarray  # who moves first
    rng: np.random.Generator
    # What an episode changes:
    episode: GridEpisode
    bodies: Records
    terrain: np.ndarray  # the layout, less what has been eaten

    def resolve(self) -> None:
        """Carry out every forager's chosen action."""
        if len(self.bodies) > 1:  # so that nobody is favoured when two reach one item
            shuffle(self.order, self.rng)
        for turn in range(len(self.bodies)):
            forager = int(self.order[turn])
            body = self.bodies[forager]
            body.acted = not body.done
            if body.done:
                continue
            direction = body.action
            if self.rules.slip > 0:
                direction = (direction + TURNS[weighted(self.turn_chances, self.rng)]) % ACTIONS
            target, home = int(self.neighbours[body.state, direction]), self.homes[forager]
            cell, reward, ends = move(self.rules, self.terrain, body.state, target, home)
            arrive(body, cell, reward, ends)
            if ends and self.terrain[cell] == HOLE:
                self.episode.meals_left = min(self.episode.meals_left, self.count_hungry())
            elif ends:
                self.terrain[cell] = FLOOR
                self.episode.meals_left -= 1
        self.episode.clock += 1

    def count_hungry(self) -> int:
        hungry = 0
        for forager in range(len(self.bodies)):
            hungry += not self.bodies[forager].done
        return hungry

    def has_eaten(self, forager: int) -> bool:
        body = self.bodies[forager]
        return body.done and self.layout[body.state] != HOLE

    def is_over(self) -> bool:
        return self.episode.meals_left <= 0 or self.episode.clock >= self.max_steps

    def reset(self) -> None:
        """Put back what was eaten, and send everyone home."""
        for forager in range(len(self.bodies)):
            cell = self.bodies[forager].state
            self.terrain[cell] = self.layout[cell]
            begin_episode(self.bodies[forager], self.homes[forager])
        self.episode.clock = 0
        self.episode.meals_left = self.meals

    def observe(self, forager: int, testing: bool) -> Observation:
        cell = self.bodies[forager].state
        return Observation(forager, cell, self.features[cell], testing)

    def report(self, forager: int, row: Row) -> None:
        row["found"] = self.has_eaten(forager)

    def pick(self: Any, copy: int) -> "GridWorld":
        """One world out of a stack of them."""
        own = self.episode[copy], self.bodies[copy], self.terrain[copy]
        return GridWorld(*self[:-3] + own)

    def state_count(self) -> int:
        return len(self.layout)

    def idle_one_step(self) -> None:
        """GAMA counts a step before the very first move, so its episode 1 is one move short."""
        self.episode.clock += 1
        self.bodies["steps"] += 1

    def carry_on_from(self, old: "GridWorld") -> None:
        """Take over the episode that is under way in a world with other rules or another map."""
        self.bodies[:] = old.bodies
        cells, fed = self.bodies["state"], self.bodies["done"]
        fallen = fed & (old.layout[cells] == HOLE) & (self.layout[cells] == HOLE)
        buried = np.isin(self.layout[cells], NO_FOOTING) & ~fallen
        cells[buried] = self.homes[buried]
        eaten = cells[fed][np.isin(self.layout[cells[fed]], (FOOD, COIN))]
        self.terrain[eaten] = FLOOR
        self.episode.clock = old.episode.clock
        self.episode.meals_left = int(min(np.isin(self.terrain, (FOOD, COIN)).sum(), (~fed).sum()))


def grid_rules(params: GridParams) -> GridRules:
    return GridRules(*(getattr(params, name) for name in GridRules._fields))


def make_grid(params: GridParams, rng: np.random.Generator) -> GridWorld:
    layout = np.frombuffer(params.map.cells, np.uint8)
    starts = params.map.starts
    world = GridWorld(
        rules=grid_rules(params),
        max_steps=params.max_steps_per_episode,
        meals=min(params.foragers, len(params.map.items)),
        turn_chances=turn_chances(params.slip),
        layout=layout,
        neighbours=neighbours_of(params.map),
        features=_features_of(params.map),
        homes=np.array([starts[forager % len(starts)] for forager in range(params.foragers)]),
        order=np.arange(params.foragers),
        rng=rng,
        episode=GridEpisode(),
        bodies=records(params.foragers, Body),
        terrain=layout.copy(),
    )
    world.reset()
    return world


@lru_cache(maxsize=8)
def neighbours_of(grid_map: GridMap) -> np.ndarray:
    """[cell, direction]: the next cell, or the same one where an obstacle or the edge is."""
    cells = np.arange(len(grid_map.cells))[:, None]
    y, x = np.divmod(cells, grid_map.width)
    targets = (y + DY).clip(0, grid_map.height - 1) * grid_map.width
    targets += (x + DX).clip(0, grid_map.width - 1)
    blocked = np.frombuffer(grid_map.cells, np.uint8)[targets] == OBSTACLE
    return np.where(blocked, cells, targets).astype(np.int32)


@lru_cache(maxsize=8)
def _features_of(grid_map: GridMap) -> np.ndarray:
    cells = np.arange(len(grid_map.cells))
    y, x = np.divmod(cells, grid_map.width)
    blocked = neighbours_of(grid_map) == cells[:, None]
    return np.column_stack([x / max(x.max(), 1), y / max(y.max(), 1), blocked])
