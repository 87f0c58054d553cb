"""A digest of everything in a sweep that could change a result."""

import hashlib
import json
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from forager_abm.core.checkpoints import Checkpoint
from forager_abm.core.loading import FileClass
from forager_abm.core.offers import is_built_in
from forager_abm.sweeps.recipe import label

_PACKAGE = Path(__file__).parents[1]
_SOURCES = (
    file
    for part in ("core", "brains", "worlds", "training", "sweeps")
    for file in sorted((_PACKAGE / part).rglob("*.py"))
)
CODE = hashlib.sha256("".join(file.read_text("utf-8") for file in _SOURCES).encode()).hexdigest()[
    :32
]
PLAIN = (bool, int, float, str, type(None))


def fingerprint(*things: Any) -> str:
    return hashlib.sha256(json.dumps(_with_sources(things), default=_contents).encode()).hexdigest()


def _with_sources(thing: Any) -> Any:
    if isinstance(thing, dict):
        return {name: _with_sources(value) for name, value in thing.items()}
    if isinstance(thing, list | tuple):
        return list(map(_with_sources, thing))
    return [str(thing), thing.source] if isinstance(thing, FileClass) else thing


def _contents(thing: Any) -> Any:
    """What stands for something that JSON cannot hold."""
    if isinstance(thing, Checkpoint):
        return thing.checksum()
    if isinstance(thing, type):  # a notebook's class has no source file, so its code is read
        members = (
            item
            for kind in thing.__mro__[:-1]
            if not is_built_in(kind)
            for item in vars(kind).items()
        )
        return [thing.__name__, *((name, _inside(member)) for name, member in members)]
    if isinstance(thing, CodeType):
        return [thing.co_code.hex(), thing.co_names, *map(_inside, thing.co_consts)]
    return label(thing)


def _inside(member: Any) -> Any:
    """A method with the plain values and helpers that it uses, or a plain value."""
    member = getattr(member, "__func__", member)
    if isinstance(member, np.ndarray | dict):
        member = member.tolist() if isinstance(member, np.ndarray) else list(member.items())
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
