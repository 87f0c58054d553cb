"""Changing a run's parameters while it is under way. The foragers keep what they have learnt."""

from typing import Any

import numpy as np

from forager_abm.brains.baselines import OptimalBrain
from forager_abm.worlds.patches.bayes import BayesBrain
from forager_abm.brains.tabular import TabularBrain
from forager_abm.core.dealing import optimal_policies
from forager_abm.core.judge import NO_JUDGE
from forager_abm.core.run import Run
from forager_abm.core.params import GridParams, PatchParams, RunParams
from forager_abm.core.params.tasks import GridTask
from forager_abm.worlds import GridWorld, PatchWorld, World
from forager_abm.worlds.grid import make_grid
from forager_abm.worlds.patches import patch_rules


def change(run: Run, **changes: Any) -> None:
    """Make all of these changes, or raise and make none."""
    params, before = run.params.but(**changes), dict(run.params)
    changed = {name for name, value in params if value != before[name]}
    _check(run, params, changed)
    resets_epsilon = "epsilon" in changes or not changed.isdisjoint({"epsilon", "schedule"})
    retuned = {id(brain): _retuned(brain, params, resets_epsilon) for brain in run.distinct_brains}

    run.seat([retuned[id(brain)] for brain in run.brains])
    run.params, run.world = params, _under_new_rules(run.world, params)
    run.optimum_moved |= bool(run.cycles and changed & {"gamma", *GridTask.model_fields})
    rows = run.log.rows
    if "episodes" in changed:
        if run.finished:  # back to training, perhaps from the middle of a test
            run.end_test()
        rows = np.zeros((params.episodes, params.foragers), rows.dtype)
        rows[: run.episodes_done] = run.rows
    run.log = run.log._replace(rows=rows, judge=NO_JUDGE)


def _check(run: Run, params: RunParams, changed: set[str]) -> None:
    live = {name for name, control in params.controls().items() if control.live} | {"map"}
    if fixed := sorted(changed - live):
        raise ValueError(f"{', '.join(fixed)} cannot change in mid-run: make a new model")
    if "episodes" in changed and params.episodes <= run.episodes_done:
        raise ValueError(f"episodes must be more than the {run.episodes_done} already done")
    if isinstance(params, GridParams):
        old, new = dict(run.params)["map"], params.map
        if (old.width, old.height) != (new.width, new.height):
            raise ValueError("map cannot change its size in mid-run: make a new model")
        if "optimal" in params.brain:
            optimal_policies(params)  # raises if there would be none


def _retuned(brain: Any, params: RunParams, resets_epsilon: bool) -> Any:
    if isinstance(brain, TabularBrain):
        if resets_epsilon:
            brain.schedule.now.epsilon = params.epsilon
        return brain.retuned(params)
    if isinstance(brain, OptimalBrain) and isinstance(params, GridParams):
        return OptimalBrain(optimal_policies(params))
    if isinstance(brain, BayesBrain) and isinstance(params, PatchParams):
        return brain._replace(push_cost=params.push_cost)
    return brain


def _under_new_rules(old: World, params: RunParams) -> World:
    if isinstance(old, PatchWorld) and isinstance(params, PatchParams):
        if params.obs_std is not None:
            old.episode.obs_std = params.obs_std
        return old._replace(rules=patch_rules(params))
    assert isinstance(old, GridWorld) and isinstance(params, GridParams)
    world = make_grid(params, old.rng)._replace(order=old.order)
    world.carry_on_from(old)
    return world
