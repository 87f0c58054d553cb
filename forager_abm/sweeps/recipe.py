"""From a setting to a run's parameters, with every file that it names already read.

A recipe travels to the workers, who therefore need no disk.
"""

import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from forager_abm.brains.user import MAX_SOURCE_BYTES, brain_from_source
from forager_abm.core.checkpoints import SHIPPED, load_checkpoint
from forager_abm.core.dealing import with_checkpoint
from forager_abm.files import inert, read_text
from forager_abm.worlds.grid.maps import BUILT_IN, load_map
from forager_abm.core.params import WORLDS, RunParams
from forager_abm.training.params import TRAININGS, Training

TRAIN = "train."


class BrainFile(NamedTuple):
    name: str
    source: str


@dataclass
class Recipe:
    world: str
    fixed: dict[str, Any]
    files: dict[tuple[str, str], Any] = field(default_factory=dict)  # by parameter and name

    def read_files(self, parameter: str, value: Any, folder: Path) -> None:
        """Read whatever files this value names."""
        if parameter == "brain":
            for name in _brains(value):
                if isinstance(name, str) and ".py:" in name:
                    source = read_text(_find(name.rpartition(":")[0], folder), MAX_SOURCE_BYTES)
                    self.files[parameter, name] = BrainFile(name, source)
        elif isinstance(value, str | os.PathLike):
            name = os.fspath(value)
            if parameter == "map" and name not in BUILT_IN and "\n" not in name:
                self.files[parameter, name] = load_map(_find(name, folder))
            elif parameter == "checkpoint":
                where = name if value in SHIPPED else Path(_find(name, folder))
                self.files[parameter, name] = load_checkpoint(where, self.world)

    def prepare(self, setting: dict[str, Any]) -> tuple[RunParams, Training | None]:
        """A run's parameters, and the training that its recurrent brain needs first, if any."""
        given = self.fixed | setting
        values = {name: self._open(name, given[name]) for name in given if TRAIN not in name}
        trained = {name.removeprefix(TRAIN): given[name] for name in given if TRAIN in name}
        params = WORLDS[self.world](**values)
        if not trained:
            return with_checkpoint(params), None
        if params.checkpoint:
            raise ValueError("give a checkpoint or train. settings, not both")
        if "brain" not in values:
            params = params.but(brain="recurrent")
        kind = TRAININGS[self.world]
        task = {name: value for name, value in values.items() if name in kind.model_fields}
        training = kind(**task | trained)
        return params, training if "recurrent" in params.brain else None

    def _open(self, parameter: str, value: Any) -> Any:
        if parameter == "brain":
            kinds = [self.files.get(("brain", kind), kind) for kind in _brains(value)]
            return [_load(kind) if isinstance(kind, BrainFile) else kind for kind in kinds]
        if isinstance(value, str | os.PathLike):
            return self.files.get((parameter, os.fspath(value)), value)
        return value


@lru_cache(maxsize=64)
def _load(file: BrainFile) -> type:
    """Named after its file too, since students' classes often share a name."""
    return type(inert(file.name), (brain_from_source(*file),), {})


def _brains(value: Any) -> list[Any]:
    kinds = value.split(",") if isinstance(value, str) else value
    kinds = kinds if isinstance(kinds, list | tuple) else [kinds]
    return [kind.strip() if isinstance(kind, str) else kind for kind in kinds]


def _find(name: str, folder: Path) -> str:
    return str(folder / name) if (folder / name).exists() else name


def label(value: Any) -> str:
    """A value as the command line takes it, in a form that stays text in a spreadsheet."""
    if isinstance(value, list | tuple):
        return ",".join(map(label, value))
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, str | os.PathLike):
        return inert(os.fspath(value))
    return "drawn" if value is None else str(value)
