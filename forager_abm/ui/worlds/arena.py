"""What the arena adds to the app: trails, and the map's menu and editor."""

from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from forager_abm.core.checkpoints import SHIPPED, shipped
from forager_abm.core.contract import Transition
from forager_abm.ui import marks, widgets
from forager_abm.ui.charts import number
from forager_abm.ui.driving import Driver
from forager_abm.ui.messages import Frame, Key
from forager_abm.ui.panels import Compare, LastMove, NewAgent, TabPanel, YourTurn
from forager_abm.ui.view import PlayerMove
from forager_abm.ui.widgets import Feedback, Widget
from forager_abm.ui.worlds.map_editor import EditMap
from forager_abm.ui.worlds.maps import MapView
from forager_abm.worlds.arena.geometry import SIDE
from forager_abm.worlds.arena.picture import FREE_RAY, STOPPED_RAY
from forager_abm.worlds.maps import FLOOR, FOOD, START, GridMap

TRAIL, TRAIL_STEPS = "#7f9cf5", 100
PUSHES = {  # each button's key, and its push along x and y
    "← left": ("ArrowLeft", -1, 0),
    "↑ up": ("ArrowUp", 0, -1),
    "↓ down": ("ArrowDown", 0, 1),
    "→ right": ("ArrowRight", 1, 0),
    "coast": (" ", 0, 0),
    "↖ q": ("q", -1, -1),
    "↗ w": ("w", 1, -1),
    "↙ a": ("a", -1, 1),
    "↘ s": ("s", 1, 1),
}


class ArenaView(MapView):
    title = "The arena"
    about = (
        "The Smart Forager without cells. It chooses how hard to accelerate along x and y, and "
        "slides along the walls that it meets. No table could list every place, so its brain is "
        "a network. The rules are those of Killian Trouillet's tutorial for GAMA.",
        "It senses where it is, the way to the food, and eight rays. It earns a little for "
        "getting nearer, loses 1 for a bump, and earns 100 at the food. In company, nobody earns "
        "the 100 until all have arrived.",
        "Try two foragers, and then ten. Build a wall that the agent has never met, and train a "
        "New agent that knows it.",
    )
    categories = ("Simulation", "World", "RL")
    speeds, most_frames = (1, 3, 10, 30, 60, 200), 6
    watches_every_step = True
    letters_left_out = "CPH"
    game: ClassVar = {"foragers": 1}

    def __init__(self, driver: Driver, options: dict[Any, Any], is_yours: bool = False) -> None:
        super().__init__(driver, options, is_yours)
        self.trail: deque[np.ndarray] = deque(maxlen=TRAIL_STEPS)  # of everyone's places

    @classmethod
    def after_choosing(cls, values: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
        """A network for company senses more than a lone one, so each suits only its own kind."""
        was_alone = str(values.get("foragers", 1)) == "1"
        values = super().after_choosing(values, name, value)
        if name == "foragers" and was_alone != (str(value).removesuffix(".0") == "1"):
            values.pop("agent", None)
        if name == "agent" and value in SHIPPED:
            company = shipped(value).settings["params"].get("foragers", 1)
            if was_alone != (company == 1):
                values["foragers"] = company
        return values

    def menus(self, values: dict[str, Any], choose: Callable[[str, Any], Feedback]) -> list[Widget]:
        homes = self.driver.world.homes
        share = len(np.unique(homes, axis=0)) < len(homes) and not self.driver.params.random_starts
        note = widgets.text("Some foragers share a start. Add more under Edit map.", "small")
        return [*super().menus(values, choose), *[note] * share]

    def map_to_edit(self) -> GridMap:
        """As the arena reads it. On GAMA's map, the tutorial's own starts get letters too."""
        drawn, world = self.driver.params.map, self.driver.world
        as_read = bytes.maketrans(b"CPH", b".##" if FOOD in drawn.cells else b"F##")
        cells = np.frombuffer(drawn.cells.translate(as_read), np.uint8).copy()
        x, y = (world.homes // SIDE).astype(int).T
        homes = y * drawn.width + x
        if not set(homes.tolist()) <= set(drawn.starts):
            cells[drawn.starts], cells[homes] = FLOOR, START
        return GridMap(drawn.width, cells.tobytes())

    def moves(self) -> list[PlayerMove]:
        return [
            PlayerMove(name, key, np.array(push, float)) for name, (key, *push) in PUSHES.items()
        ]

    def rules(self) -> str:
        world, limit = self.driver.world, self.driver.params.max_steps_per_episode
        return (
            "Push the purple forager to the green food. Hold a key or button down to keep pushing. "
            f"Each cell nearer earns {number(world.closing_reward * SIDE)}, a bump "
            f"{number(world.bump_reward)}, and the food {number(world.food_reward)}. "
            f"You have {limit} steps."
        )

    @classmethod
    def panels(cls, usual: list[type[TabPanel]]) -> list[type[TabPanel]]:
        return [LastMove, EditMap, Compare, NewAgent, YourTurn]

    def forget(self) -> None:
        self.trail.clear()

    def step(self) -> None:
        super().step()
        if self.driver.clock <= 1:
            self.forget()
        self.trail.append(self.driver.world.positions / SIDE)

    def frame(self) -> Frame:
        frame = super().frame()
        paths = np.round(self.trail, 2).swapaxes(0, 1).tolist() if self.trail else []
        ground = frame["marks"][0]
        edge = marks.rectangle(0, 0, *ground["points"][1], outline=ground.pop("outline"))  # no grid
        trails = [marks.line(path, outline=TRAIL, width=0.07) for path in paths]
        for mark in frame["marks"]:  # a gliding forager would lag behind its rays
            mark.pop("motion", None)
        frame["marks"][1:1] = [edge, *trails]
        return frame

    def legend(self) -> list[Key]:
        colours = {"trail": TRAIL, "clear ray": FREE_RAY, "ray that meets a wall": STOPPED_RAY}
        return [marks.key(name, colour, "━") for name, colour in colours.items()]

    def monitors(self) -> dict[str, str]:
        usual, world = super().monitors(), self.driver.world
        now = {name: usual[name] for name in ("Episode", "Step", "Current Reward")}
        arrived = f"{world.found.sum()} of {len(world.found)}"
        return now | {"Arrived": arrived, "Bumps": number(world.bumps.sum())}

    def caption(self) -> str:
        return super().caption() and f"{super().caption()} Bumps are everyone's."

    def move_in_words(self, transition: Transition) -> str:
        x, y = np.asarray(transition.action).tolist()
        across, down = "left" if x < 0 else "right", "up" if y < 0 else "down"
        return f"a push of {abs(x):.2f} {across} and {abs(y):.2f} {down}"

    def columns(self) -> dict[str, str]:
        columns = super().columns()
        return {"Episode Steps": columns.pop("Episode Steps")} | columns
