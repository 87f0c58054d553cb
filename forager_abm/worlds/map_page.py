"""What the app adds for any world that is laid out by a map: its menu, and its editor."""

from functools import partial
from typing import Any, ClassVar

from forager_abm.ui import widgets
from forager_abm.ui.view import View
from forager_abm.ui.world_page import WorldPage
from forager_abm.worlds.map_editor import brought_by, map_of
from forager_abm.worlds.maps import BUILT_IN

EDITED = "your own"


class MapView(View):
    own_settings: ClassVar = {"map": None, "layout": "map"}
    maps = tuple(BUILT_IN)

    @classmethod
    def parameters(cls, values: dict[str, Any], world: Any) -> dict[str, Any]:
        if (name := values.get("map", cls.maps[0])) not in cls.maps:
            raise ValueError(f"map must be one of {', '.join(cls.maps)}")
        if not values.get("layout"):
            return {"map": name}
        brought = {key: one for key, one in brought_by(name, world).items() if key not in values}
        return brought | {"map": map_of(str(values["layout"]), world.letters)}

    @classmethod
    def after_choosing(cls, values: dict[str, Any], name: str, world: Any) -> dict[str, Any]:
        outdated = {"layout", *brought_by(values["map"], world)} if name == "map" else set()
        return {key: one for key, one in values.items() if key not in outdated}

    def settings(self, page: WorldPage) -> list[widgets.Widget]:
        values = page.session.choices.values
        name = EDITED if "layout" in values else values.get("map", self.maps[0])
        return [widgets.menu("Map", name, self.maps, partial(page.choose, "map"))]

    def place(self) -> str:
        return str(self.driver.params.map)
