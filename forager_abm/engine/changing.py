"""Changing a run's parameters while it is under way. The foragers keep what they have learnt.

A world or brain may have worked anything out from a parameter in its `__init__`. If it read one
that changes, two spare instances are made: one with the old values, and one with the new. Where
those two differ, the living one follows.
"""

import io
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Settings, WorldSetup, is_built_in
from forager_abm.core.draws import stream
from forager_abm.engine.making import WatchedSettings, instance_of, make_environment
from forager_abm.engine.run import Run, guarded
from forager_abm.engine.team import distinct
from forager_abm.jit import is_compiled
from forager_abm.params.runs import RunParams
from forager_abm.usercode.copying import Snapshot, is_unchanging
from forager_abm.usercode.guard import Guard

type Edit = Callable[[], None]

SHARED = (Settings, WorldSetup, BrainSetup, np.random.Generator)
CANNOT_COMPARE = (ValueError, TypeError, AttributeError, RuntimeError, pickle.PicklingError)


@guarded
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
    run.optimum_moved |= is_edited(run)
    run.params, run.is_large = params, run.is_large or None
    for settings in (run.settings, *run.kept_settings):
        settings.follow(params)
    for edit in edits:
        edit()
    run.note_task()
    run.env.max_steps = params.max_steps_per_episode
    run.optimum_moved |= bool(run.cycles and changed & {"gamma", *params.task_names})
    run.cycle.optimality = run.optimality_check(None)
    if "episodes" in changed:
        if run.finished:  # back to training, perhaps from the middle of a test
            run.end_test()
        rows = np.zeros((params.episodes, params.foragers), run.rows.dtype)
        rows[: run.episodes_done] = run.rows
        run.cycle.rows = rows


def is_edited(run: Run) -> bool:
    """Whether a parameter was set on the world itself, behind the run's back."""
    return not all(_same(getattr(run.world, name), was) for name, was in run.task_as_made.items())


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


def _edits(run: Run, params: RunParams, changed: set[str], touched: set[str]) -> Iterator[Edit]:
    things = [
        thing
        for thing in (run.world, *distinct(run.brains))
        if is_affected(
            thing, touched, run.read_at_first.get(type(thing), set()), (run.params, run.world)
        )
    ]
    classes = dict.fromkeys(map(type, things))
    old, read, old_data = _spares(run, run.params, classes)
    new, _, new_data = _spares(run, params, classes)
    if not all(map(_same, old_data, new_data, strict=False)) or len(old_data) != len(new_data):
        raise _cannot(changed, ", as __init__ keeps it in a class or a global, and not in self")
    worlds = [spares.get(params.world_class, run.world) for spares in (old, new)]
    for name in ("states", "actions"):
        if getattr(worlds[0], name, None) != getattr(worlds[1], name, None):
            raise _cannot(changed, f", as the {name} would change")
    for thing in things:
        cls = type(thing)
        causes = _among(changed, read[cls])
        yield from follow_change(thing, old[cls], new[cls], params, causes, touched, worlds)


def _among(names: set[str], read: set[str]) -> set[str]:
    """A class that has read `checked`, the whole set of parameters, may have read any."""
    return names if "checked" in read else names & read


def is_affected(thing: Any, touched: set[str], read: set[str], others: Iterable[Any]) -> bool:
    """Whether spares must be made: of ours always, and of a user's if its `__init__` read a change.

    `others` are things that it may refer to, whose open files are not its own.
    """
    if is_built_in(cls := type(thing)):
        return True
    if (causes := _among(touched, read)) and _holds_an_open_file(thing, others):
        why = f", as {cls.__name__}'s __init__ would run again, and it holds an open file"
        raise _cannot(causes, why)
    return bool(causes)


def _holds_an_open_file(thing: Any, others: Iterable[Any]) -> bool:
    snapshot = Snapshot(one for one in others if one is not thing)
    snapshot.add(thing)
    files = (one for one in snapshot.met if isinstance(one, io.IOBase))
    return any(not file.closed and file not in (sys.stdout, sys.stderr) for file in files)


def _spares(
    run: Run, params: RunParams, classes: dict[type, None]
) -> tuple[dict[type, Any], dict[type, set[str]], list[Any]]:
    """An instance of each class, as a run would begin with it, and the parameters that it read.

    Last come the values that this left in the code's globals and classes.
    """
    read, made, env = {cls: set[str]() for cls in classes}, {}, run.env
    guard = Guard(params.world_class, params.brain_classes, run.seed)
    with guard:
        if (world := params.world_class) in classes:
            settings = WatchedSettings(params, read[world])
            env = make_environment(params, stream(run.seed, 0), params.foragers, settings)
            made[world] = env.world
        for number, cls in enumerate(params.brain_classes, start=1):
            if cls in classes:
                settings, rng = WatchedSettings(params, read[cls]), stream(run.seed, number)
                setup = BrainSetup(*run.env.sizes, rng, settings, env.world)
                made[cls] = instance_of(cls, setup)
    own = guard.state.own.values() if guard.state else ()
    # `copy` and `pickle` leave `__slotnames__` in a class, the first time that they meet it.
    values = (one for data in own for name, one in data.items() if name != "__slotnames__")
    return made, read, list(filter(_is_plain_data, values))


def _is_plain_data(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_is_plain_data, value.values() if isinstance(value, dict) else value))
    return is_unchanging(value) or isinstance(value, np.ndarray | np.generic)


def follow_change(
    living: Any,
    old: Any,
    new: Any,
    params: RunParams,
    causes: set[str],
    touched: set[str],
    worlds: list[Any],
) -> Iterator[Edit]:
    kept = getattr(living, "kept_in_a_change", ())
    before, after, present = map(_attributes, (old, new, living))
    for name in before | after:
        was, has = before.get(name), present.get(name)
        now: Any = after.get(name)
        if name in kept or isinstance(was, SHARED) or any(was is world for world in worlds):
            continue
        if is_compiled(type(was)):
            yield from follow_change(has, was, now, params, causes, touched, worlds)
        elif name in touched and _same(now, getattr(params, name)):  # such as a decaying epsilon
            yield partial(setattr, living, name, now)
        elif causes and not _same(was, now):
            why = f", as {type(living).__name__} made {name} from it, and "
            if not _same(has, was):
                raise _cannot(causes, why + "has changed that")
            if _Contents(now).has_tensors:  # a spare's optimizer would train the spare's network
                raise _cannot(causes, why + "torch's objects cannot be exchanged")
            yield partial(setattr, living, name, now.copy() if _is_own_array(now) else now)
    if hasattr(type(living), "retune"):
        yield partial(living.retune, new, touched)


def _attributes(thing: Any) -> dict[str, Any]:
    """Those in `__slots__` too."""
    state: Any = object.__getstate__(thing)
    parts = state if isinstance(state, tuple) else [state]
    return {name: value for part in parts if part for name, value in part.items()}


def _is_own_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.flags.writeable


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return bool(np.array_equal(one, other))
    if callable(one) and hasattr(one, "__closure__"):
        cells = [[cell.cell_contents for cell in each.__closure__ or ()] for each in (one, other)]
        return _same(*(list(filter(_is_plain_data, each)) for each in cells))
    with suppress(*CANNOT_COMPARE):
        if one == other:
            return True
    ours, theirs = _Contents(one).pickled, _Contents(other).pickled
    return ours is not None and ours == theirs


class _Contents(pickle.Pickler):
    """A value's pickle, if it has one. A tensor's own would hold its address, and not compare."""

    def __init__(self, value: Any) -> None:
        super().__init__(file := io.BytesIO())
        self.has_tensors, self.pickled = False, None
        with suppress(*CANNOT_COMPARE):
            self.dump(value)
            self.pickled = file.getvalue()

    def reducer_override(self, thing: Any) -> Any:
        torch = sys.modules.get("torch")
        if not (torch and torch.is_tensor(thing)):
            return NotImplemented
        self.has_tensors = True
        return tuple, ((str(thing.dtype), thing.requires_grad, thing.numpy(force=True)),)
