"""What a world or a brain offers. Code asks this, and never which class it has."""

import dis
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

# What a brain may list in its `needs`, and how a message puts it.
NEEDS = {
    "state": "a state(forager) method",
    "features": "features",
    "discrete": "a list of actions to choose from",
    "outcomes": "an outcomes(state, action) method",
}


def is_built_in(cls: type) -> bool:
    return (cls.__module__ or "").startswith("forager_abm.")


def declared(cls: type, name: str) -> dict[str, Any]:
    """A dictionary in a class's body, together with those of its bases."""
    merged: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if isinstance(own := vars(base).get(name), dict):
            merged |= own
    return merged


def has_transitions(world: Any) -> bool:
    return hasattr(world, "outcomes") or hasattr(world, "transition_table")


def is_continuous(world: Any) -> bool:
    return bool(getattr(world, "continuous", False))


def missing_from(world: type, brain: type) -> str | None:
    """Something that the brain needs, and the world lacks."""
    has = {
        "state": hasattr(world, "state"),
        "discrete": not is_continuous(world),
        "outcomes": has_transitions(world),
    }
    return next((NEEDS[need] for need in needs_of(brain) if not has.get(need, True)), None)


def is_shared(brain: type) -> bool:
    """Whether one instance serves every forager, as it may if it learns nothing."""
    return getattr(brain, "shared", None) is True


def needs_of(brain: type) -> tuple[str, ...]:
    return getattr(brain, "needs", ())


def may_read(brain: type, part: str) -> bool:
    """Whether a brain might look at an observation's "state" or "features"."""
    return part in needs_of(brain) or (not is_built_in(brain) and _code_may_read(brain, part))


@lru_cache(maxsize=256)
def _code_may_read(brain: type, part: str) -> bool:
    """It cannot if all that its methods do with their argument is to look at other attributes."""
    if any(map(is_built_in, brain.__mro__)):  # which hand their argument on
        return True
    for name in ("act", "learn"):
        method = getattr(brain, name, None)
        if method is None:
            continue
        code = getattr(method, "__code__", None)
        if not code or code.co_argcount != 2 or code.co_varnames[1] in code.co_cellvars:
            return True
        for one, following in pairwise(dis.get_instructions(code)):
            names = one.argval if isinstance(one.argval, tuple) else (one.argval,)
            if "FAST" in one.opname and code.co_varnames[1] in names:
                is_look = following.opname == "LOAD_ATTR" and names[-1] == code.co_varnames[1]
                if not is_look or part in following.argval or following.argval.startswith("_"):
                    return True
    return False


def uses_argument(function: Any, name: str) -> bool:
    code = function.__code__
    loads = (one.argval for one in dis.get_instructions(code) if "LOAD_FAST" in one.opname)
    return name in code.co_cellvars or any(
        name in (one if isinstance(one, tuple) else (one,)) for one in loads
    )


def table_of(brain: Any, states: int, actions: int) -> np.ndarray | None:
    """A brain's `q`, if that has a row for each state and a column for each action."""
    q = getattr(brain, "q", None)
    return q if isinstance(q, np.ndarray) and q.shape == (states, actions) else None


def brain_columns(brain: type) -> dict[str, type]:
    return declared(brain, "columns") if hasattr(brain, "report") else {}
