"""A digest of everything in a sweep that could change a result."""

import hashlib
import json
import os
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from forager_abm.core.checkpoints import Checkpoint
from forager_abm.sweeps.designs import Design
from forager_abm.sweeps.recipe import Recipe, label
from forager_abm.sweeps.spec import Spec
from forager_abm.usercode.copying import is_generator, recipe_for
from forager_abm.usercode.loading import FileClass
from forager_abm.usercode.state import CodeState
from forager_abm.worlds.maps import GridMap

ONLY_SHOW = ("analysis", "cli", "fitting", "plots", "ui")  # parts that cannot change a row
# Any other key counts only when it is set, so that a new key leaves old fingerprints as they were.
ALWAYS = ("format_version", "replicates", "seed", "record", "design", "samples", "fixed", "vary")


def _code_digest() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for file in sorted(package.rglob("*.*")):
        if file.suffix in (".py", ".txt") and file.relative_to(package).parts[0] not in ONLY_SHOW:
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
    keys |= {subject: recipe.identity(), "fixed": sorted(spec.fixed.items()), "vary": design.values}
    things = _with_sources([keys, sorted(recipe.files.items())])
    return hashlib.sha256(json.dumps(things, default=_contents).encode()).hexdigest()


def _with_sources(thing: Any) -> Any:
    if isinstance(thing, dict):
        return {str(name): _with_sources(value) for name, value in thing.items()}
    if isinstance(thing, list | tuple):
        return list(map(_with_sources, thing))
    return [str(thing), *thing.texts] if isinstance(thing, FileClass) else thing


def _contents(thing: Any) -> Any:
    """What stands for something that JSON cannot hold."""
    if isinstance(thing, Checkpoint):
        return thing.checksum()
    if isinstance(thing, np.ndarray):
        return thing.tolist()
    if isinstance(thing, os.PathLike | np.generic | Enum | GridMap):
        return label(thing)
    return [getattr(thing, "__name__", None) or _described(thing, {}), *code_digests(thing)]


def code_digests(thing: Any) -> list[str]:
    """A notebook's class has no file, so all the code and data that it leads to are hashed."""
    state, seen = CodeState(thing, with_script=True), dict[int, Any]()
    parts = [_described(one.__code__, seen) for one in state.code if isinstance(one, FunctionType)]
    parts += [(name, _described(value, seen)) for (_, name), value in state.found.items()]
    return [hashlib.sha256(repr(parts).encode()).hexdigest()] * bool(parts)


def _described(thing: Any, seen: dict[int, Any]) -> Any:
    """The same in every process, and wherever in its file the code stands."""
    if type(thing) in (type(None), bool, int, float, complex, str, bytes):
        return thing
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_names, _described(thing.co_consts, seen)
    if type(thing) in (tuple, frozenset, set):
        items = [_described(item, seen) for item in thing]
        return items if type(thing) is tuple else sorted(map(repr, items))
    if isinstance(thing, type | FunctionType | ModuleType):
        return thing.__name__
    if id(thing) in seen or is_generator(thing):  # each run gives a generator a new seed
        return type(thing).__name__
    seen[id(thing)] = thing
    if type(thing) in (list, dict):
        return _described(tuple(thing.items() if type(thing) is dict else thing), seen)
    if type(thing) is np.ndarray and not thing.dtype.hasobject:
        return thing.shape, str(thing.dtype), hashlib.sha256(thing.tobytes()).digest()
    try:
        recipe = recipe_for(thing)
    except Exception:
        return type(thing).__name__
    parts = (tuple(one) if isinstance(one, Iterator) else one for one in recipe)
    return recipe if isinstance(recipe, str) else _described(tuple(parts), seen)
