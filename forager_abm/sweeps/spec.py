"""The sweep file: what it may hold, and how it is read."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from forager_abm.files import tidy_keys
from forager_abm.names import WORLDS
from forager_abm.params.declaring import Params, Tidied, declare
from forager_abm.usercode.loading import tidy_name

MAX_RUNS = 20_000_000
MAX_VALUES = 100_000
MAX_SEARCHED = 10_000
LEAST_SAMPLES = 16


def kind_as_written(*numbers: Decimal) -> type:
    return float if any("." in f"{number:f}" for number in numbers) else int


class Range(Params):
    """`{ from = 0.8, to = 1.0, step = 0.05 }`. A sampled design needs no step."""

    start: Decimal = Field(alias="from")
    to: Decimal
    step: Decimal | None = Field(None, gt=0)

    @property
    def first(self) -> int | float:
        return kind_as_written(self.start)(self.start)  # type: ignore[no-any-return]

    def values(self) -> list[int | float]:
        """The decimals that a person would write, with both ends."""
        if self.step is None:
            raise ValueError('a range needs a step, unless design is "lhs", "sobol" or "search"')
        if (steps := (self.to - self.start) / self.step) >= MAX_VALUES:
            raise ValueError(
                f"the range has {steps + 1:,.0f} values, past the limit of {MAX_VALUES:,}"
            )
        if steps % 1:
            raise ValueError(f"steps of {self.step} from {self.start} do not land on {self.to}")
        kind = kind_as_written(self.start, self.step)
        return [kind(self.start + n * self.step) for n in range(int(steps) + 1)]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.to < self.start:
            raise ValueError(f"the range runs backward, from {self.start} to {self.to}")
        return self


class Spec(Params):
    """A sweep. Paths in it are looked for beside its file first."""

    format_version: Literal[1] = declare(1, "The version of this format.")
    world: Annotated[Any, BeforeValidator(tidy_name)] = declare(
        None, f"{', '.join(WORLDS)}, or your own as path/to/file.py:ClassName."
    )
    model: Any = declare(
        None, "Instead of a world, any Mesa model: path/to/file.py:ClassName or module:ClassName."
    )
    steps: int | None = declare(None, "A model's run ends after this many steps.", ge=0)
    replicates: int = declare(1, "Runs of each setting.", ge=1, le=MAX_RUNS)
    seed: int = declare(0, "The replicates' seeds are made from this.", ge=0)
    record: Annotated[Literal["run", "episode", "step"], Tidied] = declare(
        "run", "Rows for each run, or for each episode of a world, or for each step of a model."
    )
    agents: bool = declare(False, "Also write a model's agent reporters, to NAME.agents.csv.")
    design: Annotated[Literal["grid", "lhs", "sobol", "search"], Tidied] = declare(
        "grid", "Every combination, a Latin hypercube, a Sobol design, or a search for the best."
    )
    samples: int | None = declare(
        None, "Settings in a hypercube or a search; base samples in a Sobol design.", ge=1, le=2**20
    )
    maximize: str | None = declare(None, "The figure that a search makes largest.")
    minimize: str | None = declare(None, "The figure that a search makes smallest.")
    timeout: float | None = declare(
        None, "Seconds, after which a run counts as failed.", gt=0, le=10**6
    )
    test_episodes: int = declare(
        0, "Adds test_reward, the mean of so many test episodes after training.", ge=0, le=100_000
    )
    keep_networks: bool = declare(False, "Save the network that each run trains.")
    fixed: dict[str, Any] = declare({}, "Parameters that every run has.")
    vary: dict[str, Any] = declare({}, "For each parameter, a list of values or a range.")
    settings: list[dict[str, Any]] = declare(
        [], "Hand-picked settings, each crossed with all that is varied.", max_length=MAX_VALUES
    )

    @field_validator("fixed", "vary", "settings", mode="before")
    @classmethod
    def _read_tables(cls, given: Any, known: ValidationInfo) -> Any:
        keep_case = known.data.get("model") is not None  # a model may have both n and N
        if known.field_name != "settings":
            return _flat(given, keep_case)
        if not isinstance(given, list | tuple):
            raise ValueError("give a list of tables: in a file, put [[settings]] above each")
        return [_flat(table, keep_case) for table in given]

    @field_validator("vary")
    @classmethod
    def _read_axes(cls, vary: dict[str, Any]) -> dict[str, Any]:
        return {name: _axis(name, given) for name, given in vary.items()}

    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if (self.world is None) == (self.model is None):
            raise ValueError("give a world, or else a model")
        only_for_the_other = {
            "steps": self.steps is not None,
            "record": self.record == "step",
            "agents": self.agents,
        }
        if self.model is not None:
            only_for_the_other = {
                "record": self.record == "episode",
                "test_episodes": self.test_episodes > 0,
                "keep_networks": self.keep_networks,
            }
        for name in filter(only_for_the_other.get, only_for_the_other):
            other = "model" if self.model is None else "world"
            raise ValueError(f"{name} = {getattr(self, name)!r} is only for a sweep of a {other}")
        return self

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        if both := self.fixed.keys() & self.vary.keys():
            raise ValueError(f"{', '.join(sorted(both))} is both fixed and varied")
        if both := {name for table in self.settings for name in table} & self.vary.keys():
            raise ValueError(f"{', '.join(sorted(both))} is both in [[settings]] and varied")
        if (self.design == "grid") != (self.samples is None):
            raise ValueError('samples and a design of "lhs", "sobol" or "search" go together')
        if (self.maximize is not None) + (self.minimize is not None) != (self.design == "search"):
            raise ValueError('design = "search" goes with one of maximize and minimize')
        if self.samples is None:
            return self
        if not self.vary and not self.settings:
            raise ValueError(f"a {self.design} design needs something to vary")
        if self.design == "search" and self.samples > MAX_SEARCHED:
            raise ValueError(f"samples is past the limit of {MAX_SEARCHED:,} for a search")
        if self.design != "search" and self.samples < LEAST_SAMPLES:
            raise ValueError(f"samples must be {LEAST_SAMPLES} or more, not {self.samples}")
        if self.design == "sobol" and self.samples.bit_count() != 1:
            raise ValueError(f"samples must be a power of 2 for Sobol, not {self.samples}")
        return self

    def names(self) -> list[str]:
        """Every parameter that the sweep sets."""
        tables = self.fixed, *self.settings, self.vary
        return list(dict.fromkeys(name for table in tables for name in table))

    def values_of(self, name: str) -> Iterator[Any]:
        """All that is given for a parameter, other than a range."""
        yield from (table[name] for table in (self.fixed, *self.settings) if name in table)
        if isinstance(listed := self.vary.get(name), list):
            yield from listed

    def renamed(self, names: Mapping[str, str]) -> Self:
        def rename(table: dict[str, Any]) -> dict[str, Any]:
            return {names[name]: value for name, value in table.items()}

        if len(set(names.values())) < len(names):
            raise ValueError(f"one name is given twice among {', '.join(names)}")
        tables = {"fixed": rename(self.fixed), "vary": rename(self.vary)}
        return self.model_copy(update=tables | {"settings": list(map(rename, self.settings))})


def _flat(table: Any, keep_case: bool) -> Any:
    """TOML reads `train.units = 8` as a table inside a table."""
    if not isinstance(table, Mapping):
        return table
    flat = tidy_keys(table, keep_case)
    if not keep_case and isinstance(flat.get("train"), Mapping):
        flat |= {f"train.{key}": value for key, value in tidy_keys(flat.pop("train")).items()}
    return flat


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
