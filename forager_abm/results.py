"""What a run has to show: its history, its summary, and GAMA's console lines."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from forager_abm.core.contract import brain_columns, declared, has_transitions
from forager_abm.engine.run import Run, guarded
from forager_abm.solver.optimum import Solution, solution_if_any

if TYPE_CHECKING:
    import pandas as pd

EVERY_SUMMARY = ("mean_reward", "final_reward", "best_reward", "mean_steps", "final_q_size")


def history_columns(world: type, brains: Iterable[type], mixed: bool) -> tuple[str, ...]:
    """The history's columns, given whether the foragers' brains differ."""
    theirs = {name: None for brain in brains for name in brain_columns(brain)}
    own = declared(world, "columns")
    return "episode", "forager", "steps", "reward", *theirs, *own, *["forager_brain"] * mixed


@lru_cache(maxsize=256)
def world_figures(world: type) -> dict[str, Callable[[np.ndarray], float]]:
    """How to sum up a forager's rows: as the world says, or else by the mean of each column."""
    figures = declared(world, "figures")
    explained = {
        name
        for base in world.__mro__
        if "figures" in vars(base)
        for name in declared(base, "columns")
    }
    for name in declared(world, "columns"):
        if name not in explained:
            figures[f"mean_{name}"] = lambda rows, name=name: rows[name].mean()
    return figures


def summary_columns(world: type) -> tuple[str, ...]:
    against_optimum = ("total_regret", "optimal_from") * has_transitions(world)
    return *EVERY_SUMMARY, *world_figures(world), *against_optimum


def has_column(run: Run, name: str) -> np.ndarray:
    """For each forager, whether its brain fills in this column."""
    classes = {cls: name in brain_columns(cls) for cls in run.params.brain_classes}
    return np.array([classes[type(brain)] for brain in run.brains])


def history_arrays(run: Run, columns: tuple[str, ...]) -> dict[str, np.ndarray]:
    """These columns of the history. What a forager's brain does not have is masked."""
    rows, foragers = run.rows.ravel(), run.params.foragers
    episode, forager = np.divmod(np.arange(len(rows)), foragers)
    arrays = {"episode": episode + 1, "forager": forager}
    everyones = {"steps", "reward", *declared(run.params.world_class, "columns")}
    for name in columns[2:]:
        if name == "forager_brain":
            arrays[name] = np.array(list(map(run.brain_name, range(foragers))), object)[forager]
        elif name in everyones or (filled := has_column(run, name)).all():
            arrays[name] = rows[name]
        else:
            arrays[name] = np.ma.masked_array(
                rows[name] if filled.any() else forager, ~filled[forager]
            )
    return arrays


def history(run: Run) -> pd.DataFrame:
    """One row for each finished episode and forager."""
    import pandas as pd

    params = run.params
    columns = history_columns(params.world_class, params.brain_classes, len(set(params.brain)) > 1)
    arrays = history_arrays(run, columns)
    gaps = [name for name, one in arrays.items() if np.ma.isMA(one) and one.dtype.kind == "i"]
    return pd.DataFrame(arrays, copy=True).astype(dict.fromkeys(gaps, "Int64"))


def regret(run: Run, solution: Solution) -> np.ndarray:
    """For each episode, how much less it earned than the optimal policy does on average."""
    return solution.episode_reward - run.rows["reward"][:, 0]


def optimal_from(run: Run) -> int | None:
    """The episode after which the greedy policy stayed optimal, if the run had the solution."""
    approved = run.rows["greedy_is_optimal"][:, 0]
    if not len(approved) or not approved[-1]:
        return None
    faults = np.flatnonzero(~approved)
    return int(faults[-1]) + 2 if len(faults) else 1


def summary(run: Run, solution: Solution | None) -> list[dict[str, Any]]:
    """Each forager's figures over the finished episodes. None marks one that it does not have."""
    return [_summary_of(run, forager, solution) for forager in range(run.params.foragers)]


def _summary_of(run: Run, forager: int, solution: Solution | None) -> dict[str, Any]:
    rows, world = run.rows[:, forager], run.params.world_class
    rewards, count = rows["reward"], len(rows)
    last_tenth = rewards[-math.ceil(count / 10) :]
    has_size = "q_size" in brain_columns(type(run.brains[forager]))
    figures = {
        "forager": forager,
        "mean_reward": float(rewards.sum()) / count,
        "final_reward": float(last_tenth.sum()) / len(last_tenth),
        "best_reward": float(rewards.max()),
        "mean_steps": int(rows["steps"].sum()) / count,
        "final_q_size": int(rows["q_size"][-1]) if has_size else None,
    }
    figures |= {name: float(figure(rows)) for name, figure in world_figures(world).items()}
    if has_transitions(world):
        figures["total_regret"] = float(regret(run, solution).sum()) if solution else None
        figures["optimal_from"] = optimal_from(run)
    return figures


def console_lines(run: Run, first: int = 0) -> Iterator[str]:
    """GAMA's line for each finished episode and forager, from the episode with this index."""
    names, several = run.rows.dtype.names or (), run.params.foragers > 1
    of_world = _describer(run.params.world_class, declared(run.params.world_class, "columns"))
    of_class = {cls: _describer(cls, brain_columns(cls)) for cls in run.params.brain_classes}
    of_brains = [of_class[type(brain)] for brain in run.brains]
    for episode, rows in enumerate(run.rows[first:].tolist(), start=first + 1):
        for forager, values in enumerate(rows):
            row = dict(zip(names, values, strict=True))
            line = f"Ep {episode} | " + (f"Forager: {forager} | " if several else "")
            line += f"Steps: {row['steps']} | Reward: {round(row['reward'], 2):.10g}"
            yield line + of_brains[forager](row) + of_world(row)


def _describer(cls: Any, columns: Iterable[str]) -> Callable[[dict[str, Any]], str]:
    """A class's `console` speaks for the columns that it knows of. The rest are shown by name."""
    speaker = next((base for base in cls.__mro__ if "console" in vars(base)), object)
    rest = [name for name in columns if name not in declared(speaker, "columns")]
    if speaker is object:
        return lambda row: "".join(f" | {name}: {row[name]:g}" for name in rest)
    if not rest:
        return lambda row: f" | {cls.console(row)}"
    return lambda row: f" | {cls.console(row)}" + _describer(object, rest)(row)


@guarded
def replayed_against_the_optimum(run: Run) -> Run | None:
    """The run again from its seed, this time checking its greedy policy after each episode.

    So only those who ask pay for solving. None if there is no optimum, or the run differs.
    """
    if run.optimum_moved or (table := run.table(0)) is None:
        return None
    if not (solution := solution_if_any(run.params)):
        return None
    table, again = table.copy(), Run(run.params, run.seed, solution)
    again.choose_as(run)
    again.advance(episodes=run.episodes_done)
    again.advance(cycles=run.env.clock - again.env.clock)
    is_same = np.array_equal(again.table(0), table)  # type: ignore[arg-type]
    return again if is_same and (again.rows["reward"] == run.rows["reward"]).all() else None
