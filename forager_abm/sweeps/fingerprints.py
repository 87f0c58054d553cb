"""A digest of everything in a sweep that could change a result."""

import hashlib
import json
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from forager_abm.core.checkpoints import Checkpoint
from forager_abm.sweeps.designs import Design
from forager_abm.sweeps.own_code import is_users
from forager_abm.sweeps.recipe import Recipe, label
from forager_abm.sweeps.spec import Spec
from forager_abm.usercode.loading import FileClass

PLAIN = (bool, int, float, str, type(None))
# Any other key counts only when it is set, so that a new key leaves old fingerprints as they were.
ALWAYS = ("format_version", "replicates", "seed", "record", "design", "samples", "fixed", "vary")


def _code_digest() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for part in ("core", "jit", "engine", "brains", "worlds", "training", "sweeps"):
        for file in sorted((package / part).rglob("*.py")):
            digest.update(file.read_text("utf-8").encode())
    return digest.hexdigest()[:32]


CODE = _code_digest()


def fingerprint(spec: Spec, subject: str, recipe: Recipe, design: Design) -> str:
    """`subject` is the key that names the world or the model."""
    keys = {
        name: value
        for name, value in spec
        if name in ALWAYS or value != Spec.model_fields[name].default
    }
    keys |= {subject: _identity(recipe), "fixed": sorted(spec.fixed.items()), "vary": design.values}
    things = _with_sources([keys, sorted(recipe.files.items())])
    return hashlib.sha256(json.dumps(things, default=_contents).encode()).hexdigest()


def _identity(recipe: Recipe) -> Any:
    """A model that is not in a file has no text, so all the code that it leads to is read."""
    if recipe.sources is None:
        return recipe.subject
    own = recipe.own_code()
    code = [one for one in own.code if not isinstance(one, ModuleType)]
    data = [_inside(getattr(*slot)) for slot in own.slots]
    return [recipe.title, recipe.sources or [recipe.subject.__module__, code, data]]


def _with_sources(thing: Any) -> Any:
    if isinstance(thing, dict):
        return {str(name): _with_sources(value) for name, value in thing.items()}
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
            if is_users(kind.__module__)
            for item in vars(kind).items()
        )
        return [thing.__name__, *((name, _inside(member)) for name, member in members)]
    if isinstance(thing, CodeType):
        return [thing.co_code.hex(), thing.co_names, *map(_inside, thing.co_consts)]
    if isinstance(thing, FunctionType | np.ndarray):
        return _inside(thing)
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
