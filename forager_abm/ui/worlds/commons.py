"""What the commons adds to the app: the plants and the harvest, over an episode and over many."""

from typing import Any, ClassVar

import numpy as np

from forager_abm.ui import marks
from forager_abm.ui.charts import BLUE, series
from forager_abm.ui.driving import Driver
from forager_abm.ui.messages import Chart, Key
from forager_abm.ui.view import View
from forager_abm.worlds.commons.rules import BARE, PLANT


class CommonsView(View):
    title = "The commons"
    about = (
        "A plant is worth 1 to whoever eats it. New plants grow only beside others, so once all "
        "are eaten nothing grows again. The edges wrap round.",
        "With Sharing at 0, each forager is rewarded for its own meals. At 1, each gets the "
        "group's mean. Sharing matters while a network is being trained: one that is trained "
        "already behaves as it learnt to.",
        "Run to the end, and pin that run under Compare. Then set Sharing to 1, which brings a "
        "network that was trained so, and run again. Try the random brain too. Who eats most?",
        "A network knows one size of view. So a change of Sight begins with the random brain, "
        "until you train a network for it.",
    )
    speeds, first_speed, most_frames = (1, 3, 10, 30, 60, 200), 30, 6
    watches_every_step, charts_follow_steps, has_console = True, True, False
    opening: ClassVar = {"episodes": 20}
    game: ClassVar = {"foragers": 1}

    def __init__(self, driver: Driver, options: dict[Any, Any], is_yours: bool = False) -> None:
        super().__init__(driver, options, is_yours)
        self.course: list[tuple[int, int, int]] = []  # of this episode: step, plants, eaten

    @classmethod
    def after_choosing(cls, values: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
        return values | {name: value} | ({"brain": "random"} if name == "sight" else {})

    def rules(self) -> str:
        params = self.driver.params
        return (
            f"You are the purple forager, alone for {params.max_steps_per_episode} steps. Each "
            f"plant that you step on earns 1. In each step, a plant has a {params.growth * 100:g}% "
            "chance to seed a cell beside it, so if you eat them all, none grow again. The edges "
            "wrap round."
        )

    def forget(self) -> None:
        self.course.clear()

    def step(self) -> None:
        super().step()
        driver, world = self.driver, self.driver.world
        if driver.clock <= 1:
            self.forget()
        self.course.append((driver.clock, world.plants.sum(), world.eaten.sum()))

    def legend(self) -> list[Key]:
        return [marks.key("plant", PLANT), marks.key("bare ground", BARE)]

    def monitors(self) -> dict[str, str]:
        usual, world = super().monitors(), self.driver.world
        now = {name: usual[name] for name in ("Episode", "Step")}
        now |= {"Plants": str(world.plants.sum())}
        if self.is_yours:
            return now
        return now | {"Eaten by All": str(world.eaten.sum()), "Last Harvest": usual["Last Harvest"]}

    def totals(self, rows: np.ndarray) -> dict[str, str]:
        return {"Last Harvest": str(rows["eaten"][-1].sum()) if len(rows) else "–"}

    def caption(self) -> str:
        return "The harvest is what all the foragers eat in an episode."

    def columns(self) -> dict[str, str]:
        return {"Harvest": "eaten", "Plants Left": "plants_left", "Episode Reward": "reward"}

    @classmethod
    def by_episode(cls, rows: np.ndarray, column: str) -> np.ndarray:
        return rows[column].sum(axis=1) if column == "eaten" else super().by_episode(rows, column)

    def charts(self, main: Chart) -> list[Chart]:
        steps, plants, eaten = np.reshape(self.course, (-1, 3)).T
        drawn = [series("plants", plants, PLANT, x=steps), series("eaten", eaten, BLUE, x=steps)]
        episode: Chart = {"title": "This episode", "series": drawn, "x_name": "Step"}
        episode |= {"x_end": self.driver.params.max_steps_per_episode, "y_range": (0, None)}
        return [main | {"x_name": "Episode", "y_range": (0, None), "height": 1}, episode]

    def training_chart(self, log: list[dict[str, float]]) -> Chart:
        return super().training_chart(log) | {"title": "Reward for each forager, in training"}
