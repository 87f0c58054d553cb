"""The parameters of each world itself, whoever forages in it."""

import json
import re
from typing import Annotated, Any, ClassVar

from pydantic import Field, InstanceOf, ValidationInfo, field_validator, model_validator

from forager_abm.worlds.grid.maps import BUILT_IN, GridMap, check_reachable, load_map, place
from forager_abm.core.params.declaring import SHARE, Control, Params, Share, Steps, declare

Interval = Annotated[float, Field(gt=0, le=1_000_000)]


def _episode_length(default: int, description: str, live: bool) -> Any:
    control = Control("Max steps per episode", "Simulation", (50, 1000, 10), live)
    return declare(default, description, control)


def _reward(default: float, label: str, description: str, slider: tuple[int, int, int]) -> Any:
    return declare(default, description, Control(label, "World", slider))


def _numbers(given: Any, count: int, wanted: str) -> Any:
    """So many numbers, from a sequence or from text."""
    numbers = re.findall(r"[^\s,;()\[\]]+", given) if isinstance(given, str) else given
    if not hasattr(numbers, "__len__") or len(numbers) != count:
        raise ValueError(f"give {wanted}, not {given!r}")
    return numbers


class Task(Params):
    world: ClassVar[str]

    max_steps_per_episode: Steps

    def plain(self) -> dict[str, Any]:
        """The parameters as JSON can hold them, with the map as its text."""
        values = {name: value for name, value in self if name not in ("brain", "checkpoint")}
        return json.loads(json.dumps(values, default=str))


class GridTask(Task):
    world = "grid"

    max_steps_per_episode: Steps = _episode_length(200, "An episode is cut off here.", live=True)
    start: tuple[int, int] | None = declare(
        None, "Start at x,y instead of the map's own starts. 0,0 is the top left."
    )
    food: tuple[int, int] | None = declare(None, "Put food at x,y instead of the map's own.")
    map: InstanceOf[GridMap] = declare(
        "gama", f"A map file, or one of {', '.join(BUILT_IN)}, which bring their own settings."
    )
    step_reward: float = _reward(-1, "Step reward", "For a plain move.", (-10, 0, 1))
    bump_reward: float = _reward(-5, "Bump reward", "For hitting a wall or edge.", (-20, 0, 1))
    food_reward: float = _reward(100, "Food reward", "For reaching food.", (-1, 200, 1))
    coin_reward: float = _reward(10, "Coin reward", "For reaching a coin.", (0, 100, 1))
    pit_reward: float = _reward(-100, "Pit reward", "For falling into a pit or hole.", (-200, 0, 1))
    slip: Share = declare(
        0, "Chance that a move goes sideways, half to each side.", Control("Slip", "World", SHARE)
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_map_settings(cls, values: dict[str, Any]) -> dict[str, Any]:
        name = values.get("map")
        brought = BUILT_IN.get(name, {}) if isinstance(name, str) else {}
        return {key: brought[key] for key in brought if key in cls.model_fields} | values

    @field_validator("start", "food", mode="before")
    @classmethod
    def _split_place(cls, given: Any) -> Any:
        return None if given is None else _numbers(given, 2, 'x and y, such as "3,0"')

    @field_validator("map", mode="before")
    @classmethod
    def _load_map(cls, source: Any, known: ValidationInfo) -> GridMap:
        grid_map = load_map(source)
        if {"start", "food"} <= known.data.keys():  # or else their own faults are reported
            grid_map = place(grid_map, known.data["start"], known.data["food"])
            check_reachable(grid_map)
        return grid_map


class PatchTask(Task):
    world = "patches"

    max_steps_per_episode: Steps = _episode_length(1000, "Steps in every episode.", live=False)
    mean_intervals: tuple[Interval, Interval, Interval] = declare(
        (3, 6, 9), "The patches' mean steps from a push to the next reward."
    )
    interval_shape: float = declare(
        10, "Shape of the intervals' Gamma distribution: larger is more regular.", gt=0, le=1e12
    )
    shuffle_patches: bool = declare(True, "Deal the means to the patches anew for each episode.")
    push_cost: float = declare(
        0.01, "What every push costs.", Control("Push cost", "World", (0, 0.5, 0.01))
    )
    obs_std: float | None = declare(
        None,
        "Noise on the cues. Unset, or drawn, it is drawn for each episode.",
        Control("Cue noise", "World", (0, 2, 0.05)),
        ge=0,
        le=1000,
    )
    obs_std_max: float = declare(1, "Drawn noise lies evenly between 0 and this.", ge=0, le=1000)
    cue_bins: int = declare(
        5, "Bins for each cue, for tabular brains. The last holds cues of 1 and more.", ge=2, le=100
    )

    @field_validator("obs_std", mode="before")
    @classmethod
    def _drawn(cls, given: Any) -> Any:
        """TOML and the command line have no None."""
        return None if isinstance(given, str) and given.strip().lower() == "drawn" else given

    @field_validator("mean_intervals", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        return _numbers(given, 3, 'three numbers, such as "3,6,9"')
