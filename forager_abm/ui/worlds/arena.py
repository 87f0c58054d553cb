"""What the arena adds to the app: trails, and the map's menu and editor."""

from collections import deque
from typing import Any

import numpy as np

from forager_abm.core.checkpoints import SHIPPED, shipped
from forager_abm.core.contract import Transition
from forager_abm.ui import marks
from forager_abm.ui.charts import number
from forager_abm.ui.driving import Driver
from forager_abm.ui.messages import Frame, Key
from forager_abm.ui.panels import Compare, LastMove, NewAgent, Panel
from forager_abm.ui.worlds.map_editor import EditMap
from forager_abm.ui.worlds.maps import MapView
from forager_abm.worlds.arena.geometry import SIDE
from forager_abm.worlds.arena.picture import FREE_RAY, STOPPED_RAY

TRAIL, TRAIL_STEPS = "#7f9cf5", 100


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

    def __init__(self, driver: Driver, options: dict[Any, Any], is_yours: bool = False) -> None:
        super().__init__(driver, options, is_yours)
        self.trail: deque[np.ndarray] = deque(maxlen=TRAIL_STEPS)  # of everyone's places

    @classmethod
    def after_choosing(cls, values: dict[str, Any], name: str, world: Any) -> dict[str, Any]:
        """A network for company senses more than a lone one, so each suits only its own kind."""
        values = super().after_choosing(values, name, world)
        if name == "foragers" or (name == "map" and values.get("agent") in SHIPPED):
            values.pop("agent", None)
        if name == "agent" and values["agent"] in SHIPPED:
            company = shipped(values["agent"]).settings["params"].get("foragers", 1)
            if (company > 1) != (int(values.get("foragers", 1)) > 1):
                values["foragers"] = company
        return values

    @classmethod
    def panels(cls, usual: list[type[Panel]]) -> list[type[Panel]]:
        return [LastMove, EditMap, Compare, NewAgent]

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
