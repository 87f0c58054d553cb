"""The worlds and brains that the page offers: ours, and those named when the server started."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from forager_abm import names
from forager_abm.core.checkpoints import Checkpoint, read_checkpoint
from forager_abm.core.contract import missing_from
from forager_abm.ui.edits import NamedClass, origin_of, version_of
from forager_abm.usercode.loading import brain_names, find_world, load_brain, names_a_file


@cache
def worlds() -> dict[str, type]:
    """The page opens on the first."""
    built_in = {name: find_world(name) for name in names.WORLDS}
    named = _named_in("FORAGER_WORLDS", find_world, names.WORLDS).items()
    names_of = {world: name for name, world in built_in.items()}
    return {names_of.get(world, name): world for name, world in named} | built_in


@cache
def own_brains() -> dict[str, type]:
    return _named_in("FORAGER_BRAINS", load_brain, names.BRAINS)


@cache
def own_checkpoints() -> dict[str, Checkpoint]:
    """A teacher's, by their folders' names."""
    folders = map(Path, filter(None, os.environ.get("FORAGER_CHECKPOINTS", "").split(",")))
    return {one.name: replace(read_checkpoint(one), name=one.name) for one in folders}


def offer(role: str, name: str, cls: type) -> None:
    """Add a world or a brain, for every visitor of this process. A browser has only one."""
    (worlds() if role == "world" else own_brains())[name] = cls


def take_edits() -> str:
    """Offer the named files as they are now. Gives their state, or nothing if there are none."""
    states = []
    for offers in (worlds(), own_brains()):
        for name, cls in offers.items():
            if origin := origin_of(cls):
                origin.read_again()
                offers[name] = origin.latest
                states.append(f"{version_of(origin.latest)} {origin.fault}")
    return "\n".join(states)


def brains_for(world: type) -> list[str]:
    own = [name for name, brain in own_brains().items() if _suits(brain, world)]
    return [*brain_names(world), *own]


def _suits(brain: type, world: type) -> bool:
    return not missing_from(world, brain)


def _named_in(variable: str, load: Callable[[str], type], taken: dict[str, str]) -> dict[str, type]:
    classes: dict[str, type] = {}
    for entry in filter(None, map(str.strip, os.environ.get(variable, "").split(","))):
        cls = load(entry)
        if names_a_file(entry):
            NamedClass.follow(entry, load, cls)
        is_free = cls.__name__ not in classes | taken  # students' classes often share a name
        classes[cls.__name__ if is_free else f"{Path(entry).stem}-{len(classes)}"] = cls
    return classes
