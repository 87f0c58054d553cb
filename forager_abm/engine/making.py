"""Makes the world and the brains that the parameters name, and deals the brains to the foragers."""

from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Settings, WorldSetup
from forager_abm.core.draws import stream
from forager_abm.core.offers import is_built_in, is_continuous, is_shared, table_of
from forager_abm.engine.environment import ContinuousEnvironment, Environment
from forager_abm.engine.features import senses_of
from forager_abm.engine.saving import restore_table
from forager_abm.jit.packing import remember_floats
from forager_abm.params.keywords import keywords_of, takes_setup
from forager_abm.params.runs import RunParams
from forager_abm.params.tasks import Task
from forager_abm.usercode.leaks import reads_only_states
from forager_abm.usercode.loading import label_of

MAX_TABLE_ROWS = 25_000_000


def instance_of(cls: Any, setup: Any) -> Any:
    keywords = {name: getattr(setup.params, name) for name in keywords_of(cls)}
    instance = cls(setup, **keywords) if takes_setup(cls) else cls()
    if not is_built_in(cls) and hasattr(instance, "__dict__"):
        remember_floats(instance)
    return instance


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
    counts = env.state_count, env.action_count, feature_count(env), len(env.active)
    return BrainSetup(*counts, rng, settings, env.world)


def deal_brains(params: RunParams, settings: Settings, env: Environment, seed: int) -> list[Any]:
    """Each forager's brain. Those of one kind draw from one stream, as stream 0 is the world's."""
    dealt = [params.brain[forager % len(params.brain)] for forager in range(params.foragers)]
    kinds = dict(zip(dict.fromkeys(params.brain), params.brain_classes, strict=True))
    setups, brains, counts, tables = {}, {}, {}, 0
    for number, (kind, cls) in enumerate(kinds.items(), start=1):
        setups[kind] = brain_setup(env, settings, stream(seed, number))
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
    if (
        not setup.states
        and table_of(brain, 0, setup.actions) is not None
        and reads_only_states(cls)
    ):
        raise ValueError(
            f"brain {label_of(kind)} keeps a Q-table, but the {params.world} world has no "
            "state(forager) method, only features"
        )
    if (saved := params.checkpoint) and saved.is_table:
        if table_of(brain, setup.states, setup.actions) is not None:
            restore_table(brain, saved, params)
        elif len(params.brain_classes) == 1:
            raise ValueError(f"checkpoint {saved} holds a Q-table, but {label_of(kind)} has no q")
    return brain
