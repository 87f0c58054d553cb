"""Which parameters a visitor may set, and how far. No free text is one: it might name a file."""

import math
import re
from typing import Any, Literal, get_args, get_origin

from forager_abm.params.declaring import Params

type Range = tuple[float, float]

MOST_EPISODES = 5000
LARGEST_REAL = 1000
# A whole number is often a size. So these alone may be typed beyond their sliders.
WIDER = {"episodes": (1, MOST_EPISODES), "max_steps_per_episode": (1, 10_000)}
UNDECLARED_REACH = 25  # how many of its sliders' lengths a user's own keyword may go


def label_of(kind: type[Params], name: str) -> str:
    """What the page calls a parameter."""
    return control.label if (control := kind.controls().get(name)) else name.replace("_", " ")


def options_of(kind: type[Params], name: str) -> list[str]:
    annotation = kind.model_fields[name].annotation
    return list(map(str, get_args(annotation))) if get_origin(annotation) is Literal else []


def is_switch(kind: type[Params], name: str) -> bool:
    return kind.model_fields[name].annotation is bool


def slider_of(kind: type[Params], name: str) -> tuple[float, float, float] | None:
    """As it is declared, or else from nothing to a few times the default."""
    field = kind.model_fields[name]
    if (declared := kind.controls()[name].slider) or field.annotation not in (int, float):
        return declared
    is_share = field.annotation is float and 0 < field.default <= 1
    end = 1 if is_share else 4 * field.default or 10
    least, most = min(0, end), max(0, end)
    for note in field.metadata:
        least, most = getattr(note, "ge", least), getattr(note, "le", most)
    return least, most, 1 if field.annotation is int else (most - least) / 100


def settable(kind: type[Params]) -> list[str]:
    tests = options_of, is_switch, slider_of
    return [name for name in kind.controls() if any(test(kind, name) for test in tests)]


def check(kind: type[Params], name: str, value: Any) -> None:
    """Refuse a number that the page or the parameter does not allow, in the page's own words."""
    if not (slider := slider_of(kind, name)):
        return
    field, control = kind.model_fields[name], kind.controls()[name]
    is_whole, (least, most, _) = field.annotation is int, slider
    if not control.slider:
        most = UNDECLARED_REACH * max(most, -least)
        least = -most
    elif not is_whole:
        least, most = min(least, -LARGEST_REAL), max(most, LARGEST_REAL)
    least, most = WIDER.get(name, (least, most))
    excluded = []
    for note in field.metadata:
        least = max(least, getattr(note, "ge", least), getattr(note, "gt", least))
        most = min(most, getattr(note, "le", most), getattr(note, "lt", most))
        excluded += [getattr(note, bound) for bound in ("gt", "lt") if hasattr(note, bound)]
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if not least <= number <= most or number in excluded or (is_whole and number % 1):
        but = "".join(f", but not {one:g}" for one in excluded if least <= one <= most)
        wanted = "a whole number" if is_whole else "a number"
        raise ValueError(f"{control.label} must be {wanted} from {least:g} to {most:g}{but}")


def as_typed(value: Any) -> Any:
    """A number as people write it: 5,000 or 0,5 or −1."""
    if not isinstance(value, str):
        return value
    value = value.strip().replace("−", "-")
    is_grouped = re.fullmatch(r"-?[1-9]\d{0,2}([, ]\d{3})+", value)
    return re.sub("[, ]", "", value) if is_grouped else re.sub(r"(?<=\d),(?=\d)", ".", value)
