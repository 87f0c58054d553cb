"""From its name to a Mesa model's class, and from parameters and a seed to an instance."""

import copy
import inspect
import runpy
import sys
import traceback
from annotationlib import Format
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_args, get_type_hints

import mesa
from mesa.experimental.scenarios import Scenario

from forager_abm.files import read_text
from forager_abm.models.model import ForagerModel
from forager_abm.sweeps.named_files import find
from forager_abm.sweeps.own_code import is_users
from forager_abm.usercode.errors import UserCodeError
from forager_abm.usercode.isolation import seeded
from forager_abm.usercode.loading import MAX_SOURCE_BYTES, USER_MODULE, names_a_file

SEEDS = ("rng", "seed")


def find_model(given: Any, folder: Path) -> tuple[Any, list[str]]:
    """The class, with the text of its file, if any, and of those beside it that it imports."""
    found, sources = given, []
    if isinstance(given, str):
        given = given.strip()
        place, _, name = given.rpartition(":")
        if not place:
            raise ValueError(f"model: write file.py:ClassName or module:ClassName, not {given!r}")
        if is_file := names_a_file(given):
            sources.append(read_text(place := find(place, folder), MAX_SOURCE_BYTES))
        try:
            with _importing_from(Path(place).parent if is_file else folder) as beside, seeded(0):
                members: Any = (
                    runpy.run_path(place, run_name=USER_MODULE) if is_file else resolve_name(place)
                )
        except (Exception, SystemExit) as error:
            raise ValueError(f"model {given} raised {_described(error)}") from error
        sources += [read_text(file, MAX_SOURCE_BYTES) for file in beside if is_file]
        if (found := members.get(name) if is_file else getattr(members, name, None)) is None:
            raise ValueError(f"model {given}: {place} has no class {name}")
    if not (isinstance(found, type) and issubclass(found, mesa.Model)):
        raise ValueError(f"model must be a subclass of mesa.Model, not {given!r:.80}")
    return found, sources


@contextmanager
def _importing_from(folder: Path) -> Iterator[list[str]]:
    """Lists the files imported from there. They are forgotten, so that an edit takes effect."""
    before, files, folder = set(sys.modules), list[str](), folder.resolve()
    sys.path.insert(0, str(folder))
    caches, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # those miss a quick edit
    try:
        yield files
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = caches
        for name in sorted(filter(is_users, sys.modules.keys() - before)):
            file = getattr(sys.modules[name], "__file__", None) or ""
            if file.endswith(".py") and Path(file).is_relative_to(folder):
                files.append(file)
                del sys.modules[name]


@contextmanager
def guarded(model: type, seed: int) -> Iterator[None]:
    """Seeds the global generators of `random`, NumPy and torch, and says where a fault arose."""
    try:
        with seeded(seed):
            yield
    except MemoryError, UserCodeError:
        raise
    except (Exception, SystemExit) as error:
        raise UserCodeError(f"{model.__name__} raised {_described(error)}") from error


def _described(error: BaseException) -> str:
    """With the innermost line of the user's, since Mesa's own code lies both above and below it."""
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users(frame.f_globals.get("__name__", "__main__"))
    ]
    return f"{type(error).__name__}: {error}{''.join(places[-1:])}"


class Maker:
    """Hands each parameter to the model's constructor or to its `Scenario`, whichever takes it."""

    def __init__(self, model: Any, example: dict[str, Any]) -> None:
        """`example` has a value for each parameter that the sweep sets."""
        self.model, self.scenario, self.defaults = model, Scenario, dict[str, Any]()
        keywords, self.takes_any = _keywords(model)
        self.takes_scenario = "scenario" in keywords and not issubclass(model, ForagerModel)
        self.seed_name = next((name for name in SEEDS if name in keywords), None)
        if not self.seed_name and not self.takes_scenario:
            if not self.takes_any:
                raise ValueError(
                    f"{model.__name__} takes no seed, so no run could be repeated: give its "
                    "__init__ the keyword rng=None, and call super().__init__(rng=rng)"
                )
            self.seed_name = "rng"
        self.kinds = {name: _kind(one.annotation, one.default) for name, one in keywords.items()}
        if self.takes_scenario:
            lower = {name.lower(): value for name, value in example.items()}
            own = {name: lower[name.lower()] for name in keywords if name.lower() in lower}
            self._meet(self._usual_scenario(keywords["scenario"], own))
        for name in (*SEEDS, "scenario"):
            self.kinds.pop(name, None)

    def _usual_scenario(self, keyword: inspect.Parameter, own: dict[str, Any]) -> Any:
        """Mesa's examples name theirs nowhere, so a model is made to see which it takes."""
        if keyword.default is not keyword.empty:
            with guarded(self.model, 0):
                return self.model(**copy.deepcopy(own)).scenario
        hints = keyword.annotation, *get_args(keyword.annotation), Scenario
        return next(one for one in hints if isinstance(one, type) and issubclass(one, Scenario))()

    def _meet(self, usual: Any) -> None:
        self.scenario = cls = type(usual)
        values = {name: value for name, value in usual if name not in SEEDS}
        self.defaults = {
            name: one for name, one in values.items() if one is not getattr(cls, name, cls)
        }
        hints: dict[str, Any] = {}
        for base in cls.__mro__[: cls.__mro__.index(Scenario)]:
            hints = inspect.get_annotations(base, format=Format.FORWARDREF) | hints
            body = {name: one for name, one in vars(base).items() if not hasattr(one, "__get__")}
            values = dict.fromkeys(hints) | body | values
        self.keywords, self.takes_any = set(self.kinds), not values  # a bare one declares nothing
        for name in values.keys() - self.keywords:
            if not name.startswith("_"):
                self.kinds[name] = _kind(hints.get(name), values[name])

    def make(self, values: dict[str, Any], seed: int) -> Any:
        values = {name: self._as_declared(name, value) for name, value in values.items()}
        keywords = values | ({self.seed_name: seed} if self.seed_name else {})
        if self.takes_scenario:
            inside = {name: keywords.pop(name) for name in values if name not in self.keywords}
            keywords["scenario"] = self.scenario(rng=seed, **copy.deepcopy(self.defaults) | inside)
        return self.model(**keywords)

    def _as_declared(self, name: str, value: Any) -> Any:
        """A number in quotes is a number, where the model asks for one."""
        if isinstance(value, str) and (kind := self.kinds.get(name)):
            with suppress(ValueError):
                return kind(value)
        return value


def _keywords(model: Any) -> tuple[dict[str, inspect.Parameter], bool]:
    """What the constructor names, with its bases' if it has `**keywords`; and if more may pass."""
    found: dict[str, inspect.Parameter] = {}
    for base in model.__mro__[: model.__mro__.index(mesa.Model)]:
        if method := vars(base).get("__init__"):
            _, *parameters = inspect.signature(
                method, annotation_format=Format.FORWARDREF
            ).parameters.values()
            try:
                hints = get_type_hints(method)
            except NameError:  # a name that only a type checker imports
                hints = {}
            for one in parameters:
                if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL):
                    found.setdefault(one.name, one.replace(annotation=hints.get(one.name)))
            if not any(one.kind is one.VAR_KEYWORD for one in parameters):
                return found, False
    return found, True


def _kind(hint: Any, default: Any) -> type | None:
    """A default such as 0 does not say that fractions are wrong, so then the range decides."""
    if hint in (int, "int"):
        return int
    return float if hint in (float, "float") or isinstance(default, float) else None
