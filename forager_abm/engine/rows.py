"""The layout of a row of the history: every run's columns, the brains' and the world's."""

from collections import ChainMap
from functools import lru_cache
from typing import Any
from weakref import WeakSet

import numpy as np

from forager_abm.core.contract import brain_columns, declared, is_built_in
from forager_abm.usercode.copying import copy_of
from forager_abm.usercode.guard import Guard

EVERY_ROW = {"cycle": int, "steps": int, "reward": float, "greedy_is_optimal": bool}


@lru_cache(maxsize=256)
def row_layout(world: type, brains: tuple[Any, ...]) -> np.dtype:
    columns = {name: kind for brain in brains for name, kind in brain_columns(brain).items()}
    own = declared(world, "columns")
    if taken := sorted((own.keys() | columns.keys()) & {"episode", "forager", *EVERY_ROW}):
        raise ValueError(f"the history has a column {taken[0]} already: give yours another name")
    for cls in (world, *(brain for brain in brains if brain_columns(brain))):
        _check_report(cls)
    return np.dtype(list((EVERY_ROW | columns | own).items()), align=True)


def _check_report(cls: Any) -> None:
    """A column that nothing fills in would read 0."""
    code = getattr(getattr(cls, "report", None), "__code__", None)
    if (columns := declared(cls, "columns")) and (not code or code.co_argcount != 3):
        cure = f'report(self, forager, row), as row["{next(iter(columns))}"] = ...'
        raise ValueError(f"{cls.__name__} has columns: fill them in {cure}")


def check_inherited_columns(thing: Any, layout: np.dtype) -> None:
    """Refuse a subclass's `report` that leaves out what its base's would have filled in."""
    cls = type(thing)
    authors = [base for base in cls.__mro__ if "report" in vars(base)]
    if len(authors) < 2 or is_built_in(authors[0]) or not declared(authors[1], "columns"):
        return
    if cls not in _sound_reports:
        own, bases = (_filled_by(author, thing, layout) for author in authors[:2])
        if own is not None and bases and (unfilled := bases - own):
            cure = 'call super().report(forager, row), or fill them in as row["name"] = ...'
            raise ValueError(f"{cls.__name__}'s report leaves {min(unfilled)} empty: {cure}")
        _sound_reports.add(cls)


_sound_reports: WeakSet[type] = WeakSet()


def _filled_by(author: Any, thing: Any, layout: np.dtype) -> set[str] | None:
    """The columns that this class's `report` writes, when it is tried on a copy."""
    row = ChainMap({}, dict.fromkeys(layout.names or (), 0))
    try:
        with Guard(type(thing), (), 0):
            author.report(copy_of(thing), 0, row)
    except Exception:  # it may need an episode first, such as to divide by its steps
        return None
    return set(row.maps[0])
