"""The sweep file: what it may hold, and how it is read."""

import tomllib
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from forager_abm.core.loading import tidy_name
from forager_abm.core.params.declaring import Params, Tidied, declare
from forager_abm.files import PathLike, read_text
from forager_abm.names import WORLDS

MAX_RUNS = 20_000_000
MAX_VALUES = 100_000
MAX_BYTES = 10_000_000


class Range(Params):
    """`{ from = 0.8, to = 1.0, step = 0.05 }`. A sampled design needs no step."""

    start: Decimal = Field(alias="from")
    to: Decimal
    step: Decimal | None = Field(None, gt=0)

    def values(self) -> list[int | float]:
        """The decimals that a person would write, with both ends."""
        if self.step is None:
            raise ValueError('a range needs a step, unless design is "lhs" or "sobol"')
        if (steps := (self.to - self.start) / self.step) >= MAX_VALUES:
            raise ValueError(
                f"the range has {steps + 1:,.0f} values, past the limit of {MAX_VALUES:,}"
            )
        if steps % 1:
            raise ValueError(f"steps of {self.step} from {self.start} do not land on {self.to}")
        whole = all("." not in f"{number:f}" for number in (self.start, self.step))
        return [
            (int if whole else float)(self.start + n * self.step) for n in range(int(steps) + 1)
        ]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.to < self.start:
            raise ValueError(f"the range runs backward, from {self.start} to {self.to}")
        return self


class Spec(Params):
    """A sweep. Paths in it are looked for beside its file first."""

    format_version: Literal[1] = declare(1, "The version of this format.")
    world: Annotated[Any, BeforeValidator(tidy_name)] = declare(
        ..., f"{', '.join(WORLDS)}, or your own as path/to/file.py:ClassName."
    )
    replicates: int = declare(1, "Runs of each setting.", ge=1, le=MAX_RUNS)
    seed: int = declare(0, "The replicates' seeds are made from this.", ge=0)
    record: Annotated[Literal["run", "episode"], Tidied] = declare(
        "run", "A row for each run and forager, or for each episode and forager."
    )
    design: Annotated[Literal["grid", "lhs", "sobol"], Tidied] = declare(
        "grid", "Every combination, a Latin hypercube, or a Sobol design."
    )
    samples: int | None = declare(
        None, "Settings in a Latin hypercube, or base samples of a Sobol design.", ge=16, le=2**20
    )
    fixed: dict[str, Any] = declare({}, "Parameters that every run has.")
    vary: dict[str, Any] = declare({}, "For each parameter, a list of values or a range.")

    @field_validator("fixed", "vary", mode="before")
    @classmethod
    def _flatten(cls, table: Any) -> Any:
        """TOML reads `train.units = 8` as a table inside a table."""
        if not isinstance(table, Mapping):
            return table
        flat = tidy_keys(table)
        if isinstance(flat.get("train"), Mapping):
            flat |= {f"train.{key}": value for key, value in tidy_keys(flat.pop("train")).items()}
        return flat

    @field_validator("vary")
    @classmethod
    def _read_axes(cls, vary: dict[str, Any]) -> dict[str, Any]:
        return {name: _axis(name, given) for name, given in vary.items()}

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        if both := self.fixed.keys() & self.vary.keys():
            raise ValueError(f"{', '.join(sorted(both))} is both fixed and varied")
        if (self.design == "grid") != (self.samples is None):
            raise ValueError('samples and a design of "lhs" or "sobol" go together')
        if self.samples and not self.vary:
            raise ValueError(f"a {self.design} design needs something to vary")
        if self.design == "sobol" and (self.samples or 0).bit_count() != 1:
            raise ValueError(f"samples must be a power of 2 for Sobol, not {self.samples}")
        return self


def _axis(name: str, given: Any) -> Range | list[Any]:
    if isinstance(given, Mapping):
        try:
            return Range(**tidy_keys(given))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"{name} needs a list of values or a range, not {given!r}")
    values = [value for value, _ in zip(given, range(MAX_VALUES + 1), strict=False)]
    if not 0 < len(values) <= MAX_VALUES:
        raise ValueError(f"{name} needs from 1 to {MAX_VALUES:,} values")
    return values


def tidy_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Names as people type them: in any case, with hyphens as in the flags."""
    tidy = {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(tidy) < len(table):
        raise ValueError(f"one name is given twice among {', '.join(table)}")
    return tidy


def read_sweep_file(path: PathLike) -> tuple[dict[str, Any], str]:
    """A sweep file's contents, and its text."""
    text = "\n".join(read_text(path, MAX_BYTES).splitlines()) + "\n"
    try:
        return tidy_keys(tomllib.loads(text)), text
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
