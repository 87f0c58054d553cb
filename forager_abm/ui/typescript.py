"""`python -m forager_abm.ui.typescript` declares the messages for the scripts' type checker."""

from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeAliasType, get_args, get_origin, get_type_hints, is_typeddict

from forager_abm.ui import messages

DECLARATIONS = Path(__file__).parent / "web/messages.d.ts"
PLAIN = {str: "string", float: "number", int: "number", bool: "boolean", NoneType: "null"}


def declarations() -> str:
    lines = ["// Made from messages.py by `python -m forager_abm.ui.typescript`."]
    for name, kind in vars(messages).items():
        if is_typeddict(kind):
            lines.append(f"\nexport interface {name} {{")
            for key, hint in get_type_hints(kind).items():
                lines.append(f"  {key}{'?' * (key in kind.__optional_keys__)}: {_spell(hint)};")
            lines.append("}")
        elif isinstance(kind, TypeAliasType):
            lines.append(f"\nexport type {name} = {_spell(kind.__value__)};")
    return "\n".join(lines) + "\n"


def _spell(hint: Any) -> str:
    origin = get_origin(hint)
    if origin is Literal:
        return " | ".join(f'"{word}"' for word in get_args(hint))
    if origin is None:
        return PLAIN.get(hint) or hint.__name__
    forms = {UnionType: "{}", list: "{}[]", tuple: "[{}]", dict: "Record<{}>"}
    separator = " | " if origin is UnionType else ", "
    return forms[origin].format(separator.join(map(_spell, get_args(hint))))


if __name__ == "__main__":
    DECLARATIONS.write_text(declarations(), "utf-8", newline="\n")
