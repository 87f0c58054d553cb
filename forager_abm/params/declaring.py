"""How a parameter is declared, and how a bad value is reported."""

import inspect
import textwrap
from functools import cache
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from forager_abm.names import did_you_mean

SHARE = (0, 1, 0.01)  # the slider for a number from 0 to 1: least, most, step

Share = Annotated[float, Field(ge=0, le=1)]
Steps = Annotated[int, Field(ge=1, le=10_000_000)]
Tidied = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Control(NamedTuple):
    """How the app shows a parameter."""

    label: str
    category: str
    slider: tuple[float, float, float] | None = None  # least, most, step
    live: bool = True  # whether it can change in mid-run


def declare(default: Any, description: str, control: Control | None = None, **limits: Any) -> Any:
    """A parameter's default, its line of help and its range."""
    declaration = Field(default, description=description, **limits)
    if control:
        declaration.metadata.append(control)
    return declaration


class Params(BaseModel):
    """A checked, unchangeable set of parameters. A bad one raises a ValueError that names it."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        defer_build=True,
        arbitrary_types_allowed=True,
        protected_namespaces=(),
    )

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise ValueError("; ".join(map(self._explain, error.errors()))) from None

    @classmethod
    def _explain(cls, problem: Any) -> str:
        name = problem["loc"][0] if problem["loc"] else ""
        if problem["type"] == "extra_forbidden":
            return f"unknown parameter {name}{did_you_mean(name, cls.model_fields)}"
        if problem["type"] == "missing":
            return f"{name} is missing"
        if problem["type"] == "value_error":
            return f"{name}: {problem['ctx']['error']}".removeprefix(": ")
        text = f"{name} = {problem['input']!r:.80}: {problem['msg'].replace('Input', 'it')}"
        is_keyword = "keyword of" in (getattr(cls.model_fields.get(name), "description", "") or "")
        is_fraction = problem["type"] in ("int_from_float", "int_parsing")
        return text + ". For fractions, give it a default such as 1.0" * (
            is_keyword and is_fraction
        )

    @classmethod
    @cache
    def controls(cls) -> dict[str, Control]:
        """The parameters that the app shows."""
        return {
            name: note
            for name, declaration in cls.model_fields.items()
            for note in declaration.metadata
            if isinstance(note, Control)
        }

    def given(self) -> dict[str, Any]:
        """The values that were set, and not left to their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def but(self, **changes: Any) -> Self:
        """A checked copy with some values changed."""
        return self.of(self.given() | changes)

    @classmethod
    def of(cls, given: dict[str, Any], beneath: dict[str, Any] | None = None) -> Self:
        """Make a set from three sources. `given` wins over what it brings, such as a map's
        settings, and those win over `beneath`.
        """
        brought = {
            name: one for name, one in cls.brought_by(given).items() if name in cls.model_fields
        }
        return cls(**(beneath or {}) | brought | given)

    @classmethod
    def brought_by(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Settings that come with these values, as a built-in map's rewards come with the map."""
        return {}


def document(public: Any, *kinds: type[Params]) -> None:
    """Let `help(public)` list the parameters that it takes as keywords."""
    fields = {name: field for kind in kinds[::-1] for name, field in kind.model_fields.items()}
    lines = [inspect.cleandoc(public.__doc__ or ""), "", "Parameters", "----------"]
    for name, field in fields.items():
        lines.append(name if field.is_required() else f"{name} = {field.default!r:.70}")
        lines += textwrap.wrap(
            field.description or "", 84, initial_indent="    ", subsequent_indent="    "
        )
    public.__doc__ = "\n".join(lines)
