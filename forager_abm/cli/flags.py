"""Command-line flags, made from the parameters' declarations."""

from dataclasses import field, make_dataclass
from typing import Annotated, Any, Literal, get_origin

from cyclopts import Group, Parameter

from forager_abm.core.params import Params

MODEL = Group("Settings", sort_key=2)
OPTIONS = Group("Options", sort_key=1)
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]


def flags_for(params: type[Params]) -> Any:
    """The annotation of an argument that gathers one flag for each parameter.

    A flag that is left out stays None, so that a map or a preset can still bring its own value.
    Values stay text, for the declarations to convert and check.
    """
    flags = []
    for name, declared in params.model_fields.items():
        kind: Any = declared.annotation
        several = get_origin(kind) is tuple
        default = ",".join(map(str, declared.default)) if several else declared.default
        flag = Parameter(
            help=declared.description,
            group=MODEL,
            show_default=False if default is None else str(default),
            consume_multiple=several,
            negative_iterable=(),
            metavar={int: "INT", float: "FLOAT"}.get(kind, "VALUE"),
        )
        if several:
            kind = list[str]
        elif kind is not bool and get_origin(kind) is not Literal:
            kind = str
        flags.append((name, Annotated[kind | None, flag], field(default=None)))
    gathered = make_dataclass(f"{params.__name__}Flags", flags, kw_only=True)
    return Annotated[gathered | None, Parameter(name="*")]


def given(flags: Any) -> dict[str, Any]:
    """The flags that the user typed."""
    typed = (
        {name: value for name, value in vars(flags).items() if value is not None} if flags else {}
    )
    return {
        name: " ".join(value) if isinstance(value, list) else value for name, value in typed.items()
    }
