"""From a name, such as `sarsa` or `path/to/file.py:ClassName`, to a world's or a brain's class."""

import re
import sys
from collections.abc import Iterator
from difflib import get_close_matches
from types import FunctionType
from typing import Any, Self

from forager_abm import names
from forager_abm.core.contract import is_built_in, missing_from
from forager_abm.files import inert
from forager_abm.names import did_you_mean, world_name
from forager_abm.usercode.errors import UserCodeError, describe_failure
from forager_abm.usercode.importing import Program, imports_of

BRAIN_METHODS = ("__init__", "act", "learn", "end_episode")
WORLD_METHODS = ("__init__", "reset", "step", "state", "features", "is_over", "report", "picture")


class FileClass(str):
    """`file.py:ClassName` with the text of its files, for a worker that cannot see them."""

    program: Program

    @classmethod
    def read(cls, name: str, path: str | None = None) -> Self:
        label, found = name.rpartition(":")[0], cls(name)
        found.program = Program.read(label, path or label)
        return found

    @property
    def texts(self) -> list[str]:
        return [source.text for source in self.program.sources]


def names_a_file(name: Any) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r".+\.py:\w+", name.strip()))


def tidy_name(given: Any) -> Any:
    if not isinstance(given, str) or isinstance(given, FileClass):
        return given
    return given.strip() if names_a_file(given) else given.strip().lower()


def label_of(kind: str | type) -> str:
    """How a world or brain is written in results."""
    return inert(kind) if isinstance(kind, str) else kind.__name__


def find_world(given: Any) -> type:
    given = tidy_name(given)
    if isinstance(given, str) and not names_a_file(given):
        if given not in names.WORLDS:
            raise ValueError(
                f"world must be {', '.join(names.WORLDS)}, a class or path/to/file.py:ClassName, "
                f"not {given!r}{did_you_mean(given, names.WORLDS)}"
            )
        return names.load(names.WORLDS[given])
    return _checked(class_of(given, "world"), "world")


def brain_names(world: type) -> list[str]:
    """The built-in brains that suit this world."""
    return [name for name, entry in _brains(world).items() if _suits(names.load(entry), world)]


def _brains(world: type) -> dict[str, str]:
    return names.BRAINS | (names.entry_for(world, names.BASELINES) or {})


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
    return _checked(class_of(given, "brain"), "brain")


def class_of(given: Any, role: str) -> type:
    """Naming a file runs it. It is read each time, so that an edit takes effect."""
    if isinstance(given, type):
        return given
    if not isinstance(given, str):
        raise ValueError(f"{role}: give a name or a class, not {given!r:.80}")
    class_name = given.rpartition(":")[2]
    program = (given if isinstance(given, FileClass) else FileClass.read(given)).program
    try:
        found = getattr(program.imports().main, class_name, None)
    except (Exception, SystemExit) as error:
        raise UserCodeError(f"{role} {given} raised {describe_failure(error)}") from error
    if not isinstance(found, type):
        raise ValueError(f"{role} {given}: the file has no class {class_name}")
    return found


def data_read_by(given: Any) -> list[str]:
    """The files that a named class's code read as it was loaded, if it has been."""
    if isinstance(given, FileClass):
        imports = given.program.imports_so_far()
    else:
        imports = imports_of(sys.modules.get(getattr(given, "__module__", "")))
    return list(imports.data) if imports else []


def _checked(cls: type, role: str) -> type:
    """Refuse a class that lacks a method that it must have, or that has one under a wrong name."""
    if is_built_in(cls):
        return cls
    required = ["act(self, observation)"]
    if role == "world":
        required = ["reset(self)", "step(self, actions)"]
        required += ["state(self, forager)"] * (not hasattr(cls, "features"))
    own = [name for base in cls.__mro__[:-1] if not is_built_in(base) for name in _methods(base)]
    for method in required:
        if not callable(getattr(cls, name := method.partition("(")[0], None)):
            hint = "".join(f", only {alike}: did you mean {name}?" for alike in _alike(name, own))
            raise ValueError(f"{role} {cls.__name__} has no {method} method{hint}")
    for wrong, right in _misspelt(cls, own, BRAIN_METHODS if role == "brain" else WORLD_METHODS):
        raise ValueError(
            f"{role} {cls.__name__} has a method {wrong}: did you mean {right}? "
            f"If it is a helper, call it _{wrong.strip('_').lower()}"
        )
    return cls


def _misspelt(cls: type, own: list[str], contract: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """A name such as `endEpisode`, or one such as `lean` in a brain that would not learn."""
    inherited = [name for base in cls.__mro__ if is_built_in(base) for name in _methods(base)]
    absent = {_letters(name): name for name in (*contract, *inherited) if name not in own}
    public = [name for name in own if not name.startswith("_") or name.endswith("_")]
    for name in public:
        if right := absent.get(_letters(name)):
            yield name, right
    if "learn" in contract and not hasattr(cls, "learn"):
        for name in _alike("learn", [name for name in public if name.lower().startswith("l")]):
            yield name, "learn"


def _alike(name: str, names: list[str]) -> list[str]:
    """The one that differs from it by a letter or so, if there is one."""
    spellings = {_letters(one): one for one in names if abs(len(_letters(one)) - len(name)) <= 1}
    return [spellings[one] for one in get_close_matches(name, spellings, 1, 0.8)]


def _letters(name: str) -> str:
    return name.lower().replace("_", "")


def _methods(cls: type) -> list[str]:
    return [name for name, one in vars(cls).items() if isinstance(one, FunctionType)]
