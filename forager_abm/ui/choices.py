"""What a visitor has chosen. Everything that comes from a browser passes through here.

A visitor names only what the page offers, so nothing of theirs is ever taken for a path or code.
"""

import os
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode

from forager_abm.brains.user import load_brain
from forager_abm.maps import BUILT_IN, GridMap, parse_map
from forager_abm.params import WORLDS, RunParams, choose_seed, of_world

MAX_SIDE = 50
MAX_LINK_LENGTH = 20_000
MAX_SEED = 2**53  # the most that a browser holds exactly
# A link may go beyond these sliders, to here.
WIDER = {"alpha": (0, 1), "episodes": (1, 5000), "max_steps_per_episode": (1, 10_000)}
WIDER |= {"epsilon_decay": (0, 1)}
OPENING: dict[str, dict[str, Any]] = {"grid": {}, "patches": {"obs_std": 0.6}}


@cache
def own_brains() -> dict[str, type]:
    """The classes that whoever started the server named in FORAGER_BRAINS."""
    names = filter(None, map(str.strip, os.environ.get("FORAGER_BRAINS", "").split(",")))
    brains: dict[str, type] = {}
    for name in names:
        kind = load_brain(
            name
        )  # students' classes often share a name, so the file tells them apart
        listed = (
            kind.__name__ if kind.__name__ not in brains else f"{Path(name).stem}-{len(brains)}"
        )
        brains[listed] = kind
    return brains


def brain_names(world: str) -> list[str]:
    return [*WORLDS[world].built_in_brains, *own_brains()]


@dataclass(frozen=True)
class Choices:
    world: str = "grid"
    seed: int = field(default_factory=lambda: choose_seed(None) % 10_000)
    values: dict[str, Any] = field(default_factory=dict)
    layout: GridMap | None = None  # in place of the built-in map's, once edited or uploaded

    def params(self) -> RunParams:
        values = OPENING[self.world] | self.values
        if "brain" in values:
            values["brain"] = [own_brains().get(name, name) for name in values["brain"].split(",")]
        if self.world == "patches":
            return WORLDS[self.world](**values)
        values.setdefault("map", "gama")
        params = WORLDS[self.world](**values)
        return params.but(map=self.layout) if self.layout else params

    def but(self, name: str, value: Any) -> Self:
        """These choices with one changed, or a ValueError that says why it cannot be."""
        if name == "seed":
            if not str(value).isdecimal() or int(value) > MAX_SEED:
                raise ValueError(f"the seed must be a whole number from 0 to {MAX_SEED}")
            return replace(self, seed=int(value))
        if self.world == "grid" and name == "map":
            return self._with_built_in(value)
        if self.world == "grid" and name == "layout":
            return replace(self, layout=parse_map(str(value).replace("-", "\n"), max_side=MAX_SIDE))
        return replace(self, values=self.values | {name: self._checked(name, value)})

    def _with_built_in(self, name: Any) -> Self:
        if name not in list(BUILT_IN):
            raise ValueError(f"map must be one of {', '.join(BUILT_IN)}")
        kept = {key: value for key, value in self.values.items() if key not in BUILT_IN[name]}
        return replace(self, values=kept | {"map": name}, layout=None)

    def _checked(self, name: str, value: Any) -> Any:
        kind = WORLDS[self.world]
        if name == "brain":
            if not set(str(value).split(",")) <= set(brain_names(self.world)):
                raise ValueError(f"brain must be among {', '.join(brain_names(self.world))}")
            return str(value)
        if name not in kind.controls():
            raise ValueError(f"the page has no setting {name[:40]}")
        value = getattr(kind(**{name: value}), name)
        if slider := kind.controls()[name].slider:
            least, most = WIDER.get(name, slider[:2])
            if value is None or not least <= value <= most:
                raise ValueError(f"in the page, {name} goes from {least} to {most}")
        return value

    def link(self) -> str:
        """The query of a link that opens the page with these choices."""
        layout = {"layout": "-".join(str(self.layout).split())} if self.layout else {}
        return urlencode({"world": self.world, "seed": self.seed} | self.values | layout)


def from_link(query: str) -> Choices:
    if len(query) > MAX_LINK_LENGTH:
        raise ValueError("it is too long")
    given = dict(parse_qsl(query.removeprefix("?")))
    world = given.pop("world", "grid")
    of_world(world, WORLDS)
    choices = Choices(world)
    for name in sorted(given, key=lambda name: name != "map"):  # a map's settings give way
        if not name.startswith(("utm_", "fbclid")):  # added by whatever carried the link
            choices = choices.but(name, given[name])
    choices.params()
    return choices
