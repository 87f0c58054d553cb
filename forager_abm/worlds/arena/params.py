"""The arena's parameters."""

from typing import Any

from forager_abm.params.declaring import Control, Steps, declare
from forager_abm.params.tasks import Task, episode_length
from forager_abm.worlds.map_task import MapTask

CROWD_STEPS = 500


class ArenaTask(MapTask):
    max_steps_per_episode: Steps = episode_length(
        300, f"An episode is cut off here. With more than two foragers, {CROWD_STEPS}.", live=True
    )
    random_starts: bool = declare(
        False,
        "Start anywhere from which food can be reached. A checkpoint does not set this.",
        Control("Random starts", "World"),
    )

    @classmethod
    def brought_by(cls, values: dict[str, Any]) -> dict[str, Any]:
        foragers = str(values.get("foragers")).strip()
        is_crowd = foragers.isdecimal() and int(foragers) > 2
        return {"max_steps_per_episode": CROWD_STEPS} if is_crowd else {}

    @classmethod
    def from_checkpoint(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return super().from_checkpoint(saved) | {"random_starts": False}

    def new_to(self, trained_on: Task) -> list[str]:
        return [name for name in super().new_to(trained_on) if name != "random_starts"]

    def largest_reward(self) -> float:
        return self.world_class.food_reward  # type: ignore[no-any-return]
