"""A CSV of results as people have it, and the part that each of its columns plays."""

import csv
import json
import operator
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import pandas as pd

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
LINES_TO_SNIFF, SAMPLE_LINES = 50, 1000
NO_NUMBER = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", "null", "NULL")
# Columns that say which row this is, as we, Mesa's batch_run and NetLogo's BehaviorSpace name them.
NETLOGO_RUN, NETLOGO_STEP = "[run number]", "[step]"
RUNS, SEEDS = (NETLOGO_RUN, "run", "runid", "setting"), ("seed", "rng")
TIMES, WHO = (NETLOGO_STEP, "episode", "step", "iteration"), ("forager", "agentid")
KEYS = (*RUNS, *TIMES, "replicate")  # a table of results has at least one
BOOKKEEPING = (*KEYS, *SEEDS, *WHO, "unnamed: 0")
INTERVAL = ("_low", "_high", "_n")  # a summary has these beside each figure


@dataclass(frozen=True)
class Results:
    rows: pd.DataFrame
    replicate: str | None
    time: str | None
    varied: list[str]
    outputs: list[str]


class Table:
    """A CSV, whatever its encoding, separator and decimal mark, below any title.

    What a cell means depends on its column. `NA` is a gap in an output, but a parameter's level.
    """

    def __init__(self, file: Path) -> None:
        self.file, self.encoding = file, _encoding(file.read_bytes())
        with file.open(encoding=self.encoding, errors="replace") as text:
            lines = [line.replace("\0", "") for line in islice(text, SAMPLE_LINES)]
        dialect = clevercsv.Sniffer().sniff("".join(lines[:LINES_TO_SNIFF]), delimiters=",;\t|")
        if not dialect or not dialect.delimiter:
            raise ValueError(f"{file} is not a CSV with a header")
        self.separator = dialect.delimiter
        cells = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        self.sample = [[cell.strip() for cell in row] for row in cells]
        self.header = self._find_header()
        self.as_written = self._read(na_values=[""])

    def with_numbers(self, levels: list[str]) -> pd.DataFrame:
        """The rows, in which all but the columns of these levels hold numbers if they can."""
        rows = self.as_written
        measured = [at for at, name in enumerate(rows) if name not in levels]
        decimal = self._decimal_mark(measured)
        if decimal == "." and rows.iloc[:, measured].select_dtypes("str").empty:
            return rows
        gaps = {at: NO_NUMBER if at in measured else [""] for at in range(rows.shape[1])}
        numbers = self._read(na_values=gaps, decimal=decimal).reindex(rows.index)
        merged = [name for name in levels if numbers[name].nunique() < rows[name].nunique()]
        return numbers.assign(**{name: rows[name] for name in merged})  # 1,1 is not 1,10

    def _find_header(self) -> int:
        """The first line that is about as full as any, and names a run or a time."""
        filled = [sum(map(bool, row)) for row in self.sample]
        for line, row in enumerate(self.sample):
            if any(cell.lower() in KEYS for cell in row) and filled[line] > 0.7 * max(filled):
                return line
        raise ValueError(
            f"{self.file} is not from a run, a sweep or a training: it has no run or episode column"
        )

    def _decimal_mark(self, measured: list[int]) -> str:
        """By the measured columns. A level such as 0,0 counts last, and never between commas."""
        body = self.sample[self.header + 1 :]
        marks = _marks_in(row[at] for row in body for at in measured if at < len(row))
        if not marks and self.separator != ",":
            marks = _marks_in(cell for row in body for cell in row)
        return "," if marks == {","} else "."

    def _read(self, na_values: Any, decimal: str = ".") -> pd.DataFrame:
        rows = pd.read_csv(
            self.file,
            sep=self.separator,
            decimal=decimal,
            skiprows=self.header,
            encoding=self.encoding,
            encoding_errors="replace",
            na_values=na_values,
            keep_default_na=False,
            skipinitialspace=True,
            index_col=False,
            low_memory=False,
        )
        return rows.rename(columns=str.strip).dropna(how="all")


def _encoding(data: bytes) -> str:
    """By the whole file, since its first accent can come anywhere."""
    found = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)
    return found["encoding"] or "utf-8"


def _marks_in(cells: Iterable[str]) -> set[str]:
    """Their decimal marks, leaving aside numbers like 1,234, which could mean either."""
    decimals = (re.fullmatch(r"-?(?![1-9]\d{0,2}.\d{3}$)\d+([.,])\d+", cell) for cell in cells)
    return {found[1] for found in decimals if found}


def find_column(rows: pd.DataFrame, *names: str) -> str | None:
    """The first of these columns that there is, in any letter case."""
    spellings = {column.lower(): column for column in reversed(rows.columns)}
    found = (name if name in rows else spellings.get(name.lower()) for name in names)
    return next(filter(None, found), None)


def read_results(file: Path) -> Results:
    """A run's history, a training log, a sweep or its summary, or Mesa's or NetLogo's batch."""
    table = Table(file)
    rows = table.as_written
    run, replicate = find_column(rows, *RUNS), find_column(rows, "replicate")
    if batch := find_column(rows, "runid"):  # here an iteration is a replicate, not a time
        repeats = filter(None, (find_column(rows, name) for name in ("iteration", *SEEDS)))
        replicate = next((name for name in repeats if rows[name].nunique() > 1), None)
    if replicate and replicate.lower() not in SEEDS and rows[replicate].isna().any():
        raise ValueError(f"{file} has a row with no {replicate}: delete any totals or notes")
    time = find_column(rows, *TIMES[:-1] if batch else TIMES)
    if time and run and rows.groupby(run)[time].nunique().max() <= 1:
        time = None

    figures = [name for name in rows if all(name + end in rows for end in INTERVAL)]
    intervals = {name + end for name in figures for end in INTERVAL}
    others = [name for name in rows if name.lower() not in BOOKKEEPING and name not in intervals]
    picked, crossed = _record(file)
    if not {*picked, *crossed} <= set(rows):
        picked, crossed = [], []
    if picked or crossed:
        parameters = varied = [name for name in rows if name in (*picked, *crossed)]
    elif run and run.lower() == NETLOGO_RUN:
        parameters = _netlogo_parameters(rows, file)
        varied = [name for name in parameters if rows[name].nunique() > 1]
    elif figures:
        parameters = [name for name in others if name not in figures]
        varied = [name for name in parameters if rows[name].notna().any()]
    else:
        parameters = varied = _inferred(rows, others, run, replicate) if run or replicate else []
    outputs = [name for name in others if name not in parameters and rows[name].notna().any()]

    rows = table.with_numbers(varied)
    if run and run.lower() == NETLOGO_RUN:  # it does not number a setting's repetitions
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


def _netlogo_parameters(rows: pd.DataFrame, file: Path) -> list[str]:
    """BehaviorSpace writes them between the run's number and the step."""
    names = [name.lower() for name in rows]
    if NETLOGO_STEP not in names:
        raise ValueError(f"{file} has no column [step]: choose BehaviorSpace's table output")
    between = rows.columns[names.index(NETLOGO_RUN) + 1 : names.index(NETLOGO_STEP)]
    return [name for name in between if name.lower() not in SEEDS]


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
        values = pd.Series(runs[name].factorize()[0], runs.index)  # an empty cell is a level too
        recurs = 1 < values.nunique() == values.groupby(replicates).nunique().max()
        if recurs and (not run or rows.groupby(run)[name].nunique().max() <= 1):
            varied.append(name)
    return varied
