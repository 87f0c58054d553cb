"""What the app adds for any world that is laid out by a map: its menu, and its editor."""

from functools import cache, partial
from typing import Any, ClassVar

from forager_abm.core.contract import declared, is_built_in
from forager_abm.core.draws import stream
from forager_abm.engine.making import make_environment
from forager_abm.params.composing import task_params
from forager_abm.ui import widgets
from forager_abm.ui.view import View
from forager_abm.ui.world_page import WorldPage
from forager_abm.ui.worlds.map_editor import brought_by, map_of
from forager_abm.usercode.guard import Guard
from forager_abm.worlds.maps import BUILT_IN

EDITED, WORLDS_OWN = "your own", "its own"
AS_DRAWN = {"start": None, "food": None}  # or a world's defaults would undo an edit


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
    def after_choosing(cls, values: dict[str, Any], name: str, world: Any) -> dict[str, Any]:
        outdated = {"layout", *brought_by(values["map"], world)} if name == "map" else set()
        return {key: one for key, one in values.items() if key not in outdated}

    def settings(self, page: WorldPage) -> list[widgets.Widget]:
        values, maps = page.session.choices.values, maps_for(self.driver.params.world_class)
        name = EDITED if "layout" in values else values.get("map", maps[0])
        return [widgets.menu("Map", name, maps, partial(page.choose, "map"))]

    def place(self) -> str:
        return str(self.driver.params.map)
