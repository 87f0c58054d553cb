"""Checks a sweep of a world before any run: for bad values, limits and idle parameters."""

import warnings
from contextlib import suppress
from typing import Any

from forager_abm.core.contract import is_built_in, needs_of
from forager_abm.engine import speed
from forager_abm.engine.run import Run
from forager_abm.params.composing import CheckpointWarning, default_brain, listed_brains
from forager_abm.params.runs import RunParams
from forager_abm.sweeps import trials
from forager_abm.sweeps.designs import Design, Setting
from forager_abm.sweeps.named_files import TRAIN
from forager_abm.sweeps.recipe import Forecast, label
from forager_abm.usercode.errors import UserCodeError
from forager_abm.usercode.loading import find_world, label_of

SLOW_SECONDS = 10
MOST_CORNERS = 500


class Survey:
    """Tries each value alone, and the extremes together."""

    def __init__(self, recipe: Any, design: Design) -> None:
        self.recipe, self.forecast = recipe, Forecast()
        self.brains: dict[type, None] = {}
        self.is_mixed = self.trains = False
        self.most_work = 0.0  # of one run
        # Whether the settings run as machine code, in a small sweep and in a large one.
        self.compiles: tuple[set[bool], set[bool]] = set(), set()
        self.made: set[str] = set()
        axes = design.values.items()
        self.first_fractions = {name: one[0] for name, one in axes if float in map(type, one)}
        given = [*design.names, *recipe.fixed]
        # Those that have mattered in no setting so far, with the reasons.
        self.idle: dict[str, dict[str, None]] = {
            name: {}
            for name in given
            if name in design.names or name in recipe.keywords or name.startswith(TRAIN)
        }
        with warnings.catch_warnings(
            record=True, action="always", category=CheckpointWarning
        ) as caught:
            for setting in trials.singles(design.values):
                self._look_at(setting)
            for setting in trials.corners(design, MOST_CORNERS):
                self._look_at(setting, is_corner=True)
        classes = find_world(recipe.subject), *self.brains
        self.runs_users_code = recipe.in_subprocess or not all(map(is_built_in, classes))
        shortest_first = sorted(caught, key=lambda one: len(str(one.message)))
        fullest = {str(one.message).partition(" with another")[0]: one for one in shortest_first}
        self.forecast.warnings = [(str(one.message), one.category) for one in fullest.values()]
        is_thorough = trials.choice_count(design) <= MOST_CORNERS
        if self.idle and is_thorough and not self.forecast.objection:
            name, reasons = next(iter(self.idle.items()))
            self.forecast.objection = (
                f"{name} is {'varied' if name in design.names else 'given'}, but can matter in "
                f"none of the settings: {'; '.join(list(reasons)[:4])}"
            )
        if recipe.keeps_networks and not self.trains:
            raise ValueError("keep_networks is set, but no run trains one: add a train. setting")

    def _look_at(self, setting: Setting, is_corner: bool = False) -> None:
        recipe, forecast = self.recipe, self.forecast
        given = recipe.fixed | setting
        brains = listed_brains(given["brain"]) if "brain" in given else []
        if has_hand_in := any(map(recipe.is_hand_in, brains)):  # which must not run here
            stand_in = default_brain(find_world(recipe.subject))
            setting = setting | {"brain": [stand_in if recipe.is_hand_in(b) else b for b in brains]}
        params, training = recipe.parameters(setting)
        if is_corner and not (training or has_hand_in or forecast.objection):
            self._make(setting, params)
        self.brains |= dict.fromkeys(() if has_hand_in else params.brain_classes)
        self.is_mixed |= len(set(brains or params.brain)) > 1
        self.trains |= training is not None
        forecast.is_slow |= self.trains or _most_seconds(params) > SLOW_SECONDS
        cost = 1 if speed.is_exact(params) else speed.UNSAMPLED_COST
        self.most_work = max(self.most_work, cost * speed.most_work(params, recipe.test_episodes))
        for is_large, seen in enumerate(self.compiles):
            seen.add(speed.compiles(params, bool(is_large)))
        rows = params.foragers * (params.episodes if recipe.record == "episode" else 1)
        forecast.rows = max(forecast.rows, rows)
        if names := self.idle.keys() & given.keys():
            unused = _unused(params, names, training)
            for name in names:
                if name in unused and (not has_hand_in or name.startswith(TRAIN)):
                    self.idle[name][unused[name]] = None
                else:
                    del self.idle[name]

    def _make(self, setting: Setting, params: RunParams) -> None:
        """Meet the world's and the brains' limits now. A user's fault fails only its runs."""
        if self.recipe.timeout and not all(
            map(is_built_in, (params.world_class, *params.brain_classes))
        ):
            return  # it might never return
        if not all(map(is_built_in, params.brain_classes)):  # sizes are all that we can check
            setting = setting | self.first_fractions
        if (key := label(list(setting.items()))) not in self.made:
            self.made.add(key)
            try:
                state = self.recipe.code_state(self.recipe.fixed | setting)
                with state.afresh(0) as (values, _), suppress(UserCodeError):
                    Run(self.recipe.prepare(values)[0].but(episodes=1), 0)
            except ValueError as error:
                where = ", ".join(f"{name} = {label(value)}" for name, value in setting.items())
                self.forecast.objection = f"{error} (with {where})" if where else str(error)


def _unused(params: RunParams, names: set[str], training: Any) -> dict[str, str]:
    """Why each parameter that cannot matter in this run cannot."""
    unused, brains = params.unused(), " and ".join(map(label_of, dict.fromkeys(params.brain)))
    for name in names:
        if name.startswith(TRAIN):
            own = name.removeprefix(TRAIN)
            if not training:
                unused[name] = f"{brains} is not a network, so nothing is trained"
            elif own not in training.model_fields_set:
                unused[name] = f"{brains} does not use it"
            elif own in params.task_names and own in unused:
                unused[name] = unused[own]
        elif name not in params.values:
            unused[name] = f"{brains} does not take it"
    return unused


def _most_seconds(params: RunParams) -> float:
    """A rough ceiling on one run's time."""
    step = 1e-7
    if not speed.compiles(params, True):
        step = 5e-5
    elif any("features" in needs_of(brain) for brain in params.brain_classes):
        step = 5e-6
    return step * params.episodes * params.max_steps_per_episode * params.foragers
