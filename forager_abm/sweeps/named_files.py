"""The files that a sweep names, read once. They travel with the work, so workers need no disk."""

import glob
import os
from pathlib import Path
from typing import Any

from forager_abm.core.checkpoints import SHIPPED, load_checkpoint
from forager_abm.params.composing import listed_brains, params_class
from forager_abm.sweeps.spec import Spec
from forager_abm.usercode.importing import Program
from forager_abm.usercode.loading import FileClass, names_a_file

TRAIN = "train."


class NamedFiles(dict[tuple[str, str], Any]):
    """What each file holds, by its parameter and its name."""

    def read(self, spec: Spec, folder: Path, world: type) -> None:
        for parameter in spec.names():
            for value in spec.values_of(parameter):
                for name in listed_brains(value) if parameter == "brain" else [value]:
                    if isinstance(name, str | os.PathLike):
                        found = _read(parameter.removeprefix(TRAIN), name, folder, world)
                        self.update({} if found is None else {(parameter, os.fspath(name)): found})

    def opened(self, setting: dict[str, Any]) -> dict[str, Any]:
        """The setting, with each file's contents in place of its name."""
        opened = {name: self._contents(name, value) for name, value in setting.items()}
        if "brain" in setting:
            kinds = listed_brains(setting["brain"])
            opened["brain"] = [self._contents("brain", kind) for kind in kinds]
        return opened

    def _contents(self, parameter: str, value: Any) -> Any:
        is_name = isinstance(value, str | os.PathLike)
        return self.get((parameter, os.fspath(value)), value) if is_name else value


def _read(parameter: str, given: Any, folder: Path, world: type) -> Any:
    name = os.fspath(given)
    if parameter == "brain" and names_a_file(given) and not isinstance(given, FileClass):
        if _is_pattern(name, folder):
            raise ValueError(f"{name} is a pattern: put it in the list of brains under [vary]")
        return read_class(name, folder)
    if parameter == "checkpoint":
        return load_checkpoint(name if given in SHIPPED else Path(find(name, folder)), world)
    task = params_class(world)
    return task.read_file(parameter, name, find(name, folder)) if parameter in task.files else None


def read_class(name: str, folder: Path) -> FileClass:
    return FileClass.read(name, find(name.rpartition(":")[0], folder))


def find(name: str, folder: Path) -> str:
    """Beside the sweep file, or else from the working folder."""
    return str(folder / name) if os.path.exists(folder / name) else name  # noqa: PTH110


def with_hand_ins(spec: Spec, folder: Path) -> Spec:
    """The sweep with each pattern of brains replaced by the files that fit it. Or the same one."""
    listed = spec.vary.get("brain")
    if not isinstance(listed, list) or not any(_is_pattern(one, folder) for one in listed):
        return spec
    brains = [
        brain
        for given in listed
        for brain in (_fitting(given.strip(), folder) if _is_pattern(given, folder) else [given])
    ]
    return spec.model_copy(update={"vary": spec.vary | {"brain": brains}})


def _is_pattern(name: Any, folder: Path) -> bool:
    path = name.strip().rpartition(":")[0] if names_a_file(name) else ""
    return glob.has_magic(path) and not Path(find(path, folder)).exists()


def _fitting(pattern: str, folder: Path) -> list[FileClass]:
    files, _, class_name = pattern.rpartition(":")
    for root in (folder, Path()):
        if fits := glob.glob(files, root_dir=root, recursive=True):  # noqa: PTH207
            names = sorted(Path(fit).as_posix() for fit in fits)
            return [_hand_in(f"{name}:{class_name}", root / name) for name in names]
    raise ValueError(f"brain: no file fits {files}")


def _hand_in(name: str, path: Path) -> FileClass:
    """One that cannot be read fails when it is run, like any other broken one."""
    try:
        return FileClass.read(name, str(path))
    except ValueError as error:
        broken = FileClass(name)
        broken.program = Program.of_text(name.rpartition(":")[0], f"raise OSError({str(error)!r})")
        return broken
