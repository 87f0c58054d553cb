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
DTYPES = {"BOOL": np.dtype(bool), "C64": np.dtype("<c8")} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"f": (2, 4, 8), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}.items()
    for size in sizes
}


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
        header = {"format_version": FORMAT_VERSION, "world": self.world, "brain": self.brain}
        text = json.dumps(header | self.settings, indent=2) + "\n"
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        sealed = json.dumps({"settings": text, "checksum": _checksum(text, arrays)})
        with atomically(Path(folder) / BRAIN_FILE) as scratch:
            scratch.write_bytes(_to_safetensors(arrays, {"forager_abm": sealed}))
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
    path = _find(name)
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"checkpoint {name} is past the limit of {MAX_BYTES:,} bytes")
    try:
        arrays, metadata = _from_safetensors(path.read_bytes())
        sealed = json.loads(metadata["forager_abm"])
        settings = json.loads(sealed["settings"])
        version = int(settings.pop("format_version"))
        if version <= FORMAT_VERSION and sealed["checksum"] != _checksum(
            sealed["settings"], arrays
        ):
            raise ValueError("its checksum does not match")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"checkpoint {name} is damaged, or is not one of ours: {error}") from None
    if version > FORMAT_VERSION:
        raise ValueError(f"checkpoint {name} has format version {version}: upgrade forager-abm")
    return Checkpoint(settings.pop("world"), settings.pop("brain"), settings, arrays, str(name))


# The safetensors package has no build for browsers. Its format is the length of a JSON header in
# eight bytes, that header, and then the arrays' bytes from end to end.


def _to_safetensors(arrays: dict[str, np.ndarray], metadata: dict[str, str]) -> bytes:
    codes = {dtype: code for code, dtype in DTYPES.items()}
    header: dict[str, Any] = {"__metadata__": metadata}
    data = bytearray()
    for name in sorted(arrays, key=lambda name: (-arrays[name].itemsize, name)):  # keeps alignment
        array, start = arrays[name], len(data)
        if array.dtype not in codes:
            raise ValueError(f"{name} cannot be saved: it holds {array.dtype}, not plain numbers")
        data += array.tobytes()
        offsets = start, len(data)
        header[name] = {"dtype": codes[array.dtype], "shape": array.shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text + data


def _from_safetensors(content: bytes) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    length = int.from_bytes(content[:8], "little")
    if length > len(content) - 8:
        raise ValueError("it has no header")
    header, data = json.loads(content[8 : 8 + length]), memoryview(content)[8 + length :]
    metadata, arrays, reached = header.pop("__metadata__"), {}, 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        start, end = entry["data_offsets"]
        if not reached == start <= end:
            raise ValueError("its arrays overlap, or leave a gap")
        flat, reached = np.frombuffer(data[start:end], DTYPES[entry["dtype"]]), end
        arrays[name] = flat.reshape(entry["shape"]).copy()
    if reached != len(data):
        raise ValueError("its length is not what its header says")
    return arrays, metadata


def _checksum(text: str, arrays: dict[str, np.ndarray]) -> int:
    checksum = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name}{array.shape}{array.dtype}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return checksum
