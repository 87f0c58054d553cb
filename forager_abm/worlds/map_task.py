"""The parameters of any world that is laid out by a map."""

from typing import Any

from pydantic import InstanceOf, ValidationInfo, field_validator

from forager_abm.params.declaring import declare
from forager_abm.params.tasks import Task, numbers_in
from forager_abm.worlds.maps import BUILT_IN, GridMap, check_complete, load_map, place


class MapTask(Task):
    """Its world lists the `letters` that a map may hold."""

    files = ("map",)

    start: tuple[int, int] | None = declare(
        None, "Start at x,y instead of the map's own starts. 0,0 is the top left."
    )
    food: tuple[int, int] | None = declare(None, "Put food at x,y instead of the map's own.")
    map: InstanceOf[GridMap] = declare("gama", f"A map file, or one of {', '.join(BUILT_IN)}.")

    @field_validator("start", "food", mode="before")
    @classmethod
    def _split_place(cls, given: Any) -> Any:
        return None if given is None else numbers_in(given, 2, 'x and y, such as "3,0"')

    @field_validator("map", mode="before")
    @classmethod
    def _load_map(cls, source: Any, known: ValidationInfo) -> GridMap:
        grid_map = load_map(source, cls.world_class.letters)
        if {"start", "food"} <= known.data.keys():  # or else their own faults are reported
            grid_map = place(grid_map, known.data["start"], known.data["food"])
            check_complete(grid_map)
        return grid_map

    @classmethod
    def from_checkpoint(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return super().from_checkpoint(saved) | {"start": None, "food": None}  # the map has them

    @classmethod
    def read_file(cls, parameter: str, name: str, path: str) -> GridMap | None:
        is_file = name not in BUILT_IN and "\n" not in name
        return load_map(path, cls.world_class.letters) if is_file else None

    def new_to(self, trained_on: Task) -> list[str]:
        return [name for name in super().new_to(trained_on) if name not in ("start", "food")]

    def table_layout(self) -> str:
        return f"a map of {self.map.width} by {self.map.height} cells"
