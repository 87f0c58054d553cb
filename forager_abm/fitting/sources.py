"""From a user's files or DataFrame to one table, with a column for each of a trial's parts."""

import glob
import math
import os
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forager_abm.csv_table import Table, find_column
from forager_abm.fitting.spec import ROLES, FitSpec, as_list
from forager_abm.names import did_you_mean

MAX_BYTES = 1_000_000_000  # of all the files together
COLUMNS_SHOWN = 30
# As hBayesDM and a run's table of steps have them:
OTHER_NAMES = {"subject": ("subjID", "forager"), "action": ("choice",), "reward": ("outcome",)}
WHOLE_NUMBER = re.compile(r"(-?[1-9]\d*|0)(\.0+)?")

type Label = int | str


def _text(cell: Any) -> str:
    return "" if pd.isna(cell) is True else unicodedata.normalize("NFKC", str(cell)).strip()


def label_of(cell: Any) -> Label:
    """The same for 2, 2.0 and "2". An empty cell is empty text."""
    text = _text(cell)
    return int(whole[1]) if (whole := WHOLE_NUMBER.fullmatch(text)) else text


def each_distinct(cells: pd.Series, read: Callable[[Any], Any], dtype: Any = object) -> pd.Series:
    """Like `map`, but it reads each value once."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    values = np.fromiter(map(read, distinct), dtype, len(distinct))
    return pd.Series(values[codes], cells.index, dtype)


def read_rows(spec: FitSpec, folder: Path) -> pd.DataFrame:
    """The data's `ROLES` as labels, the reward as a `number`, and each `source` and `row`."""
    if isinstance(spec.data, pd.DataFrame):
        index = spec.data.index
        levels = (name for name in index.names if isinstance(name, str) and name not in spec.data)
        cells = spec.data.assign(**{name: index.get_level_values(name) for name in levels})
        return _rows_of(cells, "the data", ".", spec)
    files, parts = _files(spec.data, folder), []
    for file in files:
        table = Table(file, [*ROLES, *chain(*OTHER_NAMES.values()), *spec.columns.values()])
        cells = table.as_text()
        reward = _columns(cells, str(file), spec.columns)["reward"]
        mark = table.decimal_mark([list(cells).index(reward)])
        parts.append(_rows_of(cells, str(file), mark, spec))
        for role in (role for role in ROLES if (role in parts[0]) != (role in parts[-1])):
            raise ValueError(f"only one of {files[0]} and {file} has a column for {role}")
    return pd.concat(parts, ignore_index=True)


def _files(data: Any, folder: Path) -> list[Path]:
    files: list[Path] = []
    for name in as_list(data) or [data]:
        if not isinstance(name, str | os.PathLike):
            raise ValueError(f"data: give a file, a pattern or a DataFrame, not {name!r:.80}")
        fitting = glob.glob(os.fspath(name), root_dir=folder, recursive=True)  # noqa: PTH207
        found = (
            [folder / name] if (folder / name).exists() else sorted(folder / one for one in fitting)
        )
        if not found or not all(map(Path.is_file, found)):
            problem = "is no file" if not found else "names a folder: try FOLDER/*.csv"
            raise ValueError(f"data: {folder / name} {problem}")
        files += found
    if sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise ValueError(f"the data are larger than the limit of {MAX_BYTES:,} bytes")
    return list(dict.fromkeys(files))


def _rows_of(cells: pd.DataFrame, source: str, decimal_mark: str, spec: FitSpec) -> pd.DataFrame:
    for name, values in spec.where.items():
        wanted = set(map(label_of, values))
        labels = each_distinct(cells[_required(cells, name, source)], label_of)
        cells = cells[(labels != "" if "*" in wanted else labels.isin(wanted)).to_numpy()]
    if cells.empty:
        raise ValueError(f"{source} has no trials" + " with the values of where" * bool(spec.where))
    rows = pd.DataFrame({"source": source, "row": cells.index.to_flat_index()})
    cells = cells.reset_index(drop=True)
    columns = _columns(cells, source, spec.columns)
    for role, name in columns.items():
        rows[role] = each_distinct(cells[name], label_of)
    if "subject" in columns:
        rows["given_name"] = cells[columns["subject"]]
    number = partial(_number, decimal_mark=decimal_mark)
    return rows.assign(number=each_distinct(cells[columns["reward"]], number, float))


def _columns(cells: pd.DataFrame, source: str, named: dict[str, str]) -> dict[str, str]:
    """The column for each role that has one."""
    columns = {role: _required(cells, name, source) for role, name in named.items()}
    if len(set(columns.values())) < len(columns):
        raise ValueError("columns names one column twice")
    others = cells.iloc[:0].drop(columns=list(columns.values()))
    for role in (role for role in ROLES if role not in named):
        if found := find_column(others, role, *OTHER_NAMES.get(role, ())):
            columns[role] = found
        elif role in ("action", "reward"):
            cure = f'Name the right one in columns, as {role} = "..."'
            raise ValueError(f"{_lacking(cells, role, source)}. {cure}")
    return columns


def _required(cells: pd.DataFrame, name: str, source: str) -> str:
    if found := find_column(cells, name):
        return found
    raise ValueError(_lacking(cells, name, source))


def _lacking(cells: pd.DataFrame, name: str, source: str) -> str:
    names = list(map(str, cells))
    shown = ", ".join(names[:COLUMNS_SHOWN]) + ", ..." * (len(names) > COLUMNS_SHOWN)
    return f"{source} has no column {name}{did_you_mean(name, names)}. It has {shown}"


def _number(cell: Any, decimal_mark: str) -> float:
    """NaN if it is none. A reward may also be true or false."""
    text = _text(cell).lower().replace("−", "-")
    text = {"true": "1", "false": "0"}.get(text, text)
    try:
        return float(text.translate(str.maketrans(",.", ".,")) if decimal_mark == "," else text)
    except ValueError:
        return math.nan
