"""From its name to a Mesa model's class, and from parameters and a seed to an instance."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_args

import mesa
from mesa.experimental.scenarios import Scenario

from forager_abm.models.mesa_internals import seeding_models
from forager_abm.models.model import ForagerModel
from forager_abm.params.keywords import parameters_of
from forager_abm.sweeps.named_files import read_class
from forager_abm.usercode.copying import copy_of
from forager_abm.usercode.errors import UserCodeError, describe_failure
from forager_abm.usercode.loading import class_of, names_a_file
from forager_abm.usercode.seeding import GlobalGenerators
from forager_abm.usercode.state import as_the_script

SEEDS = ("rng", "seed")


def find_model(given: Any, folder: Path) -> Any:
    found = given
    if isinstance(given, str):
        given = given.strip()
        place, _, name = given.rpartition(":")
        if not place:
            raise ValueError(f"model: write file.py:ClassName or module:ClassName, not {given!r}")
        file = Path(*place.split(".")).with_suffix(".py").as_posix()
        if names_a_file(given):
            found = class_of(read_class(given, folder), "model")
        elif place not in sys.modules and (folder / file).is_file():
            found = class_of(read_class(f"{file}:{name}", folder), "model")
        else:
            found = _imported(place, name, folder)
    if not (isinstance(found, type) and issubclass(found, mesa.Model)):
        raise ValueError(f"model must be a subclass of mesa.Model, not {given!r:.80}")
    return found


def _imported(module: str, name: str, folder: Path) -> Any:
    sys.path.insert(0, str(folder.resolve()))
    try:
        with GlobalGenerators(0):
            members = resolve_name(module)
    except (Exception, SystemExit) as error:
        raise ValueError(f"model {module}:{name} raised {describe_failure(error)}") from error
    finally:
        sys.path.remove(str(folder.resolve()))
    if not hasattr(members, name):
        raise ValueError(f"model {module}:{name}: {module} has no class {name}")
    return getattr(members, name)


@contextmanager
def running(model: type, seed: int) -> Iterator[None]:
    """Seeds the model even if it passes no seed on, and says where a fault arose."""
    try:
        with seeding_models(model, seed), as_the_script(model):
            yield
    except MemoryError, UserCodeError:
        raise
    except (Exception, SystemExit) as error:
        raise UserCodeError(f"{model.__name__} raised {describe_failure(error)}") from error


class ModelMaker:
    """Hands each parameter to the model's constructor or to its `Scenario`, whichever takes it."""

    def __init__(self, model: Any, example: dict[str, Any]) -> None:
        """`example` has a value for each parameter that the sweep sets."""
        self.model, self.scenario, self.defaults = model, Scenario, dict[str, Any]()
        keywords, self.takes_any = _keywords(model)
        self.takes_scenario = "scenario" in keywords and not issubclass(model, ForagerModel)
        self.seed_name = next((name for name in SEEDS if name in keywords), None)
        if not self.seed_name and not self.takes_scenario and self.takes_any:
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
            with running(self.model, 0):
                return self.model(**own).scenario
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
            keywords["scenario"] = self.scenario(rng=seed, **copy_of(self.defaults) | inside)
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
            for one in (parameters := parameters_of(method)):
                if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL):
                    found.setdefault(one.name, one)
            if not any(one.kind is one.VAR_KEYWORD for one in parameters):
                return found, False
    return found, True


def _kind(hint: Any, default: Any) -> type | None:
    """A default such as 0 does not say that fractions are wrong, so then the range decides."""
    if hint in (int, "int"):
        return int
    return float if hint in (float, "float") or isinstance(default, float) else None
