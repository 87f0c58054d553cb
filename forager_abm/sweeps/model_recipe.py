"""Runs of any Mesa model, through `mesa.batch_run`. The rows are its DataCollector's."""

import copy
import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import mesa
import numpy as np

from forager_abm import names
from forager_abm.core.blaming import UserCodeError, describe_failure
from forager_abm.core.isolation import Isolation
from forager_abm.core.loading import find_world
from forager_abm.core.mesa_internals import collection_times
from forager_abm.core.model import ForagerModel
from forager_abm.core.params.composing import params_class
from forager_abm.core.params.runs import RunParams
from forager_abm.files import inert
from forager_abm.sweeps import trials
from forager_abm.sweeps.apart import StoppedError, call_apart
from forager_abm.sweeps.designs import Design, Setting
from forager_abm.sweeps.model_making import SEEDS, Maker, find_model
from forager_abm.sweeps.recipe import Forecast, Outcome, Recipe
from forager_abm.sweeps.rows import KEYS, csv_line
from forager_abm.sweeps.spec import Range, Spec
from forager_abm.sweeps.world_recipe import number_kinds

MOST_TRIALS = 50
NUMBERS = (int, float, np.number, np.bool_)


class ModelRecipe(Recipe):
    def __init__(self, spec: Spec, folder: Path, is_apart: bool) -> None:
        super().__init__(spec, is_apart)
        self.subject, self.sources = find_model(spec.model, folder)
        self.title, self.steps = self.subject.__name__, spec.steps
        ranges = {name: one for name, one in spec.vary.items() if isinstance(one, Range)}
        example = {name: next(spec.values_of(name), None) for name in spec.names()}
        example |= {name: one.first for name, one in ranges.items()}
        with self.own_code(example).afresh(), _seeded(0):
            self.maker = Maker(self.subject, example)
        self.kinds = self.maker.kinds
        self.companions = [self.maker.scenario]
        if self.is_ours:
            self.kinds = number_kinds(params_class(self._world(), RunParams)) | self.kinds
        elif self.steps is None:
            raise ValueError("steps is missing: say after how many steps a run of the model ends")

    @property
    def is_ours(self) -> bool:
        """Then it ends by itself, and its parameters may name files."""
        return issubclass(self.subject, ForagerModel)

    def _world(self) -> type:
        usual = self.subject.world_class or names.DEFAULT_WORLD
        return find_world(self.fixed.get("world", usual))

    def spelling(self, name: str) -> str:
        if name in SEEDS:
            raise ValueError(f"{name} is set by the sweep: use its own keys seed and replicates")
        if self.maker.takes_any and name.lower() not in map(str.lower, self.kinds):
            self.kinds[name] = None  # only making the model can tell
        return super().spelling(name)

    def check(self, spec: Spec, design: Design, folder: Path) -> Forecast:
        if self.is_ours:
            self.files.read(spec, folder, self._world())
        reported = self._survey(design)
        plain = [name for name, kind in reported.items() if kind in ("number", "text")]
        if not plain:
            has = f"only {', '.join(reported)}" if reported else "no model reporters"
            raise ValueError(
                f"{self.title} has nothing to record: its DataCollector has {has}. "
                "Add a model reporter that gives a number"
            )
        taken = {*KEYS, "step", *design.names}
        self.columns = {name: f"{name}_reported" if name in taken else str(name) for name in plain}
        self.left_out = reported.keys() - plain
        self.summed_up = [name for name in plain if reported[name] == "number"]
        self.outputs = "step", *self.columns.values()
        self.figures = "step", *map(self.columns.__getitem__, self.summed_up)
        forecast = Forecast(rows=(self.steps or 1000) + 1 if self.record == "step" else 1)
        for name in sorted(self.left_out):
            text = f"the reporter {name} is left out, as it gives a {reported[name]}"
            forecast.warnings.append((text, UserWarning))
        return forecast

    def _survey(self, design: Design) -> dict[str, str]:
        """What each reporter gives, in a few models. A fault in only some fails only their runs."""
        axes, reported, faults = trials.extremes(design), dict[str, str](), list[str]()
        settings = chain(trials.singles(axes), trials.corners(design, 8) if len(axes) > 1 else ())
        tried = list(islice(settings, MOST_TRIALS))
        for setting in tried:
            probe = partial(self._probe, setting, setting is tried[0])
            try:
                if self.is_apart:
                    found = call_apart(self.own_code(setting).pack(probe), self.timeout)
                else:
                    found = probe()
            except (UserCodeError, StoppedError) as error:
                faults.append(str(error))
                continue
            if isinstance(found, str):
                raise ValueError(f"{self.title} {found}")
            for name, kind in found.items():
                reported[name] = (
                    kind if reported.get(name, "number") == "number" else reported[name]
                )
        if len(faults) == len(tried):
            raise ValueError(faults[0])
        return reported

    def _probe(self, setting: Setting, is_first: bool) -> dict[str, str] | str:
        """What each reporter gives, or else why this model cannot be swept."""
        values, own, draws = self.prepare(setting), self.own_code(setting), set()
        for _ in range(1 + is_first):
            with own.afresh(), self._guarded(0):
                model = self.maker.make(copy.deepcopy(values), 0)
                draws.add(model.random.getstate())
                if len(draws) > 1:
                    return "does not repeat with its seed: pass that on to super().__init__"
                if not isinstance(
                    collector := getattr(model, "datacollector", None), mesa.DataCollector
                ):
                    return (
                        "has nothing to record: give it a self.datacollector = DataCollector(...)"
                    )
                if not collection_times(collector) and model.running and self.steps != 0:
                    model.step()
                if not collection_times(collector):
                    _collect_if_it_can(model)
        return {name: _kind_of(column) for name, column in collector.model_vars.items()}

    @contextmanager
    def _guarded(self, seed: int) -> Iterator[None]:
        try:
            with _seeded(seed):
                yield
        except (MemoryError, UserCodeError):
            raise
        except (Exception, SystemExit) as error:
            raise UserCodeError(f"{self.title} raised {describe_failure(error)}") from error

    def prepare(self, setting: Setting) -> dict[str, Any]:
        return self.files.opened(self.fixed | setting) if self.is_ours else self.fixed | setting

    def carry_out(self, prepared: dict[str, Any], seed: int, keys: list[Any]) -> Outcome:
        made = []

        def make(rng: int) -> Any:
            """`batch_run` would take a list among the parameters for several runs."""
            made.append(self.maker.make(copy.deepcopy(prepared), rng))
            return made[0]

        steps = 2**62 if self.steps is None else self.steps
        start_method = multiprocessing.get_start_method(allow_none=True)
        try:
            with self._guarded(seed):
                mesa.batch_run(make, {}, rng=[seed], max_steps=steps, display_progress=False)  # type: ignore[arg-type]
        finally:  # which it sets for the whole process
            multiprocessing.set_start_method(start_method, force=True)
        return self._outcome(made[0].datacollector, keys)

    def _outcome(self, collector: Any, keys: list[Any]) -> Outcome:
        if not (times := collection_times(collector)):
            raise UserCodeError(f"{self.title} never called self.datacollector.collect(self)")
        reported = collector.model_vars
        for name in reported.keys() - self.columns.keys() - self.left_out:
            raise UserCodeError(f"the reporter {name} is in too few settings to have a column")
        first = 0 if self.record == "step" else len(times) - 1
        columns = [reported.get(name) or [None] * len(times) for name in self.columns]
        steps = [int(time) if time == int(time) else time for time in times[first:]]
        rows = zip(steps, *(map(_cell, column[first:]) for column in columns), strict=True)
        last = [reported[name][-1] if name in reported else None for name in self.summed_up]
        figures = [float(one) if isinstance(one, NUMBERS) else np.nan for one in (times[-1], *last)]  # type: ignore[arg-type]
        return Outcome("".join(csv_line([*keys, *row]) for row in rows), figures)


def _seeded(seed: int) -> Any:
    """The global generators of `random`, NumPy and torch are the run's own."""
    isolation = Isolation((), seed)
    isolation.may_draw = isolation.is_needed = True
    return isolation.entered()


def _collect_if_it_can(model: Any) -> None:
    """A reporter may need more steps than a trial takes."""
    with suppress(Exception):
        model.datacollector.collect(model)


def _kind_of(values: list[Any]) -> str:
    for value in values:
        if value is not None and not isinstance(value, NUMBERS):
            return "text" if isinstance(value, str | Enum) else type(value).__name__
    return "number"


def _cell(value: Any) -> Any:
    if isinstance(value, NUMBERS):
        return None if value != value else np.asarray(value).item()
    return value if value is None else inert(str(value))
