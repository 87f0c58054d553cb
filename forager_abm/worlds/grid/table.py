"""The grid for the solver. Its table is made by the world's own `move` and `arrive`."""

import copy
import pickle
import random
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from forager_abm.core.contract import is_built_in
from forager_abm.engine import speed
from forager_abm.jit import is_compiled
from forager_abm.jit.calling import Caller, has_added_up
from forager_abm.jit.packing import class_digest
from forager_abm.solver import tables
from forager_abm.solver.value_iteration import NoOptimumError, TransitionTable, reachable_from
from forager_abm.worlds.grid.geometry import TURNS
from forager_abm.worlds.maps import COIN, FOOD, GridMap, check_reachable

if TYPE_CHECKING:
    from forager_abm.worlds.grid.rules import Grid

MAX_REMEMBERED = 4096
_checked_tasks: set[tuple[str, str]] = set()


def transition_table(world: Grid, forager: int) -> TransitionTable:
    shape = world.states, len(world.actions)
    parts = np.empty(shape, np.int32), np.empty(shape), np.empty(shape, np.bool_)
    before = _snapshot(world)
    with Caller(world, _pays_to_compile(type(world), parts[0].size / 4)) as call:
        call("tabulate", forager, *parts)
    if _snapshot(world) != before:
        raise _cannot_be_solved(world, "its move or arrive draws at random, or changes something")
    turn_probs = np.array([1 - world.slip, world.slip / 2, world.slip / 2])
    actions, happens = np.arange(shape[1])[:, None], turn_probs > 0
    directions = np.where(actions < 4, (actions + TURNS[happens]) % 4, actions)
    successors, rewards, terminated = (np.ascontiguousarray(part[:, directions]) for part in parts)
    probs = np.broadcast_to(turn_probs[happens], successors.shape)
    table = TransitionTable(successors, rewards, probs, terminated)
    if not is_built_in(type(world)) and _is_item(world)[reachable_from(table, world.homes)].any():
        raise _cannot_be_solved(
            world, "a forager goes on after eating, so the state would have to say what is left"
        )
    return table


def _pays_to_compile(cls: type, work: float) -> bool:
    if is_built_in(cls):
        return has_added_up(tabulate, work)
    return is_compiled(cls) and work > speed.SMALL_JOB


def tabulate(
    world: Grid, forager: int, arrivals: np.ndarray, rewards: np.ndarray, endings: np.ndarray
) -> None:
    home, standing = world.homes[forager], world.cells[forager]
    for cell in range(world.states):
        world.cells[forager] = cell
        for direction in range(arrivals.shape[1]):
            at = cell, direction
            arrivals[at], rewards[at], endings[at] = world.arrive(
                cell, world.move(cell, direction), home
            )
    world.cells[forager] = standing


def _snapshot(world: Grid) -> bytes:
    """All that a subclass's rules might change: its attributes, and the global generators."""
    if is_built_in(type(world)):
        return b""
    kinds = (int, float, tuple, list, dict, set, np.ndarray, np.generic, np.random.Generator)
    own = [value for value in vars(world).values() if isinstance(value, kinds)]
    states = [value.item() if isinstance(value, np.generic) else value for value in own]
    return b"".join(map(pickle.dumps, [*states, random.getstate(), np.random.get_state()]))  # noqa: NPY002


def _cannot_be_solved(world: Grid, why: str) -> NoOptimumError:
    cure = "Give it an outcomes(state, action) method"
    return NoOptimumError(f"{type(world).__name__} cannot be solved: {why}. {cure}")


def _is_item(world: Grid) -> np.ndarray:
    return np.isin(world.layout, (FOOD, COIN))


def _has_built_in_moves(world: Grid) -> bool:
    """Whether no subclass has changed where a forager can go."""
    methods = ("move", "arrive", "walk", "slipped", "step", "reset", "__init__")
    return not any(
        method in vars(base)
        for base in type(world).__mro__[:-1]
        if not is_built_in(base)
        for method in methods
    )


def check(world: Grid, params: Any) -> None:
    """Raise if some food cannot be reached. A subclass is checked by its own rules, if it can."""
    if _has_built_in_moves(world):
        check_reachable(params.map)
    elif (task := (class_digest(type(world)), params._task_key)) not in _checked_tasks:
        _check_by_table(world, params.map)
        if len(_checked_tasks) < MAX_REMEMBERED:
            _checked_tasks.add(task)


def _check_by_table(world: Grid, grid_map: GridMap) -> None:
    kept = pickle.dumps((world.rng.bit_generator.state, random.getstate(), np.random.get_state()))  # noqa: NPY002
    try:
        table = tables.transition_table(_scratch_copy(world))
    except NoOptimumError:  # its rules cannot be tabulated, so the map goes unchecked
        return
    finally:
        world.rng.bit_generator.state, plain, numpy = pickle.loads(kept)
        random.setstate(plain)
        np.random.set_state(numpy)  # noqa: NPY002
    acts = reachable_from(table, np.array(grid_map.starts))
    met = set(table.successors[acts][table.probs[acts] > 0].tolist())
    if lost := set(grid_map.items) - met:
        where, rules = grid_map.locate(min(lost)), type(world).__name__
        raise ValueError(
            f"{grid_map.name}: by the rules of {rules}, the food at {where} cannot be reached"
        )


def _scratch_copy(world: Grid) -> Grid:
    """A copy to try the rules on, since they may change what they touch."""
    scratch = copy.copy(world)
    for name, value in vars(world).items():
        if isinstance(value, list | dict | set) or getattr(
            getattr(value, "flags", None), "writeable", False
        ):
            setattr(scratch, name, copy.deepcopy(value))
    scratch.reset()
    return scratch


def solve_from(world: Grid) -> np.ndarray:
    """The cells from which the solver starts, so that it covers all where a forager can stand."""
    if not _has_built_in_moves(world):
        return world.homes
    grid_map = GridMap(world.width, world.layout.tobytes())
    return np.array(grid_map.nearest_first[len(grid_map.items) :])


def present(world: Grid, solution: Any) -> Any:
    """Success is eating, the path is of (x, y), and the policy is the map with arrows on it."""
    letters, policy = world.layout.copy(), solution.optimum.policy
    solved = solution.optimum.solved & ~_is_item(world)
    letters[solved] = np.frombuffer(b"^>v<?", np.uint8)[np.minimum(policy[solved], 4)]
    return replace(
        solution,
        success_rate=float(solution.endings[_is_item(world)].sum()),
        path=[divmod(cell, world.width)[::-1] for cell in solution.path],
        policy=[row.tobytes().decode() for row in letters.reshape(-1, world.width)],
    )
