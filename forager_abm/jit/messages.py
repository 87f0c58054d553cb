"""From numba's hundred lines to three: where it is, what is wrong, and the cure."""

import linecache
import re
from typing import Any

from forager_abm.jit.decorators import CompileError

GENERAL_CURE = "Compiled code takes numbers, NumPy arrays, loops and plain functions"
# What numba says, and what that means.
TRANSLATIONS = {
    r"^'NoneType' object has no attribute 'args'": (
        "this array holds whole numbers. For fractions, make it with 0.0 in __init__"
    ),
    r"setitem\(readonly": "this array is read-only. Change a .copy(), or an attribute of your own",
    r"[gs]etitem\(array\([^)]*\), (float|\w*Tuple\([^)]*float)": (
        "an index is a float. Make it whole with int(...)"
    ),
    r"(?:Cannot|Can't) unify (.*?)(?: for|\n)": r"a name or result has two types: \1. Keep to one",
    r"Unknown attribute '(\w+)' of type (\w+)": rf"\2 has no \1 here. {GENERAL_CURE}",
    r"Untyped global name '(\w+)'": rf"\1 cannot be used here. {GENERAL_CURE}",
    r"variable '\$\d+call.*unknown operation": "numba fails on `name := call()`. Use two lines",
    r"NameError: (.*)": r"\1",
    r">>> (.*none.*)": r"None cannot be used in \1. Start from a number instead, such as -1",
    r">>> (.*)": rf"\1 cannot be compiled. {GENERAL_CURE}",
}


def advice(text: str) -> str:
    """Marks our own words, so that they can be found again in what numba wraps around them."""
    return f"«{text}»"


def refusal(place: Any, problem: str) -> CompileError:
    source = linecache.getline(place.filename, place.line).strip()
    lines = [f"{place.filename}, line {place.line}: {problem}.", f"    {source}" * bool(source)]
    return CompileError("\n".join(filter(None, [*lines, "Or remove @compiled, to run as Python."])))


def translated(error: Exception) -> str:
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    if ours := re.search("«(.*?)»", text):
        return ours[1]
    for pattern, meaning in TRANSLATIONS.items():
        if found := re.search(pattern, text):
            return found.expand(meaning)
    return f"this cannot be compiled. {GENERAL_CURE}"
