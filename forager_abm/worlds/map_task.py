"""The parameters of any world that is laid out by a map."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from pydantic import InstanceOf, ValidationInfo, field_validator, model_validator

from forager_abm.params.declaring import declare
from forager_abm.params.tasks import Task, numbers_in
from forager_abm.worlds.maps import BUILT_IN, PLACES, GridMap, check_complete, load_map, place


class MapTask(Task):
    """The world's class must list, as `letters`, what a map may hold."""

    files = ("map",)

    start: tuple[int, int] | None = declare(
        None, "Start at x,y instead of the map's own starts. 0,0 is the top left."
    )
    food: tuple[int, int] | None = declare(None, "Put food at x,y instead of the map's own.")
    map: InstanceOf[GridMap] = declare("gama", f"A map file, or one of {', '.join(BUILT_IN)}.")

    @model_validator(mode="wrap")
    @classmethod
    def _keep_the_given_maps_places(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        """A world's default `start` and `food` apply only where a map that is given has none."""
        defaults = {name: cls.model_fields[name].default for name in PLACES}
        if not (any(defaults.values()) and isinstance(given, dict) and "map" in given):
            return validate(given)
        unused = {}
        with suppress(ValueError):  # the map's own validator reports it
            grid_map = load_map(given["map"], cls.world_class.letters)
            given, own = (
                given | {"map": grid_map},
                {"start": grid_map.starts, "food": grid_map.items},
            )
            unused = {name: at for name, at in defaults.items() if own[name] and name not in given}
        task = validate(given | dict.fromkeys(unused))
        for name, at in unused.items():  # it is still the default, for a change of map in mid-run
            vars(task)[name] = at and tuple(map(int, cls._split_place(at)))
            task.model_fields_set.discard(name)
        return task

    @field_validator("start", "food", mode="before")
    @classmethod
    def _split_place(cls, given: Any) -> Any:
        return None if given is None else numbers_in(given, 2, 'x and y, such as "3,0"')

    @field_validator("map", mode="before")
    @classmethod
    def _load_map(cls, source: Any, known: ValidationInfo) -> GridMap:
        grid_map = load_map(source, cls.world_class.letters)
        if set(PLACES) <= known.data.keys():  # one that is missing has failed its own check
            grid_map = place(grid_map, known.data["start"], known.data["food"])
            check_complete(grid_map)
        return grid_map

    def world_values(self) -> dict[str, Any]:
        return super().world_values() | self._without_unused_places()

    def plain(self) -> dict[str, Any]:
        return super().plain() | self._without_unused_places()

    def _without_unused_places(self) -> dict[str, None]:
        """None for a default `start` or `food` that the map overruled.

        If it were passed on to another run, it would count as given, and overrule the map.
        """
        places = {name: getattr(self, name) for name in PLACES}
        return {name: None for name, at in places.items() if at and self.map.at(at) != PLACES[name]}

    @classmethod
    def from_checkpoint(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return super().from_checkpoint(saved) | dict.fromkeys(PLACES)  # they are in the saved map

    @classmethod
    def read_file(cls, parameter: str, name: str, path: str) -> GridMap | None:
        is_file = name not in BUILT_IN and "\n" not in name
        return load_map(path, cls.world_class.letters) if is_file else None

    def new_to(self, trained_on: Task) -> list[str]:
        return [name for name in super().new_to(trained_on) if name not in PLACES]

    def table_layout(self) -> str:
        return f"a map of {self.map.width} by {self.map.height} cells"
