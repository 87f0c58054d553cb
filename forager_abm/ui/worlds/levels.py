"""What level-based foraging adds to the app: its tasks, levels on the foragers, and team-mates."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from forager_abm.core.picture import Disc, Picture, Rect, Text
from forager_abm.ui import marks, widgets
from forager_abm.ui.charts import number
from forager_abm.ui.messages import Chart, Key, Mark
from forager_abm.ui.view import TEST_COLOUR, YOUR_COLOUR, PlayerMove, View
from forager_abm.ui.widgets import Feedback, Widget
from forager_abm.worlds.levels.params import BENCHMARK, LevelsTask
from forager_abm.worlds.levels.picture import FORAGER, ITEM

SIGHTS = ("all", "1", "2", "3", "4", "5")
NO_NAME = "as set below"
FOG = "#c4c7ce"
PAD = {  # each action's label and key
    "wait": ("w: wait", "w"),
    "north": ("↑ north", "ArrowUp"),
    "south": ("↓ south", "ArrowDown"),
    "west": ("← west", "ArrowLeft"),
    "east": ("→ east", "ArrowRight"),
    "load": ("l: load", "l"),
}


class LevelsView(View):
    title = "Level-based foraging"
    about = (
        "Each forager and each item shows its level. Foragers who stand next to an item and load "
        "in the same step take it, if their levels add up to its level. They split its worth by "
        "their levels, and a cleared field is worth 1 in all.",
        "A Task is one of the standard benchmark's. Its name gives the size, the foragers (p) and "
        "the items (f). With 2s a forager sees only two cells each way. With c, for Together, no "
        "item can be loaded alone.",
        "Run the random brain on 8x8-2p-2f-c, and see how seldom it earns anything to learn "
        "from. Then play beside trained team-mates, under Your turn.",
        "The shipped networks know the relative View. So a change of View begins with the random "
        "brain, until you train a network for it.",
    )
    speeds, first_speed, most_frames = (1, 3, 10, 30, 60, 200), 3, 6
    has_console, has_team_mates = False, True
    own_settings: ClassVar = {"task": None, "sight": None}

    @classmethod
    def parameters(cls, values: dict[str, Any], world: Any) -> dict[str, Any]:
        for name, offered in ("task", BENCHMARK), ("sight", SIGHTS):
            if values.get(name, offered[0]) not in offered:
                raise ValueError(f"{name} must be one of {', '.join(offered)}")
        return {name: values[name] for name in cls.own_settings if name in values}

    @classmethod
    def after_choosing(cls, values: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
        """A task replaces the five settings that it names. To change one is to leave the task."""
        if name == "task":
            named = LevelsTask.brought_by({"task": value})
            values = {key: one for key, one in values.items() if key not in named}
        elif name in (named := LevelsTask.brought_by(values)):
            values = named | {"sight": str(named["sight"] or "all")} | values
            del values["task"]
        return values | {name: value} | ({"brain": "random"} if name == "view" else {})

    def menus(self, values: dict[str, Any], choose: Callable[[str, Any], Feedback]) -> list[Widget]:
        now = dict(self.driver.params).items()
        tasks = (name for name in BENCHMARK if LevelsTask.brought_by({"task": name}).items() <= now)
        sight = str(self.driver.params.sight or "all")
        return [
            widgets.menu("Task", next(tasks, NO_NAME), BENCHMARK, partial(choose, "task")),
            widgets.menu("Sight", sight, SIGHTS, partial(choose, "sight")),
        ]

    def picture(self) -> Picture:
        """Without the foragers' levels, which `_forager` draws so that they glide with them."""
        picture = super().picture()
        places = {shape[:2] for shape in picture.shapes if isinstance(shape, Disc)}
        kept = [one for one in picture.shapes if not (isinstance(one, Text) and one[:2] in places)]
        return picture._replace(shapes=kept + self._fog() if self.is_yours else kept)

    def _fog(self) -> list[Rect]:
        """It covers what forager 0 cannot see, so that the visitor knows no more than a network."""
        size, sight = self.driver.world.size, self.driver.world.sight
        row, column, _ = self.driver.world.foragers[0].tolist()
        bottom, right = row + sight + 1, column + sight + 1
        sides = [
            Rect(0, 0, size, row - sight, FOG),
            Rect(0, bottom, size, size - bottom, FOG),
            Rect(0, 0, column - sight, size, FOG),
            Rect(right, 0, size - right, size, FOG),
        ]
        return [side for side in sides if min(side.width, side.height) > 0]

    def _forager(self, disc: Any) -> list[Mark]:
        colour = YOUR_COLOUR if self.is_yours and disc.forager == 0 else disc.colour
        body = marks.mark_of(
            disc._replace(colour=TEST_COLOUR if self.driver.is_testing else colour)
        )
        level = str(self.driver.world.foragers[disc.forager, 2])
        return [body, marks.label(disc.x, disc.y, level, 0.55, "white", motion="glide")]

    def legend(self) -> list[Key]:
        return [marks.key("item", ITEM), marks.key("forager", FORAGER)]

    def monitors(self) -> dict[str, str]:
        usual = super().monitors()
        now = {name: usual[name] for name in ("Episode", "Step")}
        now["Cleared"] = number(self.driver.world.cleared())
        return now if self.is_yours else now | {"Mean Cleared": usual["Mean Cleared"]}

    def totals(self, rows: np.ndarray) -> dict[str, str]:
        return {"Mean Cleared": number(rows["cleared"].mean()) if len(rows) else "–"}

    def caption(self) -> str:
        return "Numbers are levels. Cleared is the share of the field that the team has loaded."

    def columns(self) -> dict[str, str]:
        return {"Cleared": "cleared", "Episode Steps": "steps"}

    def charts(self, main: Chart) -> list[Chart]:
        return [main | {"x_name": "Episode", "y_range": (0, None)}]

    def training_chart(self, log: list[dict[str, float]]) -> Chart:
        return super().training_chart(log) | {"title": "Reward for each forager, in training"}

    def moves(self) -> list[PlayerMove]:
        usual = zip(self.driver.world.actions, super().moves(), strict=True)
        return [PlayerMove(*PAD.get(name, move[:2]), move.action) for name, move in usual]

    def rules(self) -> str:
        return (
            "You are the purple forager. Stand beside an item, not on a diagonal, and load. It is "
            "taken if the levels of all who load it in that step add up to its own, and you split "
            f"it by your levels. You have {self.driver.params.max_steps_per_episode} steps."
        )
