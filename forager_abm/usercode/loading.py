"""From a name, such as `sarsa` or `path/to/file.py:ClassName`, to a world's or a brain's class."""

import re
import sys
from difflib import get_close_matches
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Self

from forager_abm import names
from forager_abm.core.offers import declared, is_built_in, missing_from
from forager_abm.files import inert, read_text
from forager_abm.params.declaring import did_you_mean
from forager_abm.usercode.errors import UserCodeError, describe_failure

MAX_SOURCE_BYTES = 10_000_000
USER_MODULE = "forager_user_"
BRAIN_METHODS = ("__init__", "act", "learn", "end_episode")
WORLD_METHODS = ("__init__", "reset", "step", "state", "features", "is_over", "report", "picture")


class FileClass(str):
    """`file.py:ClassName` with the file's text, for a worker that cannot see the file."""

    source: str

    @classmethod
    def read(cls, name: str, path: str | None = None) -> Self:
        found = cls(name)
        found.source = read_text(path or name.rpartition(":")[0], MAX_SOURCE_BYTES)
        return found


def names_a_file(name: Any) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r".+\.py:\w+", name.strip()))


def tidy_name(given: Any) -> Any:
    if not isinstance(given, str) or isinstance(given, FileClass):
        return given
    return given.strip() if names_a_file(given) else given.strip().lower()


def label_of(kind: str | type) -> str:
    """How a world or brain is written in results."""
    return inert(kind) if isinstance(kind, str) else kind.__name__


def world_name(world: type) -> str:
    """A built-in world's name, or else its class's."""
    entry = f"{world.__module__.removeprefix('forager_abm.').rpartition('.')[0]}:{world.__name__}"
    return next((name for name in names.WORLDS if names.WORLDS[name] == entry), world.__name__)


def find_world(given: Any) -> type:
    given = tidy_name(given)
    if isinstance(given, str) and not names_a_file(given):
        if given not in names.WORLDS:
            raise ValueError(
                f"world must be {', '.join(names.WORLDS)}, a class or path/to/file.py:ClassName, "
                f"not {given!r}{did_you_mean(given, names.WORLDS)}"
            )
        return names.load(names.WORLDS[given])
    return _checked(_class_of(given, "world"), "world")


def brain_names(world: type) -> list[str]:
    """The built-in brains that suit this world."""
    return [name for name, entry in _brains(world).items() if _suits(names.load(entry), world)]


def _brains(world: type) -> dict[str, str]:
    return names.BRAINS | declared(world, "brains")


def _suits(brain: type, world: type) -> bool:
    return not missing_from(world, brain)


def find_brain(given: Any, world: type) -> type:
    if isinstance(given, str) and not names_a_file(given):
        if given not in _brains(world):
            choices = brain_names(world)
            raise ValueError(
                f"brain: the {world_name(world)} world has no brain {given!r}"
                f"{did_you_mean(given, choices)}. Choose from {', '.join(choices)}, "
                "or give path/to/file.py:ClassName"
            )
        brain = names.load(_brains(world)[given])
    else:
        brain = load_brain(given)
    if missing := missing_from(world, brain):
        raise ValueError(
            f"brain {label_of(given)} needs {missing}, which the {world_name(world)} world lacks"
        )
    return brain


def load_brain(given: Any) -> type:
    """A user's brain, for whichever world it suits."""
    return _checked(_class_of(given, "brain"), "brain")


def _class_of(given: Any, role: str) -> type:
    """Naming a file runs it. It is read each time, so that an edit takes effect."""
    if isinstance(given, type):
        return given
    if not isinstance(given, str):
        raise ValueError(f"{role}: give a name or a class, not {given!r:.80}")
    path, _, class_name = given.rpartition(":")
    source = given.source if isinstance(given, FileClass) else FileClass.read(given).source
    try:
        found = getattr(_run_file(path, source), class_name, None)
    except (Exception, SystemExit) as error:
        raise UserCodeError(f"{role} {given} raised {describe_failure(error)}") from error
    if not isinstance(found, type):
        raise ValueError(f"{role} {given}: the file has no class {class_name}")
    return found


@lru_cache(maxsize=256)
def _run_file(path: str, source: str) -> ModuleType:
    from forager_abm.usercode.isolation import seeded

    module = ModuleType(USER_MODULE + sha256((path + source).encode()).hexdigest()[:12])
    module.__file__ = str(Path(path).resolve())
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    with seeded(0):  # so a table that the file draws at random is the same in every process
        exec(compile(source, path, "exec"), vars(module))
    return module


def _checked(cls: type, role: str) -> type:
    """Refuse a class that lacks a method that it must have, or misspells one."""
    if is_built_in(cls):
        return cls
    name = f"{role} {cls.__name__}"
    for wrong, right in _misspelt(cls, BRAIN_METHODS if role == "brain" else WORLD_METHODS):
        raise ValueError(f"{name} has a method {wrong}, which nothing calls: did you mean {right}?")
    required = ["act(self, observation)"]
    if role == "world":
        required = ["reset(self)", "step(self, actions)"]
        required += ["state(self, forager)"] * (not hasattr(cls, "features"))
    for method in required:
        if not callable(getattr(cls, method.partition("(")[0], None)):
            raise ValueError(f"{name} has no {method} method")
    return cls


def _misspelt(cls: type, contract: tuple[str, ...]) -> list[tuple[str, str]]:
    def plain(name: str) -> str:
        return name.lower().replace("_", "")

    methods = {base: _methods(base) for base in cls.__mro__[:-1]}
    theirs = [own for base, own in methods.items() if not is_built_in(base)]
    known = {*contract, *(name for base in methods if is_built_in(base) for name in methods[base])}
    used = {name for own in theirs for method in own.values() for name in method.__code__.co_names}
    found = []
    for own in theirs:
        absent = {plain(name): name for name in known - own.keys()}
        for name in own.keys() - known - used:
            alike = [other for other in absent if abs(len(other) - len(plain(name))) <= 1]
            found += [(name, absent[one]) for one in get_close_matches(plain(name), alike, 1, 0.8)]
    return found


def _methods(cls: type) -> dict[str, FunctionType]:
    return {name: one for name, one in vars(cls).items() if isinstance(one, FunctionType)}
