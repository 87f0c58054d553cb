"""The parameters of a world itself, whoever forages in it."""

import json
import re
from functools import cached_property
from typing import Any, ClassVar

from forager_abm.params.declaring import Control, Params, Steps, declare


def episode_length(default: int, description: str, live: bool) -> Any:
    control = Control("Max steps per episode", "Simulation", (50, 1000, 10), live)
    return declare(default, description, control)


def numbers_in(given: Any, count: int, wanted: str) -> Any:
    """So many numbers, from a sequence or from text."""
    numbers = re.findall(r"[^\s,;()\[\]]+", given) if isinstance(given, str) else given
    if not hasattr(numbers, "__len__") or len(numbers) != count:
        raise ValueError(f"give {wanted}, not {given!r}")
    return numbers


class Task(Params):
    """A world that needs more than keywords can subclass this, and set it as `parameters`."""

    world: ClassVar[str]  # its name. This and the next two are filled in by `composing.py`
    world_class: ClassVar[Any]
    task_names: ClassVar[tuple[str, ...]]
    files: ClassVar[tuple[str, ...]] = ()  # the parameters that can name a file

    max_steps_per_episode: Steps = episode_length(200, "An episode is cut off here.", live=True)

    @property
    def values(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def plain(self) -> dict[str, Any]:
        """The parameters as JSON can hold them."""
        values = {name: value for name, value in self if name not in ("brain", "checkpoint")}
        return json.loads(json.dumps(values, default=_as_json))

    def world_values(self) -> dict[str, Any]:
        """The world's own parameters."""
        return {name: getattr(self, name) for name in self.task_names}

    @cached_property
    def _task_key(self) -> str:
        return json.dumps(self.world_values(), default=_as_json)

    @classmethod
    def from_checkpoint(cls, saved: dict[str, Any]) -> dict[str, Any]:
        """The task that a saved brain brings with it."""
        return {name: saved[name] for name in cls.task_names if name in saved}

    @classmethod
    def read_file(cls, parameter: str, name: str, path: str) -> Any:
        """What a value of one of `files` stands for, or None if it names no file after all."""

    def new_to(self, trained_on: Task) -> list[str]:
        """The parameters that differ from those of the task that a network was trained on."""
        mine, theirs = self.world_values(), trained_on.world_values()
        changed = (name for name in mine if mine[name] != theirs[name])
        return [name for name in changed if name != "max_steps_per_episode"]

    def table_layout(self) -> str:
        """In words, what must stay the same for a Q-table's rows to keep their meaning."""
        return ""

    def without_effect(self, reads_state: bool) -> dict[str, str]:
        """The world's parameters that change nothing here, and why."""
        return {}

    def largest_reward(self) -> float | None:
        """The largest absolute value of a reward, or None if the parameters do not tell."""

    def is_quick_to_solve(self, episodes: int) -> bool:
        """Whether the optimum takes little time beside a run of so many episodes."""
        return True


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
