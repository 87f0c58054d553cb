"""A saved brain: a folder with `settings.json` and `brain.safetensors`. Nothing is pickled.

The safetensors file carries its own copy of the settings, and is the one that is read. So a
single atomic replacement saves everything, and a checksum covers it all.
"""

import json
import os
import zlib
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from forager_abm import names
from forager_abm.files import PathLike, atomically, write_text
from forager_abm.names import world_name

FORMAT_VERSION = 1
BRAIN_FILE, SETTINGS_FILE = "brain.safetensors", "settings.json"
LOG_FILE, CURVE_FILE = "training.csv", "learning-curve.png"  # what training adds
SHIPPED = {name: Path(names.__file__).parent / path for name, path in names.CHECKPOINTS.items()}
MAX_BYTES = 4_000_000_000


@dataclass(frozen=True, eq=False)
class Checkpoint:
    world: str
    brain: str  # the name of the brain that it is from
    settings: dict[str, Any]
    arrays: dict[str, np.ndarray] = field(repr=False)
    name: str = ""

    def __str__(self) -> str:
        return self.name or f"unsaved-{self.checksum():08x}"

    @property
    def is_table(self) -> bool:
        return "q" in self.arrays

    def checksum(self) -> int:
        return _checksum(json.dumps(self.settings), self.arrays)

    def save(self, folder: PathLike) -> None:
        import safetensors.numpy

        header = {"format_version": FORMAT_VERSION, "world": self.world, "brain": self.brain}
        text = json.dumps(header | self.settings, indent=2) + "\n"
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        sealed = json.dumps({"settings": text, "checksum": _checksum(text, arrays)})
        with atomically(Path(folder) / BRAIN_FILE) as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays, {"forager_abm": sealed}))
        write_text(Path(folder) / SETTINGS_FILE, text)


def checkpoint_name(given: Any) -> Any:
    if isinstance(given, os.PathLike):  # a path is never the name of a shipped checkpoint
        return os.path.join(".", given)  # noqa: PTH118
    if given is None or isinstance(given, str | Checkpoint):
        return given
    raise ValueError(f"give a folder or a shipped checkpoint's name, not {given!r:.80}")


@cache
def shipped(name: str) -> Checkpoint:
    return replace(read_checkpoint(SHIPPED[name]), name=name)


def _find(name: PathLike) -> Path:
    """The safetensors file, given itself, its folder or the settings beside it."""
    path = Path(name)
    if path.suffix == ".safetensors" and path.is_file():
        return path
    file = (path.parent if path.name == SETTINGS_FILE else path) / BRAIN_FILE
    if not file.is_file():
        raise ValueError(
            f"checkpoint {name} is neither a folder with a {BRAIN_FILE} "
            f"nor one of {', '.join(SHIPPED)}"
        )
    return file


def load_checkpoint(name: PathLike | Checkpoint, world: type) -> Checkpoint:
    """Read and check a saved brain for this world, or for one that it is a subclass of."""
    try:
        name = checkpoint_name(name)
    except ValueError as error:
        raise ValueError(f"checkpoint: {error}") from None
    if name in SHIPPED:
        if Path(str(name), BRAIN_FILE).exists():
            raise ValueError(
                f"checkpoint {name} is both shipped and a folder here: write ./{name} for the "
                "folder, or run from another place for the shipped one"
            )
        name = shipped(str(name))
    saved = name if isinstance(name, Checkpoint) else read_checkpoint(name)
    if saved.world not in map(world_name, world.__mro__):
        raise ValueError(
            f"checkpoint {name} is for the {saved.world} world, not the {world_name(world)} world"
        )
    return saved


def read_checkpoint(name: PathLike) -> Checkpoint:
    import safetensors

    path = _find(name)
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"checkpoint {name} is past the limit of {MAX_BYTES:,} bytes")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            sealed = json.loads((file.metadata() or {})["forager_abm"])
            arrays = file.get_tensors()
        settings = json.loads(sealed["settings"])
        version = int(settings.pop("format_version"))
        if version <= FORMAT_VERSION and sealed["checksum"] != _checksum(
            sealed["settings"], arrays
        ):
            raise ValueError("its checksum does not match")
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"checkpoint {name} is damaged, or is not one of ours: {error}") from None
    if version > FORMAT_VERSION:
        raise ValueError(f"checkpoint {name} has format version {version}: upgrade forager-abm")
    return Checkpoint(settings.pop("world"), settings.pop("brain"), settings, arrays, str(name))


def _checksum(text: str, arrays: dict[str, np.ndarray]) -> int:
    checksum = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name}{array.shape}{array.dtype}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return checksum
