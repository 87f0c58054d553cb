"""Changing a run's parameters while it is under way. The foragers keep what they have learnt.

A world or brain may have worked anything out from a parameter in its `__init__`. To see what, one
is made with the old values and one with the new. Where those two differ, the living one follows.
"""

import pickle
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Settings, WorldSetup
from forager_abm.core.draws import stream
from forager_abm.engine.making import brain_setup, instance_of, make_environment
from forager_abm.engine.run import Run
from forager_abm.engine.team import distinct
from forager_abm.jit import is_compiled
from forager_abm.params.keywords import keywords_of
from forager_abm.params.runs import RunParams
from forager_abm.usercode.guard import Guard

type Edit = Callable[[], None]

SHARED = (Settings, WorldSetup, BrainSetup, np.random.Generator)


def change(run: Run, **changes: Any) -> None:
    """Make all of these changes, or raise and make none."""
    if fixed := changes.keys() & {"brain", "checkpoint"}:
        other = run.params.but(**{name: changes.pop(name) for name in fixed})
        if (other.brain, str(other.checkpoint)) != (run.params.brain, str(run.params.checkpoint)):
            raise _cannot(fixed)
    params, before = run.params.but(**changes), run.params.values
    changed = {name for name, value in params if not _same(value, before[name])}
    _check(run, params, changed)
    edits = list(_edits(run, params, changed, changes.keys() | changed))
    run.params = params
    run.settings.follow(params)
    for edit in edits:
        edit()
    run.env.max_steps = params.max_steps_per_episode
    run.optimum_moved |= bool(run.cycles and changed & {"gamma", *params.task_names})
    run.cycle.judge = run.judge_by(None)
    if "episodes" in changed:
        if run.finished:  # back to training, perhaps from the middle of a test
            with run.guard:
                run.end_test()
        rows = np.zeros((params.episodes, params.foragers), run.rows.dtype)
        rows[: run.episodes_done] = run.rows
        run.cycle.rows = rows


def is_edited(run: Run) -> bool:
    """Whether a parameter was set on the world itself, behind the run's back."""
    names = [name for name in run.params.task_names if name in getattr(run.world, "__dict__", ())]
    if all(_same(getattr(run.world, name), getattr(run.params, name)) for name in names):
        return False
    fresh = _twins(run.params, run.seed)[0][run.params.world_class]
    with run.guard:
        return not all(_same(getattr(run.world, name), getattr(fresh, name)) for name in names)


def _cannot(names: Any, why: str = "") -> ValueError:
    return ValueError(f"{', '.join(sorted(names))} cannot change in mid-run{why}: make a new model")


def _check(run: Run, params: RunParams, changed: set[str]) -> None:
    live = {name for name, control in params.controls().items() if control.live}
    if fixed := changed - live - set(params.files):
        raise _cannot(fixed)
    if "episodes" in changed and params.episodes <= run.episodes_done:
        raise ValueError(f"episodes must be more than the {run.episodes_done} already done")
    if params.table_layout() != run.params.table_layout():
        raise _cannot(changed & set(params.task_names), f" from {run.params.table_layout()}")


class Watched(Settings):
    """Notes which parameters are read."""

    def __init__(self, params: RunParams) -> None:
        vars(self).update(_read=set(), _plain=Settings(params))

    def __getattr__(self, name: str) -> Any:
        self._read.add(name)
        return getattr(self._plain, name)


def _edits(run: Run, params: RunParams, changed: set[str], touched: set[str]) -> Iterator[Edit]:
    (old, reads), (new, _) = (_twins(one, run.seed) for one in (run.params, params))
    with run.guard:  # the twins had class data of their own
        worlds = [twins[params.world_class] for twins in (old, new)]
    for name in ("states", "actions"):
        if getattr(worlds[0], name, None) != getattr(worlds[1], name, None):
            raise _cannot(changed, f", as the {name} would change")
    for thing in (run.world, *distinct(run.brains)):
        cls: Any = type(thing)
        causes = changed if "checked" in reads[cls] else changed & {*reads[cls], *keywords_of(cls)}
        yield from _follow(thing, old[cls], new[cls], params, causes, touched, worlds)


def _twins(params: RunParams, seed: int) -> tuple[dict[type, Any], dict[type, set[str]]]:
    """The world and each kind of brain as a run would begin, and the parameters that each read."""
    settings = {cls: Watched(params) for cls in (params.world_class, *params.brain_classes)}
    with Guard(params.world_class, params.brain_classes, seed):
        env = make_environment(
            params, stream(seed, 0), params.foragers, settings[params.world_class]
        )
        made = {params.world_class: env.world}
        for number, cls in enumerate(params.brain_classes, start=1):
            made[cls] = instance_of(cls, brain_setup(env, settings[cls], stream(seed, number)))
    return made, {cls: watched._read for cls, watched in settings.items()}


def _follow(
    living: Any,
    old: Any,
    new: Any,
    params: RunParams,
    causes: set[str],
    touched: set[str],
    worlds: list[Any],
) -> Iterator[Edit]:
    kept = getattr(living, "kept_in_a_change", ())
    for name, was in getattr(old, "__dict__", {}).items():
        now, has = vars(new).get(name), vars(living).get(name)
        if name in kept or isinstance(was, SHARED) or any(was is world for world in worlds):
            continue
        if is_compiled(type(was)):
            yield from _follow(has, was, now, params, causes, touched, worlds)
        elif name in touched and _same(now, getattr(params, name)):  # such as a decaying epsilon
            yield partial(setattr, living, name, now)
        elif causes and not _same(was, now):
            if not _same(has, was):
                why = f", as {type(living).__name__} made {name} from it, and has changed that"
                raise _cannot(causes, why)
            yield partial(setattr, living, name, now.copy() if _is_own_array(now) else now)
    if hasattr(type(living), "retune"):
        yield partial(living.retune, new, touched)


def _is_own_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.flags.writeable


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return bool(np.array_equal(one, other))
    if callable(one) and hasattr(one, "__closure__"):
        cells = [[cell.cell_contents for cell in each.__closure__ or ()] for each in (one, other)]
        values = [
            [value for value in each if isinstance(value, int | float | str)] for each in cells
        ]
        return values[0] == values[1]
    try:
        return bool(one == other) or pickle.dumps(one) == pickle.dumps(other)
    except ValueError, TypeError, AttributeError, RuntimeError, pickle.PicklingError:
        return False
