"""What the grid adds to the app: GAMA's monitors, the map's menu, and its editor."""

from typing import Any

import numpy as np

from forager_abm.core.contract import Transition
from forager_abm.ui import marks
from forager_abm.ui.charts import number
from forager_abm.ui.driving import Driver
from forager_abm.ui.messages import Key
from forager_abm.ui.panels import Compare, LastMove, Overlays, TabPanel, YourTurn
from forager_abm.ui.worlds.map_editor import EditMap
from forager_abm.ui.worlds.maps import MapView
from forager_abm.worlds.grid.geometry import TURNS
from forager_abm.worlds.grid.picture import CODES, ITEMS, PALETTE
from forager_abm.worlds.maps import COIN, FOOD, HOLE, PIT, load_map

GAMA_FULL_BLUE = 85
GAMA_MONITORS = (
    *("Episode", "Step", "Current Reward", "Last Episode Reward", "Epsilon", "Q-Table Size"),
    *("Mode", "Best Reward", "Food Found (total)", "Success Rate (%)"),
)
REWARDS = ("step_reward", "bump_reward", "food_reward")


class GridView(MapView):
    title = "The Smart Forager"
    about = (
        "The blue forager knows nothing of the map. By trial and error it learns what each move "
        "is worth, and bluer cells are worth more. The rules are those of Killian Trouillet's "
        "tutorial for GAMA.",
        "Press Step a few times, and check the update by hand. Then speed up, and watch the blue "
        "spread back from the food. Once it has a route, build a wall across it under Edit map.",
        "A map is a text file with a letter for each cell. S is a start, . is floor and # is a "
        "wall. Food (F, green) or a coin (C, gold) ends the episode for whoever eats it. A pit "
        "(P, brown) sends the forager back to its start, and a hole (H, navy) ends its episode. "
        "Their rewards are under World.",
    )
    categories = ("RL", "Simulation", "World")
    first_speed = 60
    ends_on_last_move = False  # as in GAMA, and so that the food is back on the map

    def __init__(self, driver: Driver, options: dict[Any, Any], is_yours: bool = False) -> None:
        super().__init__(driver, options, is_yours)
        self._began_on_gamas_map = driver.params.map == load_map("gama")

    @classmethod
    def panels(cls, usual: list[type[TabPanel]]) -> list[type[TabPanel]]:
        return [LastMove, Overlays, EditMap, Compare, YourTurn]

    def rules(self) -> str:
        params = self.driver.params
        earnings = {
            "a move earns": params.step_reward,
            "a bump": params.bump_reward,
            **({"food (green)": params.food_reward} if FOOD in params.map.cells else {}),
            **({"a coin (gold)": params.coin_reward} if COIN in params.map.cells else {}),
            **({"a pit (brown)": params.pit_reward} if PIT in params.map.cells else {}),
            **({"a hole (navy)": params.pit_reward} if HOLE in params.map.cells else {}),
        }
        listed = ", ".join(f"{what} {number(reward)}" for what, reward in earnings.items())
        return (
            f"Steer the purple forager: {listed}. "
            + "A pit sends you back to the start. " * (PIT in params.map.cells)
            + f"{params.slip:.0%} of moves slip sideways. " * bool(params.slip)
            + f"The game ends when you eat{', fall in a hole' * (HOLE in params.map.cells)}, "
            + f"or run out of your {params.max_steps_per_episode} steps."
        )

    def full_value(self) -> float | None:
        params = self.driver.params
        defaults = type(params).model_fields
        has_gamas_rewards = all(getattr(params, name) == defaults[name].default for name in REWARDS)
        return GAMA_FULL_BLUE if self._began_on_gamas_map and has_gamas_rewards else None

    def legend(self) -> list[Key]:
        """Of what is not on GAMA's map."""
        colours = {"coin": ITEMS[COIN][1], "pit": PALETTE[CODES[PIT]], "hole": PALETTE[CODES[HOLE]]}
        return [
            marks.key(name, colour, "●" * (letter == COIN))
            for letter, (name, colour) in zip((COIN, PIT, HOLE), colours.items(), strict=True)
            if letter in self.driver.params.map.cells
        ]

    def monitors(self) -> dict[str, str]:
        monitors = super().monitors()
        return monitors if self.is_yours else dict.fromkeys(GAMA_MONITORS, "–") | monitors

    def step_count(self) -> int:
        counts_moves = self.driver.is_testing or self.is_yours
        return self.driver.clock if counts_moves else max(0, self.driver.clock - 1)

    def totals(self, rows: np.ndarray) -> dict[str, str]:
        totals, found = super().totals(rows), np.count_nonzero(rows["found"])
        del totals["Last Found"]
        rate = number(100 * found / max(1, rows.size), 1)
        return totals | {"Food Found (total)": str(found), "Success Rate (%)": rate}

    def caption(self) -> str:
        if self.driver.is_testing:
            return super().caption() or "In a test, Step counts the moves."
        return (
            super().caption() or "From episode 2, Step is one less than the moves made, as in GAMA."
        )

    def columns(self) -> dict[str, str]:
        columns = super().columns()
        is_told_by_steps = self.driver.params.step_reward == 0  # any route earns the same
        return {"Episode Steps": "steps"} | columns if is_told_by_steps else columns

    def state_name(self, state: int) -> str:
        y, x = divmod(state, self.driver.world.width)
        return f"({x}, {y})"

    def move_in_words(self, transition: Transition) -> str:
        world, cell = self.driver.world, transition.state
        home = world.homes[transition.forager]
        with self.driver.run.guard:
            fitting = [
                direction
                for direction in ((transition.action + TURNS) % 4).tolist()
                if world.arrive(cell, world.move(cell, direction), home)[0] == transition.next_state
            ]
        words = super().move_in_words(transition)
        if not world.slip or not fitting or transition.action in fitting:
            return words
        return f"{words}, slipped {world.actions[fitting[0]] if len(fitting) == 1 else 'sideways'}"
