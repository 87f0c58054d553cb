"""Command-line flags, made from the parameters' declarations."""

import argparse
from collections.abc import Callable
from dataclasses import field, make_dataclass
from typing import Annotated, Any, Literal, get_origin

from cyclopts import App, Group, Parameter

from forager_abm.names import WORLDS
from forager_abm.params.declaring import Params

MODEL = Group("Settings", sort_key=2)
OPTIONS = Group("Options", sort_key=1)
Tokens = Annotated[str, Parameter(allow_leading_hyphen=True, show=False)]
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]


def flags_for(
    params: type[Params], defaults: dict[str, Any] | None = None, without: tuple[str, ...] = ()
) -> Any:
    """The annotation of an argument that gathers one flag for each parameter.

    A flag that is left out stays None, so that a map or a preset can still bring its own value.
    Values stay text, for the declarations to convert and check.
    """
    flags = []
    for name, declared in params.model_fields.items():
        if name in without:
            continue
        kind: Any = declared.annotation
        several = get_origin(kind) is tuple
        default = (defaults or {}).get(name, declared.default)
        if isinstance(default, tuple | list):
            default = ",".join(map(str, default))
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


def world_and_rest(
    command: str, tokens: tuple[str, ...], default: str | None = None
) -> tuple[str, tuple[str, ...]]:
    """The world comes first, or after --world."""
    if tokens and not tokens[0].startswith("-"):
        return tokens[0], tokens[1:]
    world, rest = take_flag("--world", tokens)
    if world or default:
        return world or default or "", rest
    choices = f"{', '.join(WORLDS)} or path/to/file.py:ClassName"
    usage = f"forager {command} WORLD [OPTIONS], where WORLD is {choices}"
    if {"-h", "--help"}.isdisjoint(tokens):
        raise ValueError(f"give a world: {usage}")
    print(f"Usage: {usage}.\nEach world lists its options: forager {command} WORLD --help")
    raise SystemExit(0)


def take_flag(flag: str, tokens: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    """A flag's value, and the other tokens. Some flags decide what the other flags are."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(flag, dest="value", nargs="?")
    found, rest = parser.parse_known_args(tokens)
    return found.value, tuple(rest)


def dispatch(name: str, command: Callable[..., None], help: str | None, tokens: Any) -> None:
    """Parse the rest of a command line, now that its flags are known."""
    default = Parameter(group=OPTIONS, negative_none=())
    app = App(
        f"forager {name}",
        help=help,
        default_parameter=default,
        version_flags=(),
        result_action="return_value",
    )
    app.default(command)
    app(tokens)


def given(flags: Any) -> dict[str, Any]:
    """The flags that the user typed."""
    typed = (
        {name: value for name, value in vars(flags).items() if value is not None} if flags else {}
    )
    return {
        name: " ".join(value) if isinstance(value, list) else value for name, value in typed.items()
    }
