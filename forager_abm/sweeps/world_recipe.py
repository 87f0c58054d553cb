"""Runs of foragers in a world, at full speed and without Mesa."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from forager_abm import results
from forager_abm.core.contract import brain_columns, is_built_in, needs_of
from forager_abm.engine import speed
from forager_abm.engine.rewinding import Rewinder, can_rewind
from forager_abm.engine.run import Run
from forager_abm.engine.testing import run_tests
from forager_abm.names import did_you_mean, world_name
from forager_abm.params.composing import (
    CheckpointWarning,
    default_brain,
    listed_brains,
    params_class,
    run_params,
)
from forager_abm.params.keywords import keywords_of
from forager_abm.params.runs import RunParams
from forager_abm.solver.optimum import Solution, solution_if_any
from forager_abm.sweeps.designs import Design, Setting
from forager_abm.sweeps.named_files import TRAIN, read_class
from forager_abm.sweeps.recipe import Forecast, Recipe, Replicator, RunResult
from forager_abm.sweeps.rows import episode_lines, figures_of, summary_lines
from forager_abm.sweeps.shipping import pack
from forager_abm.sweeps.spec import Spec
from forager_abm.sweeps.subprocesses import StoppedError, call_in_subprocess
from forager_abm.sweeps.world_checks import Survey
from forager_abm.training.params import Training, preset_for, training_class, training_for
from forager_abm.training.settings import WITHOUT_MEMORY_ONLY
from forager_abm.usercode.copying import is_unchanging
from forager_abm.usercode.guard import Guard
from forager_abm.usercode.loading import (
    brain_names,
    find_brain,
    find_world,
    names_a_file,
    tidy_name,
)
from forager_abm.usercode.state import CodeState

WORTH_REWINDING = 4  # replicates

type Prepared = tuple[RunParams, Training | None]


class WorldRecipe(Recipe):
    unset = "drawn"

    def __init__(self, spec: Spec, folder: Path, in_subprocess: bool) -> None:
        super().__init__(spec, in_subprocess)
        self.subject = read_class(spec.world, folder) if names_a_file(spec.world) else spec.world
        self.test_episodes, self.keeps_networks = spec.test_episodes, spec.keep_networks
        self.replicates, world = spec.replicates, find_world(self.subject)
        self.title = f"the {world_name(world)} world"
        self.files.read(spec, folder, world)
        self.kinds = number_kinds(params_class(world, RunParams))
        if any(name.startswith(TRAIN) for name in spec.names()):
            training = number_kinds(training_class(world))
            self.kinds |= {TRAIN + name: kind for name, kind in training.items()}
        self.keywords: set[str] = set()  # the parameters that only some brains take
        self.brain_columns: dict[str, None] = {}
        self._meet_brains(spec, world)

    def _meet_brains(self, spec: Spec, world: type) -> None:
        """Note the brains' keywords and columns. A hand-in runs in a subprocess even for that."""
        given = [self.files.opened({"brain": one})["brain"] for one in spec.values_of("brain")]
        brains = [brain for listed in given for brain in listed]
        CodeState([self.subject, *brains], with_script=True).put_back()
        has_keywords = not self.kinds.keys() >= set(spec.names())
        for brain in [*brains, *(brain_names(world) if has_keywords else ())]:
            describe, keywords = partial(_describe, self.subject, brain), dict[str, Any]()
            if not self.is_hand_in(brain):
                keywords, _ = describe()
            elif has_keywords or self.record == "episode":
                with suppress(StoppedError):  # its runs will say why
                    keywords, columns = call_in_subprocess(pack(describe), self.timeout)
                    self.brain_columns |= dict.fromkeys(columns)
            self.keywords |= keywords.keys() - self.kinds.keys()
            self.kinds = keywords | self.kinds

    def is_hand_in(self, brain: Any) -> bool:
        return self.in_subprocess and names_a_file(brain)

    def hint(self, name: str) -> str:
        training = (TRAIN + one for one in training_class(self.subject).model_fields)
        exact = {one: one for one in training if one == TRAIN + name}
        return did_you_mean(TRAIN + name, exact) or super().hint(name)

    def check(self, spec: Spec, design: Design, folder: Path) -> Forecast:
        survey, world = Survey(self, design), find_world(self.subject)
        runs = design.size * spec.replicates
        self.figures = *results.summary_columns(world), *["test_reward"] * bool(self.test_episodes)
        self.outputs = "forager", *self.figures, *["forager_brain"] * survey.is_mixed
        if self.record == "episode":
            columns = results.history_columns(world, survey.brains, survey.is_mixed)
            self.outputs = tuple(dict.fromkeys([*columns, *self.brain_columns]))
        self.trains, self.runs_users_code = survey.trains, survey.runs_users_code
        # A time limit is for code at its best speed.
        self.is_large = self.in_subprocess or survey.most_work * runs > speed.SMALL_JOB
        speeds = {"compiled" if one else "python" for one in survey.compiles[self.is_large]}
        self.speed = speeds.pop() if len(speeds) == 1 else "mixed"
        return survey.forecast

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker imports torch before any run's clock starts."""
        vars(self).update(state)
        if state.get("trains"):
            _trainer()

    def classes(self, values: Setting) -> list[type]:
        world = find_world(self.subject)
        brains = self.files.opened(values).get("brain", ())
        return [world, *(find_brain(brain, world) for brain in brains)]

    def replicator(self, prepared: Prepared, state: CodeState | None) -> Replicator | None:
        """None if a user's class would be given something that it could change, such as a list."""
        params, training = prepared
        theirs = (cls for cls in speed.classes_of(params) if not is_built_in(cls))
        given = (getattr(params, name) for cls in theirs for name in keywords_of(cls))
        if training or not all(map(is_unchanging, given)):
            return None
        solution = solution_if_any(params)
        may_rewind = self.replicates >= WORTH_REWINDING and speed.is_exact(params)
        if may_rewind and can_rewind(run := self._new_run(params, 0, solution)):
            rewinder = Rewinder(run)
            return lambda seed, keys: self._result(rewinder.finished_run(seed), solution, keys)
        return partial(self._run, params, solution, state)

    def prepare(self, values: Setting) -> Prepared:
        """The check has given the warnings already."""
        with warnings.catch_warnings(action="ignore", category=CheckpointWarning):
            return self.parameters(values)

    def parameters(self, setting: Setting) -> Prepared:
        """A run's parameters, and the training that its network needs first, if any."""
        values, world = self.files.opened(self.fixed | setting), find_world(self.subject)
        trained = {
            name.removeprefix(TRAIN): values.pop(name)
            for name in list(values)
            if name.startswith(TRAIN)
        }
        if trained and values.get("checkpoint"):
            raise ValueError("give a checkpoint or train. settings, not both")
        if trained:
            network = trained.get("brain", preset_for(world).get("brain", "recurrent"))
            values = {"brain": network} | values | {"checkpoint": False}
        if not self.keywords.isdisjoint(values):
            usual = getattr(values.get("checkpoint"), "brain", None) or default_brain(world)
            brains = [find_brain(one, world) for one in listed_brains(values.get("brain", usual))]
            for name in self.keywords.difference(*map(keywords_of, brains)):
                values.pop(name, None)
        params = run_params(world, **values)
        networks = [one.trained_as for one in params.brain_classes if hasattr(one, "trained_as")]
        if not trained or not any("checkpoint" in needs_of(one) for one in params.brain_classes):
            return params, None
        if networks and tidy_name(trained.get("brain", networks[0])) not in networks:
            raise ValueError(f"train.brain is {trained['brain']}, but brain is {networks[0]}")
        for name in WITHOUT_MEMORY_ONLY if networks == ["recurrent"] else ():
            trained.pop(name, None)
        return params, training_for(params, **trained)

    def carry_out(self, prepared: Prepared, seed: int, keys: list[Any]) -> RunResult:
        params, training = prepared
        if training:
            trained = _trainer()(params.world_class, seed=seed, progress=False, **training.given())
            with warnings.catch_warnings(action="ignore", category=CheckpointWarning):
                params = params.but(checkpoint=trained.checkpoint)
        result = self._run(params, solution_if_any(params), None, seed, keys)
        return (
            result._replace(network=params.checkpoint)
            if training and self.keeps_networks
            else result
        )

    def _run(
        self,
        params: RunParams,
        solution: Solution | None,
        state: CodeState | None,
        seed: int,
        keys: list[Any],
    ) -> RunResult:
        guard = Guard(params.world_class, params.brain_classes, seed, state)
        guard.generators.is_single_use = True  # `run_chunk` puts the caller's back
        with guard:
            run = self._new_run(params, seed, solution, guard)
            run.advance()
            return self._result(run, solution, keys)

    def _new_run(self, *arguments: Any) -> Run:
        run = Run(*arguments)
        run.is_large, run.line_count.cycles = self.is_large, 0
        return run

    def _result(self, run: Run, solution: Solution | None, keys: list[Any]) -> RunResult:
        summary = results.summary(run, solution)
        if self.test_episodes:
            rewards = run_tests(run, self.test_episodes)["reward"].mean(axis=0).tolist()
            for row, reward in zip(summary, rewards, strict=True):
                row["test_reward"] = reward
        if self.record == "episode":
            rows = episode_lines(keys, run, self.outputs)
        else:
            rows = summary_lines(keys, run, summary, self.outputs)
        return RunResult(rows, figures_of(summary, self.figures))


def number_kinds(params: Any) -> dict[str, type | None]:
    fields = params.model_fields.items()
    return {name: int if one.annotation in (int, int | None) else float for name, one in fields}


def _describe(world: Any, brain: Any) -> tuple[dict[str, type | None], Iterable[str]]:
    """The parameters of a run with this brain, and the brain's columns."""
    cls = find_brain(brain, world := find_world(world))
    return number_kinds(params_class(world, RunParams, (cls,))), list(brain_columns(cls))


def _trainer() -> Any:
    from forager_abm.training.training import train

    return train
