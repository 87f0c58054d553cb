"""The grid: GAMA's Smart Forager, with coins, pits, holes, slip and several foragers.

Actions       0 up, 1 right, 2 down, 3 left. (0, 0) is the top left.
Observations  The state is the cell, `y * width + x`. The features are x and y from 0 to 1,
              and whether the way is blocked in each of the four directions.
Rewards       Exactly one for each move: step, bump, food, coin or pit.
Endings       Eating, or falling into a hole, is a true ending for that forager. The episode is cut
              off at the step limit, or when nothing is left to eat.
"""

from typing import ClassVar

import numpy as np

from forager_abm.core.contract import Row, WorldSetup
from forager_abm.core.draws import shuffle
from forager_abm.jit import compiled
from forager_abm.worlds.grid import editing, picture, table
from forager_abm.worlds.grid.geometry import features_of, neighbours_of
from forager_abm.worlds.grid.params import GridTask
from forager_abm.worlds.maps import COIN, FLOOR, FOOD, HOLE, LETTERS, PIT

UP, RIGHT, DOWN, LEFT = range(4)


@compiled
class Grid:
    """To change a rule, override its method. The solver follows changes to `move` and `arrive`."""

    actions = ("up", "right", "down", "left")
    letters = LETTERS  # what a map may hold
    idle_first_steps = 1  # GAMA counts a step before the very first move
    columns: ClassVar = {"found": bool}
    figures: ClassVar = {"success_rate": lambda rows: np.count_nonzero(rows["found"]) / len(rows)}
    parameters = GridTask
    training_defaults: ClassVar = {"foragers": 1}  # one is enough: none senses another

    def __init__(self, setup: WorldSetup) -> None:
        params, grid_map = setup.params, setup.params.map
        self.rng, self.active = setup.rng, setup.active
        self.step_reward, self.bump_reward = params.step_reward, params.bump_reward
        self.food_reward, self.coin_reward = params.food_reward, params.coin_reward
        self.pit_reward, self.slip = params.pit_reward, params.slip

        self.width, self.height, self.states = grid_map.width, grid_map.height, len(grid_map.cells)
        self.layout = np.frombuffer(grid_map.cells, np.uint8).copy()  # `ord` of each cell's letter
        self.neighbours, self.cell_features = neighbours_of(grid_map), features_of(grid_map)
        self.homes = np.array(grid_map.starts).take(np.arange(setup.foragers), mode="wrap")
        self.items = len(grid_map.items)
        self.order = np.arange(setup.foragers)  # who moves first

        # What an episode changes:
        self.terrain = self.layout.copy()  # the layout, less what has been eaten
        self.cells = self.homes.copy()  # where each forager is
        self.found = np.zeros(setup.foragers, np.bool_)
        self.items_left = self.items
        self.rewards, self.terminated = np.zeros(setup.foragers), np.zeros(setup.foragers, np.bool_)

    def reset(self) -> None:
        """Put back what was eaten, and send everyone home."""
        np.copyto(self.terrain, self.layout)
        for forager in range(len(self.cells)):
            self.cells[forager] = self.homes[forager]
            self.found[forager] = self.terminated[forager] = False
        self.items_left = self.items

    def state(self, forager: int) -> int:
        return int(self.cells[forager])

    def features(self, forager: int) -> np.ndarray:
        return self.cell_features[self.cells[forager]]

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self.order) > 1:  # so that nobody is favoured when two reach one item
            shuffle(self.order, self.rng)
        for turn in range(len(self.order)):
            forager = self.order[turn]
            if self.active[forager]:
                self.walk(forager, self.slipped(actions[forager]))
        return self.rewards, self.terminated

    def walk(self, forager: int, direction: int) -> None:
        cell = int(self.cells[forager])
        target = self.move(cell, direction)
        arrival, reward, terminated = self.arrive(cell, target, self.homes[forager])
        self.cells[forager] = arrival
        self.rewards[forager], self.terminated[forager] = reward, terminated
        ground = int(self.terrain[arrival])
        if (ground == FOOD or ground == COIN) and arrival != cell:  # noqa: SIM109
            self.eat(forager, arrival)

    def slipped(self, direction: int) -> int:
        """The direction that a move really takes."""
        if self.slip == 0 or direction > LEFT:  # a subclass's further actions do not slip
            return direction
        draw, straight = self.rng.random(), 1 - self.slip
        if draw < straight:
            return direction
        return (direction + (1 if draw < straight + self.slip / 2 else 3)) % 4

    def move(self, cell: int, direction: int) -> int:
        """The cell that a move leads to: the same one, if an obstacle or the edge is in the way."""
        return int(self.neighbours[cell, direction])

    def arrive(self, cell: int, target: int, home: int) -> tuple[int, float, bool]:
        """Where a move from `cell` to `target` ends, what it earns, and whether it terminates."""
        if target == cell:
            return cell, self.bump_reward, False
        ground = int(self.terrain[target])
        if ground == PIT:
            return home, self.pit_reward, False
        if ground == HOLE:
            return target, self.pit_reward, True
        if ground == FOOD:
            return target, self.food_reward, True
        if ground == COIN:
            return target, self.coin_reward, True
        return target, self.step_reward, False

    def eat(self, forager: int, cell: int) -> None:
        self.terrain[cell] = FLOOR
        self.items_left -= 1
        self.found[forager] = True

    def is_over(self) -> bool:
        return self.items_left <= 0

    def report(self, forager: int, row: Row) -> None:
        row["found"] = self.found[forager]

    @staticmethod
    def console(row: Row) -> str:
        return f"Found: {str(row['found']).lower()}"

    def state_names(self) -> dict[str, np.ndarray]:
        y, x = np.divmod(np.arange(self.states), self.width)
        return {"x": x, "y": y}

    # Its other methods are written in files of their own.
    picture, text = picture.picture, picture.text
    followed_by_the_table = ("move", "arrive")
    transition_table, tabulate = table.transition_table, table.tabulate
    solve_from, present, check = table.solve_from, table.present, table.check
    kept_in_a_change, retune = editing.KEPT, editing.retune
