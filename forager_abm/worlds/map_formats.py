"""Reads a map in any of the usual forms, and gives rows of our own letters.

Besides our own text, this reads spreadsheets, FrozenLake, MovingAI and grids of 0 and 1.
"""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any

type Lines = dict[int, str]  # by line number

MOVING_AI_HEADER = re.compile(r"\s*type\s+\w+\s+height\s+(\d+)\s+width\s+(\d+)\s+map\b", re.I)
MOVING_AI = str.maketrans("GS@OTW", "..####")  # ground, swamp; out of bounds, trees, water
FROZEN_LAKE = str.maketrans("FG", ".F")  # frozen, goal
OCCUPANCY = str.maketrans("01G", ".#F")


def read_rows(text: str, letters: str, name: str, max_side: int) -> list[str]:
    """The map's rows, all of one length, in these letters. An error names the line at fault."""
    text = re.sub(r"[\"\ufeff]", "", text).replace("\xa0", " ").upper()
    text = re.sub(r"\ASEP=.", "", text)  # a hint for Excel
    text = re.sub(r"\b([01])\.0+(E\+0+)?\b", r"\1", text)  # as NumPy saves them
    if header := MOVING_AI_HEADER.match(text):
        text = re.sub(r"\S", " ", header[0]) + text[header.end() :].translate(MOVING_AI)
    else:
        text = text.translate(_dialect(text, letters))
    if not re.search(r"[^\s,;]", text):
        raise ValueError(f"{name} is empty")
    blanks_are_floor = "." not in text
    lines = _without_margins(dict(enumerate(text.splitlines(), 1)), blanks_are_floor)
    if max(len(lines), *map(len, lines.values())) > 20 * max_side:  # refuse it before parsing
        raise ValueError(f"{name} is far past the limit of {max_side} by {max_side} cells")
    rows = _sheet(lines, blanks_are_floor, name) or _drawing(lines, blanks_are_floor, name)
    width, height = len(rows[min(rows)]), len(rows)
    size = f"{name} is {width} by {height} cells"
    if max(width, height) > max_side:
        raise ValueError(f"{size}, past the limit of {max_side} by {max_side}")
    _check(rows, letters, name)
    if header and (height, width) != (int(header[1]), int(header[2])):
        raise ValueError(f"{size}, but its header says {header[2]} by {header[1]}")
    return list(rows.values())


def text_of(rows: Iterable[Any]) -> str:
    """The text of a list of rows, each a string or a list of cells."""

    def cell_text(cell: Any) -> str:
        if isinstance(cell, bytes):  # as in FrozenLake's `desc`
            return cell.decode(errors="replace")
        return f"{float(cell):g}" if isinstance(cell, Real) else str(cell)

    def row_text(row: Any) -> str:
        whole = isinstance(row, str | bytes) or not isinstance(row, Iterable)
        return cell_text(row).rstrip("\r\n") if whole else ",".join(map(cell_text, row))

    return "".join(f"{row_text(row)}\n" for row in rows)


def _dialect(text: str, letters: str) -> dict[int, int]:
    """How to turn the letters of another convention into ours."""
    used = set(re.sub(r"[\s,;]", "", text))
    if used <= set(letters):
        return {}
    if used <= set("SFHG"):
        return FROZEN_LAKE
    if used <= set("01SG") or used <= set("01SF"):
        return OCCUPANCY
    return {} if "F" in used or "G" in letters else str.maketrans("G", "F")


def _without_margins(lines: Lines, blanks_are_floor: bool) -> Lines:
    """Drop the lines before and after the map, which hold no letter and are no row of floor."""
    filled = [number for number, line in lines.items() if re.search(r"[^\s,;]", line)]
    if blanks_are_floor:
        floor = " " * len(lines[filled[0]])
        filled = sorted({*filled, *(number for number, line in lines.items() if line == floor)})
    return {number: lines[number] for number in range(filled[0], filled[-1] + 1)}


def _sheet(lines: Lines, blanks_are_floor: bool, name: str) -> Lines | None:
    """The rows of a spreadsheet with a letter in each cell, if this is one."""
    separator = "[,;]" if any(re.search("[,;]", line) for line in lines.values()) else "\t"
    table = {
        number: [cell.strip() for cell in re.split(separator, line)]
        for number, line in lines.items()
        if line.strip() or re.search(separator, line)
    }
    cells = [pair for row in table.values() for pair in enumerate(row) if pair[1]]
    if max(map(len, table.values())) == 1 or any(len(cell) > 1 for _, cell in cells):
        return None
    used = slice(min(cells)[0], max(cells)[0] + 1)
    for number, row in table.items():
        if "" in row[used] and not blanks_are_floor:
            raise ValueError(f"{name}, line {number} has a blank cell: fill it in, or delete it")
    return {number: "".join(cell or "." for cell in row[used]) for number, row in table.items()}


def _drawing(lines: Lines, blanks_are_floor: bool, name: str) -> Lines:
    """The rows of plain text, whose spaces are either floor or mere gaps between the letters."""
    lines = {number: re.sub("[,;]", "", line) for number, line in lines.items()}
    filled = {number: line.rstrip() for number, line in lines.items() if line.strip()}
    squeezed = {number: "".join(line.split()) for number, line in filled.items()}
    if not blanks_are_floor:
        drawn = [line.strip() for line in filled.values()]
        if _same(map(len, drawn)) and re.search(r"\S\S +\S|\S +\S\S", "\n".join(drawn)):
            raise ValueError(f"{name} has both . and spaces in its rows: write . for all floor")
        return squeezed

    indent = min(len(line) - len(line.lstrip()) for line in filled.values())
    rows = {number: line[indent:].rstrip() for number, line in lines.items()}
    drawn = [rows[number] for number in filled]
    packed, spaced_out = ([gap.join(row) for row in squeezed.values()] for gap in ("", " "))
    is_spaced_out = drawn == spaced_out and _same(map(len, drawn))
    has_row_of_spaces = any(line.isspace() for line in lines.values())
    if (drawn == packed or is_spaced_out) and not has_row_of_spaces:
        return squeezed
    if empty := [number for number, line in lines.items() if not line]:
        raise ValueError(f"{name}, line {empty[0]} is empty: delete it, or write . for floor")
    width = max(map(len, rows.values()))  # editors drop the spaces at the end of a line
    if _same(map(len, lines.values())) and not all(row.endswith("#") for row in drawn):
        width = max(width, len(lines[min(lines)]) - indent)  # but here they were kept
    return {number: row.ljust(width).replace(" ", ".") for number, row in rows.items()}


def _same(values: Iterable[int]) -> bool:
    return len(set(values)) == 1


def _check(rows: Lines, letters: str, name: str) -> None:
    first = min(rows)
    for number, row in rows.items():
        if unknown := re.search(f"[^{re.escape(letters)}]", row):
            raise ValueError(
                f"{name}, line {number}, column {unknown.start() + 1}: unknown letter "
                f"{unknown[0]!r} (a map holds {' '.join(letters)})"
            )
        if len(row) != len(rows[first]):
            raise ValueError(
                f"{name}, line {number} has {len(row)} cells, "
                f"but line {first} has {len(rows[first])}"
            )
