"""A digest of everything in a sweep that could change a result."""

import hashlib
import json
from types import CodeType, FunctionType
from typing import Any

from forager_abm.core.checkpoints import Checkpoint
from forager_abm.core.compiling import FINGERPRINT, source_digest
from forager_abm.worlds.grid.maps import GridMap
from forager_abm.sweeps.recipe import label

CODE = FINGERPRINT + source_digest("params/*.py", "neural/*.py", "sweeps/*.py")
PLAIN = (bool, int, float, str, type(None))


def fingerprint(*things: Any) -> str:
    return hashlib.sha256(json.dumps(things, default=_contents).encode()).hexdigest()


def _contents(thing: Any) -> Any:
    """What stands for something that JSON cannot hold."""
    if isinstance(thing, Checkpoint):
        return thing.checksum()
    if isinstance(thing, type):  # a notebook's class has no source file, so its code is read
        members = (item for kind in thing.__mro__[:-1] for item in vars(kind).items())
        return [thing.__name__, *((name, _inside(member)) for name, member in members)]
    if isinstance(thing, CodeType):
        return [thing.co_code.hex(), thing.co_names, *map(_inside, thing.co_consts)]
    return str(thing) if isinstance(thing, GridMap) else label(thing)


def _inside(member: Any) -> Any:
    """A method with the plain values and helpers that it uses, or a plain value."""
    member = getattr(member, "__func__", member)
    if isinstance(member, list | tuple):
        return [_inside(item) for item in member]
    if not isinstance(member, FunctionType):
        return member if isinstance(member, (*PLAIN, CodeType)) else None
    used = [member.__globals__.get(name) for name in member.__code__.co_names]
    used += [
        *(cell.cell_contents for cell in member.__closure__ or ()),
        *(member.__defaults__ or ()),
    ]
    return [member.__code__, *(_inside(getattr(value, "__code__", value)) for value in used)]
