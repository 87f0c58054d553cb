"""A class's own parameters: the keywords of its `__init__` that have a default."""

import inspect
import math
from annotationlib import Format, ForwardRef
from functools import lru_cache
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import BeforeValidator, Field
from pydantic.fields import FieldInfo

from forager_abm.params.declaring import Control
from forager_abm.params.tasks import Task

PLAIN = (bool, int, float, str)
# Names of flags, columns and arguments. A keyword with one of these names does not become a
# parameter, and always keeps its default.
RESERVED = {
    *("rng", "seed", "world", "scenario", "episodes_per_step", "out", "force", "quiet", "help"),
    *("run", "replicate", "episode", "forager", "steps", "reward", "cycle", "time", "running"),
    *("brain", "checkpoint", "params", "agents", "random", "history", "render_mode", "device"),
    *("picture", "movie", "steps_out", "steps_network"),
    *("but", "unused", "files", "brain_classes"),
    *(name for name in dir(Task) if not name.startswith("_")),
}


@lru_cache(maxsize=1024)
def keywords_of(cls: type) -> dict[str, inspect.Parameter]:
    """The keywords of its `__init__`, and of its base's too if it takes `**keywords`."""
    found: dict[str, inspect.Parameter] = {}
    for base in cls.__mro__[:-1]:
        if method := vars(base).get("__init__"):
            parameters = parameters_of(method)
            for parameter in parameters[1:]:
                if (
                    parameter.name in RESERVED
                    or type(parameter.default).__module__ == "dataclasses"
                ):
                    continue  # a default from `dataclasses` stands for a default_factory
                if parameter.default is not parameter.empty:
                    found.setdefault(parameter.name, parameter)
                elif parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                    raise ValueError(
                        f"{cls.__name__}'s {parameter.name} needs a default, as in "
                        f"def __init__(self, setup, {parameter.name}=1.0)"
                    )
            if not any(one.kind is one.VAR_KEYWORD for one in parameters):
                break
    return found


def parameters_of(method: Any) -> list[inspect.Parameter]:
    """Its parameters after `self`. An annotation that cannot be resolved becomes None."""
    _, *parameters = inspect.signature(method, annotation_format=Format.STRING).parameters.values()
    hints = get_type_hints(method, include_extras=True, format=Format.FORWARDREF)
    usable = {name: hint for name, hint in hints.items() if not _is_unresolved(hint)}
    return [one.replace(annotation=usable.get(one.name)) for one in parameters]


def _is_unresolved(hint: Any) -> bool:
    return isinstance(hint, ForwardRef) or any(map(_is_unresolved, get_args(hint)))


def takes_setup(cls: type) -> bool:
    method = cls.__init__  # type: ignore[misc]
    code = getattr(method, "__code__", None)
    return code is not None and (code.co_argcount > 1 or bool(code.co_flags & inspect.CO_VARARGS))


def declaration(cls: type, keyword: inspect.Parameter, category: str) -> tuple[Any, FieldInfo]:
    """A keyword as a pydantic field.

    Its type is its annotation, or else the type of its default. Any limits and help come from
    `Annotated`.
    """
    default, kind = keyword.default, keyword.annotation or _type_of(keyword.default)
    if kind is float and isinstance(default, float) and not math.isfinite(default):
        kind = Annotated[float, Field(allow_inf_nan=True)]
    field = FieldInfo.from_annotated_attribute(kind, default)
    notes = [note for note in field.metadata if isinstance(note, Control)]
    control = [] if notes else [Control(keyword.name.replace("_", " ").capitalize(), category)]
    description = field.description or f"A keyword of {cls.__name__}."
    return Annotated[kind, Field(description=description), *control], Field(default)


def _type_of(default: Any) -> Any:
    if type(default) in PLAIN:
        return type(default)
    if isinstance(default, tuple | list) and len(kinds := set(map(type, default))) == 1:
        item = _type_of(default[0]) if kinds <= set(PLAIN) else Any
        sequence = tuple[item, ...] if isinstance(default, tuple) else list[item]  # type: ignore[valid-type]
        return Annotated[sequence, BeforeValidator(_split)]
    return Annotated[Any, BeforeValidator(_number_if_it_reads_as_one)]


def _split(given: Any) -> Any:
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _number_if_it_reads_as_one(given: Any) -> Any:
    """A flag's value is text, and a default such as None does not tell what type is meant."""
    for kind in (int, float) if isinstance(given, str) else ():
        try:
            return kind(given)
        except ValueError:
            continue
    return given
