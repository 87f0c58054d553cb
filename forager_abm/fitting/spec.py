"""What a fit is told, by keywords or by a file."""

from collections.abc import Container, Mapping
from numbers import Integral
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from forager_abm.names import did_you_mean
from forager_abm.params.declaring import Params, declare

ROLES = ("subject", "state", "action", "reward", "next_state", "episode", "terminated")
MAX_LABELS = 1_000_000


def as_list(given: Any) -> list[Any]:
    is_one = isinstance(given, str) or not hasattr(given, "__iter__")
    return [given] if is_one else list(given)


def _listed_labels(given: Any) -> Any:
    if isinstance(given, Integral) and 1 <= int(given) <= MAX_LABELS:
        return list(range(given))
    if given is not None and (isinstance(given, str) or not hasattr(given, "__iter__")):
        raise ValueError(f"give a list of labels, or a count up to {MAX_LABELS:,}, not {given!r}")
    return given if given is None else list(given)


Labels = Annotated[list[Any] | None, BeforeValidator(_listed_labels)]
Listed = Annotated[list[Any], BeforeValidator(as_list)]


class FitSpec(Params):
    format_version: Literal[1] = declare(1, "The version of this format.")
    data: Any = declare(
        ..., "A CSV with a row for each trial, a pattern or a list of such files, or a DataFrame."
    )
    brain: Any = declare(
        "q-learning", "A brain's name, or path/to/file.py:ClassName. A list compares them."
    )
    vary: dict[str, tuple[float, float]] = declare(
        {}, "For each parameter to fit, its lowest and its highest value."
    )
    fixed: dict[str, Any] = declare({}, "Parameters that every subject has.")
    columns: dict[str, str] = declare({}, f"The data's own names for {', '.join(ROLES)}.")
    actions: Labels = declare(
        None, "Their labels in order, or n for 0 to n - 1. Unset, those in the data, sorted."
    )
    states: Labels = declare(None, "The same, for the states.")
    missed: Listed = declare([], "What else stands for no action, besides an empty cell or NA.")
    where: dict[str, Listed] = declare(
        {}, "Only rows with these values in these columns are trials. * is any value."
    )
    starts: int = declare(5, "Searches for each subject, from different points.", ge=1, le=1000)
    seed: int = declare(0, "Of the starts, of a brain's own draws, and of recovery.", ge=0)

    @field_validator("vary", mode="before")
    @classmethod
    def _read_bounds(cls, vary: Any) -> Any:
        return (
            {name: _bounds(name, vary[name]) for name in vary}
            if isinstance(vary, Mapping)
            else vary
        )

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if both := self.fixed.keys() & self.vary.keys():
            raise ValueError(f"{', '.join(sorted(both))} is both fixed and varied")
        for name, (low, high) in self.vary.items():
            if low >= high:
                raise ValueError(f"vary: {name} must go from a lower value to a higher one")
        for role in sorted(self.columns.keys() - set(ROLES)):
            raise ValueError(
                f"columns: {role} is none of {', '.join(ROLES)}{did_you_mean(role, ROLES)}. "
                'Put your own name second, as in action = "choice"'
            )
        return self

    def spelt_for(self, keywords: Container[str]) -> Self:
        """A parameter may be in any case. One of the brains' `keywords`, such as K, stays so."""

        def respelt(table: dict[str, Any]) -> dict[str, Any]:
            names = [name if name in keywords else name.lower() for name in table]
            if len(set(names)) < len(names):
                raise ValueError(f"one name is given twice among {', '.join(table)}")
            return dict(zip(names, table.values(), strict=True))

        return self.but(vary=respelt(self.vary), fixed=respelt(self.fixed))


def _bounds(name: str, given: Any) -> list[Any]:
    """A pair, or a range as a sweep file has it."""
    if isinstance(given, Mapping) and given.keys() == {"from", "to"}:
        return [given["from"], given["to"]]
    if isinstance(given, Mapping) or len(as_list(given)) != 2:
        raise ValueError(f"{name} needs its lowest and highest value, as in [0, 1], not {given!r}")
    return as_list(given)
