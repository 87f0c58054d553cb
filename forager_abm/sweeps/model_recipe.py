"""Runs of any Mesa model, through `mesa.batch_run`. The rows are its DataCollector's."""

import multiprocessing
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import mesa
import numpy as np

from forager_abm import names
from forager_abm.files import inert
from forager_abm.models.mesa_internals import agent_reporters, agent_reports, collection_times
from forager_abm.models.model import ForagerModel
from forager_abm.params.composing import params_class
from forager_abm.params.runs import RunParams
from forager_abm.sweeps.designs import Design, Setting
from forager_abm.sweeps.fingerprints import code_digests
from forager_abm.sweeps.model_checks import NUMBERS, survey
from forager_abm.sweeps.model_making import SEEDS, ModelMaker, find_model, running
from forager_abm.sweeps.recipe import Forecast, Recipe, RunResult
from forager_abm.sweeps.rows import KEYS, csv_line
from forager_abm.sweeps.spec import Range, Spec
from forager_abm.sweeps.world_recipe import number_kinds
from forager_abm.usercode.errors import UserCodeError
from forager_abm.usercode.importing import imports_of
from forager_abm.usercode.loading import find_world
from forager_abm.usercode.state import CodeState

GLOBAL_DRAWS = (
    "draws from the global generator of random or NumPy. Each run seeds those too, so to repeat a "
    "row by hand, first call random.seed and np.random.seed with its seed"
)


class Columns:
    """Those of a model's reporters, or of its agents', that give a number or text."""

    def __init__(self, reported: dict[str, str], taken: set[str]) -> None:
        plain = [name for name, kind in reported.items() if kind in ("number", "text")]
        self.names = {name: f"{name}_reported" if name in taken else str(name) for name in plain}
        self.left_out = {name: kind for name, kind in reported.items() if name not in plain}

    def require(self, title: str, whose: str) -> None:
        if not self.names:
            has = f"only {', '.join(self.left_out)}" if self.left_out else f"no {whose} reporters"
            raise ValueError(
                f"{title} has nothing to record: its DataCollector has {has}. "
                f"Add to its {whose}_reporters one that gives a number"
            )

    def refuse_others(self, reporters: Iterable[str]) -> None:
        for name in set(reporters) - self.names.keys() - self.left_out.keys():
            raise UserCodeError(f"the reporter {name} is in too few settings to have a column")


class ModelRecipe(Recipe):
    without_interval = ("step",)

    def __init__(self, spec: Spec, folder: Path, in_subprocess: bool) -> None:
        super().__init__(spec, in_subprocess)
        self.subject = find_model(spec.model, folder)
        self.title, self.steps = self.subject.__name__, spec.steps
        ranges = {name: one for name, one in spec.vary.items() if isinstance(one, Range)}
        example = {name: next(spec.values_of(name), None) for name in spec.names()}
        example |= {name: one.first for name, one in ranges.items()}
        with CodeState((example, self.subject), with_script=True).afresh(0) as (example, _):
            self.maker = ModelMaker(self.subject, example)
        self.kinds = self.maker.kinds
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
        found, taken = survey(self, design), {*KEYS, "step", *design.names}
        self.columns = Columns(found.reporters, taken)
        self.of_agents = Columns(found.agent_reporters if spec.agents else {}, {*taken, "agent_id"})
        self.summed_up = [name for name, kind in found.reporters.items() if kind == "number"]
        self.outputs = "step", *self.columns.names.values()
        self.figures = "step", *map(self.columns.names.__getitem__, self.summed_up)
        forecast = Forecast(rows=(self.steps or 1000) + 1 if self.record == "step" else 1)
        if spec.agents:
            self.of_agents.require(self.title, "agent")
            self.agent_outputs = "step", "agent_id", *self.of_agents.names.values()
            forecast.rows *= 1 + found.agents
        else:
            self.columns.require(self.title, "model")
        for name, kind in sorted(
            [*self.columns.left_out.items(), *self.of_agents.left_out.items()]
        ):
            text = f"the reporter {name} is left out, as it gives a {kind}"
            forecast.warnings.append((text, UserWarning))
        if found.draws_globally:
            forecast.warnings.append((f"{self.title} {GLOBAL_DRAWS}", UserWarning))
        return forecast

    def identity(self) -> Any:
        if imports := imports_of(sys.modules.get(self.subject.__module__)):
            return [self.title, [source.text for source in imports.program.sources]]
        return [self.title, [self.subject.__module__, code_digests(self.subject), []]]

    def classes(self, values: Setting) -> list[type]:
        return [self.subject, self.maker.scenario]

    def prepare(self, values: Setting) -> dict[str, Any]:
        return self.files.opened(values) if self.is_ours else values

    def carry_out(self, prepared: dict[str, Any], seed: int, keys: list[Any]) -> RunResult:
        made = []

        def make(rng: int) -> Any:
            """`batch_run` would take a list among the parameters for several runs."""
            made.append(self.maker.make(prepared, rng))
            return made[0]

        steps = 2**62 if self.steps is None else self.steps
        start_method = multiprocessing.get_start_method(allow_none=True)
        try:
            with running(self.subject, seed):
                mesa.batch_run(make, {}, rng=[seed], max_steps=steps, display_progress=False)  # type: ignore[arg-type]
        finally:  # which it sets for the whole process
            multiprocessing.set_start_method(start_method, force=True)
        return self._outcome(made[0].datacollector, keys)

    def _outcome(self, collector: Any, keys: list[Any]) -> RunResult:
        if not (times := collection_times(collector)):
            raise UserCodeError(f"{self.title} never called self.datacollector.collect(self)")
        reported = collector.model_vars
        self.columns.refuse_others(reported)
        first = 0 if self.record == "step" else len(times) - 1
        columns = [reported.get(name) or [None] * len(times) for name in self.columns.names]
        steps = [int(time) if time == int(time) else time for time in times[first:]]
        rows = zip(steps, *(map(_cell, column[first:]) for column in columns), strict=True)
        last = [reported[name][-1] if name in reported else None for name in self.summed_up]
        figures = [float(one) if isinstance(one, NUMBERS) else np.nan for one in (times[-1], *last)]  # type: ignore[arg-type]
        agents = self._agent_lines(collector, steps, keys) if self.agent_outputs else ""
        return RunResult("".join(csv_line([*keys, *row]) for row in rows), figures, agents=agents)

    def _agent_lines(self, collector: Any, steps: list[Any], keys: list[Any]) -> str:
        """Where a model collects twice in a step, Mesa keeps only the agents' later values."""
        self.of_agents.refuse_others(agent_reporters(collector))
        return "".join(
            csv_line([*keys, step, *map(_cell, [agent, *map(report.get, self.of_agents.names)])])
            for step in dict.fromkeys(steps)
            for agent, report in agent_reports(collector, step).items()
        )


def _cell(value: Any) -> Any:
    if isinstance(value, NUMBERS):
        return None if value != value else np.asarray(value).item()
    return value if value is None else inert(str(value))
