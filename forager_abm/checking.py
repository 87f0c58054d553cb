"""`check_world` and `check_brain`: the contract that every world and brain must keep."""

import inspect
import warnings
from annotationlib import Format
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from forager_abm import names, results
from forager_abm.core.contract import BrainSetup, is_continuous
from forager_abm.core.draws import below, stream
from forager_abm.core.picture import Picture
from forager_abm.engine.environment import Environment
from forager_abm.engine.making import make_environment
from forager_abm.engine.run import Run
from forager_abm.jit import compiled
from forager_abm.jit.portable import is_whole
from forager_abm.params.composing import CheckpointWarning, run_params
from forager_abm.params.runs import RunParams
from forager_abm.solver.tables import transition_table
from forager_abm.solver.value_iteration import NoOptimumError, TransitionTable
from forager_abm.usercode.guard import Guard
from forager_abm.usercode.loading import find_world

EPISODES, EPISODES_OF_A_CROWD, MOST_WALKS = 4, 2, 20
FEWEST_STEPS, MOST_STEPS = 3, 200  # in an episode
MOST_MOVES = 2000  # in an episode, of all the foragers together
ARGUMENTS = {
    "world": {"reset": "", "state": "forager", "features": "forager", "step": "actions"}
    | {"is_over": "", "report": "forager, row", "picture": "", "outcomes": "state, action"},
    "brain": {"act": "observation", "learn": "transition", "end_episode": ""},
}


class ContractError(ValueError):
    """A world or brain breaks a rule. The message says which, and how to mend it."""


def check_world(world: Any, **parameters: Any) -> None:
    """Try a world with one forager and with two, and raise if anything is wrong with it.

    It takes the world's name, class or "file.py:ClassName", and any of its parameters.
    """
    cls = find_world(world)
    _check_signatures(cls, "world")
    brain = _Looking if hasattr(cls, "features") and not is_continuous(cls) else "random"
    usual = run_params(cls, **{"brain": brain} | parameters)
    is_settled = "foragers" in parameters or usual.foragers > 1
    for foragers in (usual.foragers,) if is_settled else (1, 2):
        params = _brief(usual.but(foragers=foragers))
        with _about(f"world {params.world}, with foragers={foragers}"):
            _walk_through(params)
            _check_two_speeds(params)


@compiled
class _Looking:
    """Acts at random, and has the world's features compiled too."""

    needs = ("features",)
    shared = True

    def __init__(self, setup: BrainSetup) -> None:
        self.actions, self.rng = setup.actions, setup.rng

    def act(self, observation: Any) -> int:
        return below(self.actions, self.rng)


def check_brain(brain: Any, world: Any = names.DEFAULT_WORLD, **parameters: Any) -> None:
    """Try a brain alone and in company, and raise if anything is wrong with it.

    It takes the brain's name, class or "file.py:ClassName", a world to try it in, and parameters.
    """
    with warnings.catch_warnings(action="ignore", category=CheckpointWarning):
        usual = run_params(world, brain=brain, **parameters)
        company = {"foragers": max(2, usual.foragers), "shared_brain": True}
        together = run_params(world, brain=brain, **parameters | company)
    (cls,) = usual.brain_classes
    _check_signatures(cls, "brain")
    for params in (usual, together):
        with _about(f"brain {cls.__name__}"):
            _check_what_it_learnt(_check_two_speeds(_brief(params)))


def _brief(params: RunParams) -> RunParams:
    """The larger the crowd, the shorter and the fewer its episodes."""
    afforded = max(FEWEST_STEPS, MOST_MOVES // params.foragers)
    steps = min(params.max_steps_per_episode, MOST_STEPS, afforded)
    episodes = EPISODES if afforded >= MOST_STEPS else EPISODES_OF_A_CROWD
    return params.but(episodes=episodes, max_steps_per_episode=steps)


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except ContractError as error:
        raise ContractError(f"{subject}: {error}") from None


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ContractError(otherwise)


def _check_signatures(cls: type, role: str) -> None:
    for name, arguments in ARGUMENTS[role].items():
        if inspect.isfunction(method := inspect.getattr_static(cls, name, None)):
            wanted = ["self", *filter(None, arguments.split(", "))]
            try:
                inspect.signature(method, annotation_format=Format.FORWARDREF).bind(*wanted)
            except TypeError:
                text = f"{role} {cls.__name__}: write def {name}({', '.join(wanted)})"
                raise ContractError(text) from None


def _walk_through(params: RunParams) -> None:
    """Step the world itself at random, and look at all that it gives."""
    foragers = params.foragers
    with Guard(params.world_class, (), 0):
        env = make_environment(params, stream(0, 0), foragers)
        world, table = env.world, _table_of(params)
        for name in ("state", "features"):
            _require(
                callable(getattr(world, name, len)),
                f"self.{name} hides the method {name}: rename it",
            )
        size = np.shape(world.features(0)) if hasattr(world, "features") else None
        starts, players = [], _RandomPlayers(env, stream(0, 1), table, size)
        env.world = _Inspected(world)
        for _ in range(max(params.episodes, min(MOST_WALKS, 2 * MOST_WALKS // foragers))):
            env.reset()
            starts.append(_digits(_senses(env, size)))
            _require(not env.is_over(), "an episode is over as it begins: does reset undo all?")
            while not env.is_over():
                env.step(players, _senses(env, size))
        fresh = {
            _digits(_senses(make_environment(params, stream(n, 0), foragers), size))
            for n in range(8)
        }
        _require(
            len(fresh) > 1 or set(starts) == fresh,
            "after reset it is not where a new world begins: does reset undo all that step does?",
        )
        if hasattr(world, "picture"):
            _require(isinstance(world.picture(), Picture), "picture must give a Picture")


def _table_of(params: RunParams) -> TransitionTable | None:
    if params.foragers > 1:
        return None
    try:
        return transition_table(make_environment(params, stream(0, 0)).world)
    except NoOptimumError:
        return None


def _senses(env: Environment, size: tuple[int, ...] | None) -> list[Any]:
    """No message is made before it is needed, as printing an array takes longer than a step."""
    world, seen = env.world, []
    for forager in range(len(env.active)):
        if hasattr(world, "state"):
            seen.append(state := world.state(forager))
            if not (is_whole(state) and 0 <= state < world.states):
                wanted = f"a whole number from 0 to {world.states - 1}"
                raise ContractError(f"state gave {state}, which is not {wanted}")
        if size is not None:
            seen.append(features := np.array(world.features(forager)))
            if features.ndim != 1 or not features.size:
                raise ContractError(f"features must be a vector, not {features!r}")
            if features.shape != size:
                raise ContractError(f"features had {size[0]} numbers, then {features.size}")
            if not np.isfinite(features).all():
                raise ContractError(f"features must be finite, not {features}")
    return seen


def _digits(seen: list[Any]) -> tuple[float, ...]:
    return tuple(np.hstack(seen).astype(float).round(8).tolist())


class _Inspected:
    """Stands in for a world, and checks what its `step` does."""

    def __init__(self, world: Any) -> None:
        self.world = world

    def __getattr__(self, name: str) -> Any:
        return getattr(self.world, name)

    def step(self, actions: np.ndarray) -> Any:
        chosen, outcome = actions.copy(), self.world.step(actions)
        _require(np.array_equal(chosen, actions), "step changes `actions`: work on a copy")
        _check_outcome(outcome, len(actions))
        return outcome


def _check_outcome(outcome: Any, foragers: int) -> None:
    if not (isinstance(outcome, tuple) and len(outcome) == 2):
        raise ContractError(f"step must return rewards, terminated, not {outcome!r:.80}")
    for name, part, kinds in zip(("rewards", "terminated"), outcome, ("iuf", "b"), strict=True):
        is_sound = np.shape(part) == (foragers,) and np.asarray(part).dtype.kind in kinds
        if not (is_sound and np.isfinite(part).all()):
            wanted = "a number" if name == "rewards" else "True or False"
            raise ContractError(
                f"step's {name} must be an array with {wanted} for each forager, not {part!r:.80}"
            )


class _RandomPlayers(NamedTuple):
    """They act at random, and compare each step with the world's `outcomes`."""

    env: Environment
    rng: np.random.Generator
    table: TransitionTable | None
    size: tuple[int, ...] | None

    def choose_actions(self, before: list[Any]) -> None:
        env, rng, count = self.env, self.rng, self.env.action_count
        for forager in np.flatnonzero(~env.terminated).tolist():
            is_vector = env.actions.ndim > 1
            env.choose(forager, rng.uniform(-1, 1, count) if is_vector else rng.integers(count))

    def take_outcomes(self, before: list[Any]) -> None:
        env, table, after = self.env, self.table, _senses(self.env, self.size)
        if table is None:
            return
        at = before[0], env.actions[0]
        seen = int(after[0]), float(env.rewards[0]), bool(env.terminated[0])
        fits = (table.successors[at] == seen[0]) & np.isclose(table.rewards[at], seen[1])
        _require(
            (fits & (table.terminated[at] == seen[2]) & (table.probs[at] > 0)).any(),
            f"action {at[1]} in state {at[0]} led to {seen}, which is not among its outcomes",
        )


def _check_two_speeds(params: RunParams) -> Run:
    """One seed must give one run, as Python and, under `@compiled`, as machine code."""
    first, again, quick = (_finished(params, compiles) for compiles in (False, False, True))
    _require(
        results.history(first).equals(results.history(again)),
        "one seed gave two different runs: draw from setup.rng, and keep all state in self",
    )
    columns = ["steps", "reward"]
    _require(
        np.allclose(results.history(first)[columns], results.history(quick)[columns]),
        "it gives another run compiled than as Python: remove @compiled",
    )
    return first


def _finished(params: RunParams, compiles: bool) -> Run:
    run = Run(params, 0)
    run.advance(compiles=compiles)
    return run


def _check_what_it_learnt(run: Run) -> None:
    q, shape = getattr(run.brains[0], "q", None), (run.env.state_count, run.env.action_count)
    if not isinstance(q, np.ndarray):
        return
    _require(q.shape != shape[::-1] or q.shape == shape, f"its q is {q.shape}: make it {shape}")
    _require(
        q.dtype.kind == "f", "its q holds whole numbers, which drop fractions: fill it with 0.0"
    )
    _require(not np.isnan(q).any(), "its q has come to hold NaN")
