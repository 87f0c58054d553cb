"""The part that each column plays in a CSV of results."""

import json
import operator
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from forager_abm.csv_table import Table, find_column, plain_name

# Columns that say which row this is, as we, Mesa's batch_run and NetLogo's BehaviorSpace name them.
# Each is a `plain_name`.
NETLOGO_RUN, NETLOGO_STEP = "[runnumber]", "[step]"
RUNS, SEEDS = (NETLOGO_RUN, "run", "runid", "runnumber", "setting"), ("seed", "rng")
TIMES, WHO = (NETLOGO_STEP, "episode", "step", "iteration"), ("forager", "agentid")
KEYS = (*RUNS, *TIMES, "replicate")  # a table of results has at least one
BOOKKEEPING = (*KEYS, *SEEDS, *WHO, "unnamed:0")
MONITOR = ("r", "l", "t")  # stable-baselines3's: each episode's reward, length and time
INTERVAL = ("_low", "_high", "_n")  # a summary has these beside each figure


@dataclass(frozen=True)
class Results:
    rows: pd.DataFrame
    replicate: str | None
    time: str | None
    varied: list[str]
    outputs: list[str]


def read_results(file: Path) -> Results:
    """A run's history, a training log, a sweep or its summary, or any other table of runs."""
    table = Table(file, (*KEYS, *MONITOR))
    rows = table.as_written
    if not find_column(rows, *KEYS):
        return _monitor(table)
    run, replicate, time = _run_replicate_and_time(rows)
    if replicate and plain_name(replicate) not in SEEDS and rows[replicate].isna().any():
        raise ValueError(f"{file} has a row with no {replicate}: delete any totals or notes")

    figures = [name for name in rows if all(name + end in rows for end in INTERVAL)]
    intervals = {name + end for name in figures for end in INTERVAL}
    others = [
        name for name in rows if plain_name(name) not in BOOKKEEPING and name not in intervals
    ]
    picked, crossed = _record(file)
    if not {*picked, *crossed} <= set(rows):
        picked, crossed = [], []
    if picked or crossed:
        parameters = varied = [name for name in rows if name in (*picked, *crossed)]
    elif plain_name(run) == NETLOGO_RUN:
        parameters = _netlogo_parameters(rows, file)
        varied = [name for name in parameters if rows[name].nunique() > 1]
    elif figures:
        parameters = [name for name in others if name not in figures]
        varied = [name for name in parameters if rows[name].notna().any()]
    elif run and run == replicate:
        parameters = varied = _settings_of_runs(rows, others, run, time)
    else:
        parameters = varied = _inferred(rows, others, run, replicate) if run or replicate else []
    outputs = [name for name in others if name not in parameters and rows[name].notna().any()]

    rows = table.with_numbers(varied)
    if plain_name(run) == NETLOGO_RUN:  # it does not number a setting's repetitions
        runs = rows.groupby(varied)[run] if varied else rows[run]
        rows, replicate = rows.assign(replicate=runs.rank(method="dense")), "replicate"
    if len(picked) > 1 or rows[picked].isna().any(axis=None):
        rows = rows.assign(settings=_as_one(rows[picked]))
        varied = ["settings", *(name for name in varied if name in crossed)]
    if (brains := find_column(rows, "forager_brain")) and brains not in varied:
        varied, outputs = [*varied, brains], [name for name in outputs if name != brains]
    if replicate:
        rows = rows.assign(replicate=_independent(rows, replicate, file))
        replicate = "replicate" if rows["replicate"].nunique() > 1 else None
    return Results(rows, replicate, time, varied, outputs)


def _monitor(table: Table) -> Results:
    """stable-baselines3's monitor.csv has a row for each episode, and does not number them."""
    rows = table.with_numbers([])
    if not set(MONITOR) <= set(rows):
        raise ValueError(
            f"{table.file} is not from a run, a sweep or a training: "
            "it has no run or episode column"
        )
    numbered = rows.assign(episode=range(1, len(rows) + 1), reward=rows["r"])
    return Results(numbered, None, "episode", [], list(rows))


def _run_replicate_and_time(rows: pd.DataFrame) -> tuple[str | None, str | None, str | None]:
    """Mesa's `iteration` holds still during a run, so it is a replicate. A training's is a time."""
    run, time = find_column(rows, *RUNS), find_column(rows, *TIMES)
    if time and run and _holds_still(rows, time, run):
        time = None
    if (replicate := find_column(rows, "replicate")) or not run:
        return run, replicate, time
    if plain_name(run) in (NETLOGO_RUN, "setting"):
        return run, None, time
    found = filter(None, (find_column(rows, name) for name in ("iteration", *SEEDS)))
    if repeats := [name for name in found if name != time]:
        return run, next((name for name in repeats if rows[name].nunique() > 1), None), time
    return run, run, time  # with nothing to say otherwise, each run is a replicate


def _holds_still(rows: pd.DataFrame, column: str, run: str) -> bool:
    return bool(rows.groupby(run)[column].nunique().max() <= 1)


def _settings_of_runs(
    rows: pd.DataFrame, columns: list[str], run: str, time: str | None
) -> list[str]:
    """The parameters, where only a column of runs tells the repeats apart."""
    if rows.duplicated([run, *filter(None, (time, find_column(rows, *WHO)))]).any():
        return _inferred(rows, columns, None, run, time)  # each setting numbers its runs anew
    varied = _inferred(rows, columns, run, None)
    return varied if time else varied[:1] + [one for one in varied[1:] if not rows[one].is_unique]


def _netlogo_parameters(rows: pd.DataFrame, file: Path) -> list[str]:
    """BehaviorSpace writes them between the run's number and the step."""
    names = list(map(plain_name, rows))
    if NETLOGO_STEP not in names:
        raise ValueError(f"{file} has no column [step]: choose BehaviorSpace's table output")
    between = rows.columns[names.index(NETLOGO_RUN) + 1 : names.index(NETLOGO_STEP)]
    return [name for name in between if plain_name(name) not in SEEDS]


def _independent(rows: pd.DataFrame, replicate: str, file: Path) -> pd.Series:
    """Each row's replicate. Those that have the same seeds are one, as they repeat each other."""
    seeds = (find_column(rows, name) for name in SEEDS)
    seed = next((name for name in seeds if name and rows[name].notna().any()), replicate)
    first_with: dict[frozenset[Any], Any] = {}
    same_as = {
        number: number if pd.isna(own).any() else first_with.setdefault(frozenset(own), number)
        for number, own in rows[seed].groupby(rows[replicate]).unique().items()
    }
    if (count := len(set(same_as.values()))) == len(same_as):
        return rows[replicate]
    warnings.warn(f"{file}: replicates with the same seed count as one", stacklevel=1)
    return rows[replicate].map(same_as) if count > 1 else rows[seed]


def _record(file: Path) -> tuple[list[str], list[str]]:
    """The hand-picked parameters and the varied ones, by the record that a sweep leaves."""
    stem = file.stem.removesuffix(".summary").removesuffix(".agents")
    with suppress(OSError, ValueError, KeyError, TypeError):
        sweep = json.loads(file.with_name(f"{stem}.record.json").read_bytes())["sweep"]
        picked = {name: None for table in sweep.get("settings", ()) for name in table}
        return list(picked), list(sweep["vary"])
    return [], []


def _as_one(picked: pd.DataFrame) -> pd.Series:
    """Hand-picked settings differ in several parameters at once, so each is one level."""
    cells = (
        column.map(lambda value, name=name: "" if pd.isna(value) else f"{name} {_short(value)}\n")
        for name, column in picked.items()
    )
    return reduce(operator.add, cells).str.strip().replace("", "defaults")


def _short(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _inferred(
    rows: pd.DataFrame,
    columns: list[str],
    run: str | None,
    replicate: str | None,
    time: str | None = None,
) -> list[str]:
    """A parameter holds still during a run, and takes the same values in every replicate.

    An output can do so too. But parameters stand first, and together they tell the runs apart.
    """
    runs = rows.drop_duplicates(run) if run else rows
    replicates = runs[replicate] if replicate else pd.Series(0, runs.index)
    order = list(rows)
    edge = find_column(rows, *SEEDS) if find_column(rows, "runid") else find_column(rows, *WHO)
    varied: list[str] = []
    for name in columns:
        if order.index(name) > (order.index(edge) if edge else -1):
            settings = runs[[*varied, *filter(None, [time])]].assign(**{" replicate": replicates})
            if not settings.duplicated().any():
                break
        values = pd.Series(runs[name].factorize()[0], runs.index)  # an empty cell is a level too
        recurs = 1 < values.nunique() == values.groupby(replicates).nunique().max()
        if recurs and (not run or _holds_still(rows, name, run)):
            varied.append(name)
    return varied
