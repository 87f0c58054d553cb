"""A CSV of results as people have it, and the part that each of its columns plays."""

import csv
import json
import operator
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import chardet
import clevercsv
import pandas as pd

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
SAMPLE_BYTES, SAMPLE_LINES = 65_536, 50
# Columns that say which row this is, as our files and those of Mesa's batch_run name them.
RUNS, SEEDS = ("run", "runid", "setting"), ("seed", "rng")
TIMES, WHO = ("episode", "step", "iteration"), ("forager", "agentid")
BOOKKEEPING = (*RUNS, *SEEDS, *TIMES, *WHO, "replicate", "unnamed: 0")
INTERVAL = ("_low", "_high", "_n")  # a summary has these beside each figure


@dataclass(frozen=True)
class Results:
    rows: pd.DataFrame
    replicate: str | None
    time: str | None
    varied: list[str]
    outputs: list[str]


def read_table(file: Path) -> pd.DataFrame:
    """The table in a CSV, whatever its encoding, separator and decimal mark, below any title."""
    with file.open("rb") as raw:
        start = raw.read(SAMPLE_BYTES)
    encoding = chardet.detect(start, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    lines = start.decode(encoding, "replace").replace("\0", "").splitlines()[:SAMPLE_LINES]
    dialect = clevercsv.Sniffer().sniff("\n".join(lines), delimiters=",;\t|")
    if not dialect or not dialect.delimiter:
        raise ValueError(f"{file} is not a CSV with a header")
    sample = [
        [cell.strip() for cell in row] for row in csv.reader(lines, delimiter=dialect.delimiter)
    ]
    filled = [sum(map(bool, row)) for row in sample]
    rows = pd.read_csv(
        file,
        sep=dialect.delimiter,
        decimal=_decimal_mark([cell for row in sample for cell in row]),
        skiprows=next(line for line, count in enumerate(filled) if count > 0.7 * max(filled)),
        encoding=encoding,
        encoding_errors="replace",
        skipinitialspace=True,
        index_col=False,
        low_memory=False,
    )
    return rows.rename(columns=str.strip).dropna(how="all").reset_index(drop=True)


def _decimal_mark(cells: list[str]) -> str:
    """The commoner mark, leaving aside numbers like 1,234, which could mean either."""
    decimals = (re.fullmatch(r"-?(?![1-9]\d{0,2}.\d{3}$)\d+([.,])\d+", cell) for cell in cells)
    return max(".,", key=[found[1] for found in decimals if found].count)


def find_column(rows: pd.DataFrame, *names: str) -> str | None:
    """The first of these columns that there is, in any letter case."""
    spellings = {column.lower(): column for column in reversed(rows.columns)}
    found = (name if name in rows else spellings.get(name.lower()) for name in names)
    return next(filter(None, found), None)


def read_results(file: Path) -> Results:
    """A run's history, a training log, a sweep's rows or summary, or the rows of a batch_run."""
    rows = read_table(file)
    run, replicate = find_column(rows, *RUNS), find_column(rows, "replicate")
    if not run and not find_column(rows, *TIMES, "replicate"):
        raise ValueError(
            f"{file} is not from a run, a sweep or a training: it has no run or episode column"
        )
    if batch := find_column(rows, "runid"):  # here an iteration is a replicate, not a time
        repeats = filter(None, (find_column(rows, name) for name in ("iteration", *SEEDS)))
        replicate = next((name for name in repeats if rows[name].nunique() > 1), None)
    time = find_column(rows, *TIMES[: 2 if batch else 3])
    if time and run and rows.groupby(run)[time].nunique().max() <= 1:
        time = None

    figures = [name for name in rows if all(name + end in rows for end in INTERVAL)]
    intervals = {name + end for name in figures for end in INTERVAL}
    others = [name for name in rows if name.lower() not in BOOKKEEPING and name not in intervals]
    picked, crossed = _record(file)
    if (recorded := {*picked, *crossed}) and recorded <= set(rows):
        varied = [name for name in rows if name in recorded]
        others = [name for name in others if name not in recorded]
        if len(picked) > 1 or rows[picked].isna().any(axis=None):
            rows = rows.assign(settings=_as_one(rows[picked]))
            varied = ["settings", *(name for name in varied if name in crossed)]
    elif figures:
        varied = [name for name in others if name not in figures and rows[name].notna().any()]
    else:
        varied = _inferred(rows, others, run, replicate) if run or replicate else []
    if (brains := find_column(rows, "forager_brain")) and brains not in varied:
        varied.append(brains)
    return Results(rows, replicate, time, varied, [name for name in others if name not in varied])


def _record(file: Path) -> tuple[list[str], list[str]]:
    """The hand-picked parameters and the varied ones, by the record that a sweep leaves."""
    stem = file.stem.removesuffix(".summary")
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
    rows: pd.DataFrame, columns: list[str], run: str | None, replicate: str | None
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
            settings = runs[varied].assign(**{" replicate": replicates})
            if not settings.duplicated().any():
                break
        values = runs[name]
        recurs = 1 < values.nunique() == values.groupby(replicates).nunique().max()
        if recurs and (not run or rows.groupby(run)[name].nunique().max() == 1):
            varied.append(name)
    return varied
