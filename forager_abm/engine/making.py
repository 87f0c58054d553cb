"""Makes the world and the brains that the parameters name, and deals the brains to the foragers."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from forager_abm.core.contract import (
    BrainSetup,
    Settings,
    WorldSetup,
    is_built_in,
    is_continuous,
    is_shared,
    needs_of,
    table_of,
)
from forager_abm.engine.environment import ContinuousEnvironment, Environment
from forager_abm.engine.features import senses_of
from forager_abm.engine.saving import restore_table
from forager_abm.jit import compiled
from forager_abm.jit.packing import remember_floats
from forager_abm.params.keywords import keywords_of, takes_setup
from forager_abm.params.runs import RunParams
from forager_abm.params.tasks import Task
from forager_abm.usercode.copying import copy_of, is_unchanging
from forager_abm.usercode.loading import label_of

MAX_TABLE_ROWS = 25_000_000


@compiled
class WatchedSettings(Settings):
    """Notes which parameters a user's class reads."""

    def __init__(self, params: Any, read: set[str]) -> None:
        super().__init__(params)
        vars(self)["_read"] = read

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("_"):
            object.__getattribute__(self, "__dict__").get("_read", set()).add(name)
        return object.__getattribute__(self, name)


def stop_watching(settings: Settings) -> None:
    """Make these plain settings, which are quicker to read."""
    object.__setattr__(settings, "__class__", Settings)
    vars(settings).pop("_read", None)


def instance_of(cls: Any, setup: Any) -> Any:
    if not takes_setup(cls):
        instance = cls()
    elif is_built_in(cls):
        return cls(setup, **{name: getattr(setup.params, name) for name in keywords_of(cls)})
    else:
        keywords = _keywords_for(cls, setup.params)
        with _checking_that_they_arrive(cls, keywords):
            instance = cls(setup, **keywords)
    if hasattr(instance, "__dict__"):
        remember_floats(instance)
    return instance


def _keywords_for(cls: type, settings: Settings) -> dict[str, Any]:
    """A default that can be changed, such as a list, must be this run's own."""
    params, keywords = vars(settings)["checked"], {}
    for name, keyword in keywords_of(cls).items():
        value = getattr(settings, name)
        if is_unchanging(value) or name in params.model_fields_set:
            keywords[name] = value
        elif type(params).model_fields[name].default is not keyword.default:
            keywords[name] = copy_of(value)
    return keywords


@contextmanager
def _checking_that_they_arrive(cls: Any, keywords: dict[str, Any]) -> Iterator[None]:
    """Refuse a base's keyword that the subclass took in its `**keywords`, and then dropped."""
    own, declared = cls.__init__.__code__, keywords_of(cls)
    waiting = {
        name
        for name, value in keywords.items()
        if name not in own.co_varnames and not np.array_equal(value, declared[name].default)
    }
    if not waiting or sys.getprofile():
        yield
        return

    def watch(frame: Any, event: str, _: Any) -> None:
        if event == "call" and frame.f_code.co_name == "__init__":
            for name in waiting.intersection(frame.f_locals):
                if frame.f_locals[name] is not declared[name].default:
                    waiting.remove(name)
        elif event == "return" and frame.f_code is own:  # what it popped, it has seen to itself
            rest = inspect.getargvalues(frame).keywords
            waiting.intersection_update(frame.f_locals.get(rest, ()))

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)
    if waiting:
        raise ValueError(
            f"{min(waiting)} would have no effect, as {cls.__name__} does not pass it on: "
            "write super().__init__(setup, **keywords)"
        )


def make_world(params: Task, setup: WorldSetup) -> Any:
    world = instance_of(params.world_class, setup)
    name = f"world {params.world}"
    actions = getattr(world, "actions", None)
    if not isinstance(actions, tuple | list) or not actions:
        raise ValueError(
            f'{name} needs the names of its actions, as in actions = ("left", "right")'
        )
    states = getattr(world, "states", None)
    if hasattr(world, "state") and not (isinstance(states, int | np.integer) and states > 0):
        raise ValueError(f"{name} needs self.states, the number of its states, not {states!r}")
    if hasattr(type(world), "check"):
        world.check(params)
    return world


def make_environment(
    params: Task,
    rng: np.random.Generator,
    foragers: int = 1,
    settings: Settings | None = None,
    features: bool = True,
) -> Environment:
    """A world at the start of its first episode."""
    active = np.zeros(foragers, np.bool_)
    world = make_world(params, WorldSetup(foragers, rng, settings or Settings(params), active))
    kind = ContinuousEnvironment if is_continuous(world) else Environment
    env = kind(world, senses_of(world, features), active, params.max_steps_per_episode)
    env.reset()
    return env


def feature_count(env: Environment) -> int:
    return len(env.world.features(0)) if hasattr(env.world, "features") else env.state_count


def brain_setup(env: Environment, settings: Settings, rng: np.random.Generator) -> BrainSetup:
    env.sizes = env.state_count, env.action_count, feature_count(env), len(env.active)
    return BrainSetup(*env.sizes, rng, settings, env.world)


def deal_brains(
    params: RunParams,
    settings_for: Callable[[type], Settings],
    env: Environment,
    streams: list[np.random.Generator],
) -> list[Any]:
    """Each forager's brain. Those of one kind draw from one of the streams."""
    dealt = [params.brain[forager % len(params.brain)] for forager in range(params.foragers)]
    kinds = dict(zip(dict.fromkeys(params.brain), params.brain_classes, strict=True))
    setups, brains, counts, tables = {}, {}, {}, 0
    for (kind, cls), rng in zip(kinds.items(), streams, strict=True):
        setups[kind] = brain_setup(env, settings_for(cls), rng)
        counts[kind] = 1 if params.shared_brain or is_shared(cls) else dealt.count(kind)
        tables += counts[kind] * ("state" in getattr(cls, "needs", ()) and hasattr(cls, "learn"))
    _check_tables(tables, env.state_count)
    for kind, cls in kinds.items():
        brains[kind] = [_make_brain(cls, setups[kind], params, kind)]
        if "state" not in getattr(cls, "needs", ()) and _has_table(brains[kind][0], env):
            _check_tables(tables := tables + counts[kind], env.state_count)
        brains[kind] += [
            _make_brain(cls, setups[kind], params, kind) for _ in range(counts[kind] - 1)
        ]
    return [brains[kind].pop(0) if len(brains[kind]) > 1 else brains[kind][0] for kind in dealt]


def _has_table(brain: Any, env: Environment) -> bool:
    return table_of(brain, env.state_count, env.action_count) is not None


def _check_tables(tables: int, states: int) -> None:
    if tables * states > MAX_TABLE_ROWS:
        raise ValueError(
            f"foragers: {tables} Q-tables of {states:,} states are past the limit of "
            f"{MAX_TABLE_ROWS:,} states in all. Use fewer foragers, or shared_brain"
        )


def _make_brain(cls: type, setup: BrainSetup, params: RunParams, kind: Any) -> Any:
    brain = instance_of(cls, setup)
    if table_of(brain, 0, setup.actions) is not None and "features" not in needs_of(cls):
        raise ValueError(
            f"brain {label_of(kind)} keeps a Q-table, but the {params.world} world has no "
            "state(forager) method, only features. "
            'If it can do with those, say needs = ("features",)'
        )
    if (saved := params.checkpoint) and saved.is_table:
        if table_of(brain, setup.states, setup.actions) is not None:
            restore_table(brain, saved, params)
        elif len(params.brain_classes) == 1:
            raise ValueError(f"checkpoint {saved} holds a Q-table, but {label_of(kind)} has no q")
    return brain
