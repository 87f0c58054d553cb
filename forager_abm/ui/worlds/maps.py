"""What the app adds for any world that is laid out by a map: its menu, and a map as a setting."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, ClassVar

from forager_abm.core.contract import declared, is_built_in
from forager_abm.core.draws import stream
from forager_abm.engine.making import make_environment
from forager_abm.params.composing import task_params
from forager_abm.ui import limits, widgets
from forager_abm.ui.view import View
from forager_abm.ui.widgets import Feedback, Widget
from forager_abm.usercode.guard import Guard
from forager_abm.worlds.maps import BUILT_IN, COIN, FOOD, START, GridMap

MAX_SIDE = 50
EDITED, WORLDS_OWN = "your own", "its own"
AS_DRAWN = {"start": None, "food": None}  # or a world's defaults would undo an edit


def layout_of(grid_map: GridMap) -> str:
    """A map as an address holds it."""
    return "-".join(str(grid_map).split())


def map_of(layout: str, letters: str) -> GridMap:
    rows = layout.split("-")
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise ValueError(f"in the page, a map is at most {MAX_SIDE} by {MAX_SIDE} cells")
    if not rows[0] or len(set(map(len, rows))) > 1 or not set("".join(rows)) <= set(letters):
        raise ValueError(f"a layout is rows of equal length, of the letters {' '.join(letters)}")
    cells = "".join(rows).encode()
    if START not in cells:
        raise ValueError("a map needs a start. To move one, drag it")
    if FOOD not in cells and COIN not in cells:
        raise ValueError("a map needs some food. To move it, drag it")
    return GridMap(len(rows[0]), cells, "that map")


def brought_by(name: str, world: Any) -> dict[str, Any]:
    """The settings that come with a built-in map."""
    return world.parameters.brought_by({"map": name})


@cache
def maps_for(world: type) -> tuple[str, ...]:
    """The page opens on the first. A user's rules may not suit all of ours."""
    has_its_own = declared(world, "defaults").keys() & {"map", "start", "food"}
    first, *others = *[WORLDS_OWN] * bool(has_its_own), *BUILT_IN
    return first, *(name for name in others if is_built_in(world) or _suits(name, world))


def _suits(name: str, world: type) -> bool:
    try:
        with Guard(world, (), 0):
            make_environment(task_params(world, map=name, **AS_DRAWN), stream(0, 0))
    except ValueError:
        return False
    return True


class MapView(View):
    own_settings: ClassVar = {"map": None, "layout": "map"}
    edits = ("layout",)
    letters_left_out = ""  # by the editor, as they do nothing of their own here

    @classmethod
    def parameters(cls, values: dict[str, Any], world: Any) -> dict[str, Any]:
        maps = maps_for(world)
        if (name := values.get("map", maps[0])) not in maps:
            raise ValueError(f"map must be one of {', '.join(maps)}")
        if not values.get("layout"):
            return AS_DRAWN | {"map": task_params(world).map if name == WORLDS_OWN else name}  # type: ignore[attr-defined]
        brought = {key: one for key, one in brought_by(name, world).items() if key not in values}
        return brought | AS_DRAWN | {"map": map_of(str(values["layout"]), world.letters)}

    @classmethod
    def after_choosing(cls, values: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
        """Another map drops the edits. Values that were typed outrank those that it brings."""
        return values | {name: value} | ({"layout": ""} if name == "map" else {})

    def menus(self, values: dict[str, Any], choose: Callable[[str, Any], Feedback]) -> list[Widget]:
        params = self.driver.params
        maps = maps_for(params.world_class)
        name = values.get("map", maps[0])
        menu = widgets.menu(
            "Map", EDITED if "layout" in values else name, maps, partial(choose, "map")
        )
        usual = [
            f"{limits.label_of(type(params), setting)} {value}"
            for setting, value in brought_by(name, params.world_class).items()
            if values.get(setting, value) != value
        ]
        note = widgets.text(f"This map's own settings have {', '.join(usual)}.", "small")
        return [menu, *[note] * bool(usual)]

    def map_to_edit(self) -> GridMap:
        """The map, with a letter for everything that the picture shows."""
        return self.driver.params.map

    def place(self, params: Any) -> str:
        return str(params.map)
