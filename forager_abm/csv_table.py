"""Reads a CSV as people save it."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import pandas as pd

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
LINES_TO_SNIFF, SAMPLE_LINES = 50, 1000
NO_NUMBER = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", "null", "NULL")


class Table:
    """A CSV, whatever its encoding, separator and decimal mark, below any title.

    Its header is found by the `keys`: names that such a table is likely to have.
    What a cell means depends on its column. `NA` is a gap in an output, but a parameter's level.
    """

    def __init__(self, file: Path, keys: Collection[str]) -> None:
        self.file, self.encoding = file, _encoding(file.read_bytes())
        with file.open(encoding=self.encoding, errors="replace") as text:
            lines = [line.replace("\0", "") for line in islice(text, SAMPLE_LINES)]
        dialect = clevercsv.Sniffer().sniff("".join(lines[:LINES_TO_SNIFF]), delimiters=",;\t|")
        if not dialect or not dialect.delimiter:
            raise ValueError(f"{file} is not a CSV with a header")
        self.separator = dialect.delimiter
        cells = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        self.sample = [[cell.strip() for cell in row] for row in cells]
        self.header = self._find_header(set(map(plain_name, keys)))

    @cached_property
    def as_written(self) -> pd.DataFrame:
        return self._read(na_values=[""])

    def as_text(self) -> pd.DataFrame:
        """Each cell as text, and each row under the number that a spreadsheet gives it."""
        rows = self._read(na_values=[""], dtype=object, skip_blank_lines=False)
        return rows.set_axis(rows.index + self.header + 2)

    def with_numbers(self, levels: list[str]) -> pd.DataFrame:
        """The rows, in which all but the columns of these levels hold numbers if they can."""
        rows = self.as_written
        measured = [at for at, name in enumerate(rows) if name not in levels]
        decimal = self.decimal_mark(measured)
        if decimal == "." and rows.iloc[:, measured].select_dtypes("str").empty:
            return rows
        gaps = {at: NO_NUMBER if at in measured else [""] for at in range(rows.shape[1])}
        numbers = self._read(na_values=gaps, decimal=decimal).reindex(rows.index)
        merged = [name for name in levels if numbers[name].nunique() < rows[name].nunique()]
        return numbers.assign(**{name: rows[name] for name in merged})  # 1,1 is not 1,10

    def _find_header(self, keys: set[str]) -> int:
        """Among the lines that are about as full as any, the first with a key, or the first."""
        filled = [sum(map(bool, row)) for row in self.sample]
        enough = 0.7 * max(filled)
        full = [line for line, count in enumerate(filled) if count >= enough]
        return next((at for at in full if keys & set(map(plain_name, self.sample[at]))), full[0])

    def decimal_mark(self, measured: list[int]) -> str:
        """By the measured columns. A level such as 0,0 counts last, and never between commas."""
        body = self.sample[self.header + 1 :]
        marks = _marks_in(row[at] for row in body for at in measured if at < len(row))
        if not marks and self.separator != ",":
            marks = _marks_in(cell for row in body for cell in row)
        return "," if marks == {","} else "."

    def _read(self, **options: Any) -> pd.DataFrame:
        try:
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                rows = pd.read_csv(
                    self.file,
                    sep=self.separator,
                    skiprows=self.header,
                    encoding=self.encoding,
                    encoding_errors="replace",
                    keep_default_na=False,
                    skipinitialspace=True,
                    index_col=False,
                    low_memory=False,
                    **options,
                )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            problem = str(error).strip().rpartition("error: ")[2]
            raise ValueError(
                f"{self.file} has rows that do not fit its header: {problem}"
            ) from None
        return rows.rename(columns=str.strip).dropna(how="all")


def _encoding(data: bytes) -> str:
    """By the whole file, since its first accent can come anywhere."""
    found = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)
    return found["encoding"] or "utf-8"


def _marks_in(cells: Iterable[str]) -> set[str]:
    """Their decimal marks, leaving aside numbers like 1,234, which could mean either."""
    decimals = (re.fullmatch(r"-?(?![1-9]\d{0,2}.\d{3}$)\d+([.,])\d+", cell) for cell in cells)
    return {found[1] for found in decimals if found}


def plain_name(column: object) -> str:
    """The same for `run_id`, `Run Id` and `RunId`."""
    return re.sub(r"[\s_.-]", "", str(column).lower())


def find_column(rows: pd.DataFrame, *names: str) -> str | None:
    """The first of these columns that there is, in any letter case and spacing."""
    spellings = {plain_name(column): column for column in reversed(rows.columns)}
    found = (name if name in rows else spellings.get(plain_name(name)) for name in names)
    return next(filter(None, found), None)
