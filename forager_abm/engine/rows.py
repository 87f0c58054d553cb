"""The layout of a row of the history: every run's columns, the brains' and the world's."""

from functools import lru_cache
from typing import Any

import numpy as np

from forager_abm.core.offers import brain_columns, declared, uses_argument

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
    if not (columns := declared(cls, "columns")):
        return
    code = getattr(getattr(cls, "report", None), "__code__", None)
    if not code or code.co_argcount != 3 or not uses_argument(cls.report, code.co_varnames[2]):
        cure = f'report(self, forager, row), as row["{next(iter(columns))}"] = ...'
        raise ValueError(f"{cls.__name__} has columns: fill them in {cure}")
    author = next(base for base in cls.__mro__ if "report" in vars(base))
    inherited = (
        declared(author.__mro__[1], "columns") if hasattr(author.__mro__[1], "report") else {}
    )
    if "report" not in code.co_names and (unfilled := inherited.keys() - set(code.co_consts)):
        cure = "call super().report(forager, row)"
        raise ValueError(f"{cls.__name__}'s report leaves {min(unfilled)} empty: {cure}")
