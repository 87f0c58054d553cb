"""The parameters of level-based foraging, and the names of the benchmark's tasks."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from forager_abm.params.declaring import Control, Steps, Tidied, declare
from forager_abm.params.tasks import Task, episode_length

BENCHMARK = (  # the tasks of Papoudakis and others (2021)
    *("8x8-2p-2f-c", "8x8-2p-2f-2s-c", "10x10-3p-3f", "10x10-3p-3f-2s"),
    *("15x15-3p-5f", "15x15-4p-3f", "15x15-4p-5f"),
)
TASK_NAME = re.compile(r"(\d+)x\1-(\d+)p-(\d+)f(?:-(\d+)s)?(-c)?")


def _all_as_none(given: Any) -> Any:
    """TOML and the command line have no None."""
    return None if isinstance(given, str) and given.strip().lower() == "all" else given


Size = Annotated[
    int,
    Field(ge=3, le=100, description="Cells along each side of the field."),
    Control("Size", "World", (5, 20, 1), live=False),
]
Items = Annotated[
    int,
    Field(ge=1, le=1000, description="Items to load. Those that find no room are left out."),
    Control("Items", "World", (1, 10, 1), live=False),
]
Together = Annotated[
    bool,
    Field(description="Every item is as heavy as the three weakest foragers, or all if fewer."),
    Control("Together", "World", live=False),
]
Sight = Annotated[
    int | None,
    Field(ge=0, le=100, description="Cells that a forager sees in each direction. Unset, all."),
    BeforeValidator(_all_as_none),
    Control("Sight", "World", live=False),
]
View = Annotated[
    Literal["relative", "reference"],
    Tidied,
    Field(description="relative measures from the forager. reference is as in lbforaging."),
    Control("View", "World", live=False),
]
Sharing = Annotated[
    float,
    Field(ge=0, le=1, description="The part of a forager's reward that is the group's mean."),
    Control("Sharing", "World", (0, 1, 0.05)),
]


class LevelsTask(Task):
    max_steps_per_episode: Steps = episode_length(50, "An episode is cut off here.", live=True)
    task: str | None = declare(
        None,
        "A benchmark's name, such as 15x15-3p-5f or 8x8-2p-2f-2s-c. It brings size, foragers, "
        "items, sight and together, unless they are given too.",
    )

    @classmethod
    def brought_by(cls, values: dict[str, Any]) -> dict[str, Any]:
        if (name := values.get("task")) is None:
            return {}
        if not (parts := TASK_NAME.fullmatch(str(name).strip().lower())):
            raise ValueError(
                f"task: give a name such as 10x10-3p-3f, not {name!r:.80}. That is the size "
                "twice, the foragers and the items. Add -2s for a sight of 2, then -c for together"
            )
        size, foragers, items, sight, together = parts.groups()
        counts = {"size": int(size), "foragers": int(foragers), "items": int(items)}
        return counts | {"sight": int(sight) if sight else None, "together": bool(together)}

    def world_values(self) -> dict[str, Any]:
        """The name is only a short way to give the others."""
        return super().world_values() | {"task": None}

    @classmethod
    def from_checkpoint(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return super().from_checkpoint(saved) | {"task": None}

    def largest_reward(self) -> float:
        return 1.0
