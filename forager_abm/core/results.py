"""What a run has to show: its history, its summary, and GAMA's console lines."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from forager_abm.brains.tabular import TabularBrain
from forager_abm.core.run import Run

if TYPE_CHECKING:
    import pandas as pd

TABULAR_COLUMNS = ("episode_epsilon", "q_size")
WORLD_COLUMNS = {"grid": ("found",), "patches": ("pushes", "episode_obs_std")}
_SHARED = ("mean_reward", "final_reward", "best_reward", "mean_steps", "final_q_size")
SUMMARY_COLUMNS = {
    "grid": (*_SHARED, "success_rate", "total_regret", "optimal_from"),
    "patches": (*_SHARED, "reward_per_step", "pushes_per_step"),
}


def has_table(run: Run) -> np.ndarray:
    """For each forager, whether its brain is tabular."""
    return np.array([isinstance(brain, TabularBrain) for brain in run.brains])


def first_learner(run: Run) -> int | None:
    """The first forager with a Q-table: the one whose epsilon and table size are monitored."""
    learners = np.flatnonzero(has_table(run))
    return int(learners[0]) if len(learners) else None


def history_columns(world: str, tabular: bool, mixed: bool) -> tuple[str, ...]:
    """The history's columns, given whether any brain is tabular and whether brains differ."""
    shared = ("episode", "forager", "steps", "reward")
    return shared + TABULAR_COLUMNS * tabular + WORLD_COLUMNS[world] + ("forager_brain",) * mixed


def history_arrays(run: Run, columns: tuple[str, ...]) -> dict[str, np.ndarray]:
    """These columns of the history. What a forager's brain does not have is masked."""
    rows, tabular = run.rows.ravel(), has_table(run)
    episode, forager = np.divmod(np.arange(len(rows)), run.params.foragers)
    arrays = {"episode": episode + 1, "forager": forager}
    for name in columns[2:]:
        if name == "forager_brain":
            arrays[name] = np.array(list(map(run.brain_name, range(len(tabular)))), object)[forager]
        elif name in TABULAR_COLUMNS and not tabular.all():
            arrays[name] = np.ma.masked_array(rows[name], ~tabular[forager])
        else:
            arrays[name] = rows[name]
    return arrays


def history(run: Run) -> "pd.DataFrame":
    """One row for each finished episode and forager."""
    import pandas as pd

    tabular, mixed = has_table(run), len(set(run.params.brain)) > 1
    columns = history_columns(run.params.world, bool(tabular.any()), mixed)
    frame = pd.DataFrame(history_arrays(run, columns), copy=True)
    return frame.astype({"q_size": "Int64"}) if tabular.any() and not tabular.all() else frame


def regret(run: Run) -> np.ndarray | None:
    """For each episode, how much less it earned than the optimal policy does on average."""
    solution = None if run.optimum_moved else run.solution()
    return solution.episode_reward - run.rows["reward"][:, 0] if solution else None


def optimal_from(run: Run) -> int | None:
    """In a judged run, the episode after which the greedy policy was optimal and stayed so."""
    approved = run.rows["greedy_is_optimal"][:, 0]
    if not len(approved) or not approved[-1]:
        return None
    faults = np.flatnonzero(~approved)
    return int(faults[-1]) + 2 if len(faults) else 1


def summary(run: Run, solving: bool = True) -> list[dict[str, Any]]:
    """Each forager's figures over the finished episodes. None marks one that it does not have."""
    return [_summary_of(run, forager, solving) for forager in range(run.params.foragers)]


def _summary_of(run: Run, forager: int, solving: bool) -> dict[str, Any]:
    rows = run.rows[:, forager]
    rewards, count = rows["reward"], len(rows)
    total, steps = float(rewards.sum()), int(rows["steps"].sum())
    last_tenth = rewards[-math.ceil(count / 10) :]
    figures = {
        "forager": forager,
        "mean_reward": total / count,
        "final_reward": float(last_tenth.sum()) / len(last_tenth),
        "best_reward": float(rewards.max()),
        "mean_steps": steps / count,
        "final_q_size": None,
    }
    if isinstance(run.brains[forager], TabularBrain):
        figures["final_q_size"] = int(rows["q_size"][-1])
    if run.params.world == "patches":
        pushes = int(rows["pushes"].sum())
        return figures | {"reward_per_step": total / steps, "pushes_per_step": pushes / steps}
    regrets = regret(run) if solving else None
    return figures | {
        "success_rate": int(np.count_nonzero(rows["found"])) / count,
        "total_regret": None if regrets is None else float(regrets.sum()),
        "optimal_from": optimal_from(run),
    }


def console_lines(run: Run, first: int = 0) -> Iterator[str]:
    """GAMA's line for each finished episode and forager, from the episode with this index."""
    tabular, several = has_table(run).tolist(), run.params.foragers > 1
    names = run.rows.dtype.names or ()
    for episode, rows in enumerate(run.rows[first:].tolist(), start=first + 1):
        for forager, values in enumerate(rows):
            row = dict(zip(names, values, strict=True))
            line = f"Ep {episode} | " + (f"Forager: {forager} | " if several else "")
            line += f"Steps: {row['steps']} | Reward: {round(row['reward'], 2):.10g}"
            if tabular[forager]:
                line += f" | Eps: {round(row['episode_epsilon'], 3)} | Q-size: {row['q_size']}"
            if run.params.world == "grid":
                yield f"{line} | Found: {str(row['found']).lower()}"
            else:
                yield f"{line} | Pushes: {row['pushes']} | Noise: {row['episode_obs_std']:.2f}"
