"""From a setting to a run's parameters, with every file that it names already read.

A recipe travels to the workers, who therefore need no disk.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from forager_abm.core.checkpoints import SHIPPED, load_checkpoint
from forager_abm.core.loading import FileClass, find_brain, find_world, names_a_file
from forager_abm.core.offers import needs_of
from forager_abm.core.params.composing import listed_brains, params_class, run_params
from forager_abm.core.params.keywords import keywords_of
from forager_abm.core.params.runs import RunParams
from forager_abm.files import inert
from forager_abm.training.params import Training, preset_for, training_for

TRAIN = "train."


@dataclass
class Recipe:
    world: Any  # a name, a class, or a file's class with its text
    fixed: dict[str, Any]
    files: dict[tuple[str, str], Any] = field(default_factory=dict)  # by parameter and name
    keywords: set[str] = field(default_factory=set)  # those that only some of the brains take

    def read_files(self, parameter: str, value: Any, folder: Path) -> None:
        """Read whatever files this value names."""
        task = params_class(world := find_world(self.world))
        if parameter == "brain":
            for name in filter(names_a_file, listed_brains(value)):
                self.files[parameter, name] = read_class(name, folder)
        elif isinstance(value, str | os.PathLike):
            name, found = os.fspath(value), None
            if parameter in task.files:
                found = task.read_file(parameter, name, _find(name, folder))
            elif parameter == "checkpoint":
                found = load_checkpoint(
                    name if value in SHIPPED else Path(_find(name, folder)), world
                )
            if found is not None:
                self.files[parameter, name] = found

    def brain_classes(self, value: Any) -> list[type]:
        world = find_world(self.world)
        return [find_brain(kind, world) for kind in self._open("brain", value)]

    def prepare(self, setting: dict[str, Any]) -> tuple[RunParams, Training | None]:
        """A run's parameters, and the training that its network needs first, if any."""
        given = self.fixed | setting
        values = {name: self._open(name, given[name]) for name in given if TRAIN not in name}
        trained = {name.removeprefix(TRAIN): given[name] for name in given if TRAIN in name}
        if self.keywords and "brain" in given:
            taken = {
                name for cls in self.brain_classes(given["brain"]) for name in keywords_of(cls)
            }
            values = {name: values[name] for name in values if name not in self.keywords - taken}
        if not trained:
            return run_params(self.world, **values), None
        if values.get("checkpoint"):
            raise ValueError("give a checkpoint or train. settings, not both")
        usual = trained.get("brain", preset_for(find_world(self.world)).get("brain", "recurrent"))
        params = run_params(self.world, **{"brain": usual} | values | {"checkpoint": False})
        if not any("checkpoint" in needs_of(brain) for brain in params.brain_classes):
            return params, None
        return params, training_for(params, **trained)

    def _open(self, parameter: str, value: Any) -> Any:
        if parameter == "brain":
            return [self.files.get(("brain", kind), kind) for kind in listed_brains(value)]
        if isinstance(value, str | os.PathLike):
            return self.files.get((parameter, os.fspath(value)), value)
        return value


def read_class(name: str, folder: Path) -> FileClass:
    return FileClass.read(name, _find(name.rpartition(":")[0], folder))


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
