"""What all the code in a process shares. A hand-in that changes it must not affect the next."""

import sys
import warnings
from operator import is_not
from pathlib import Path
from typing import Any

import numpy as np

from forager_abm.jit import is_compiled
from forager_abm.names import BRAINS, WORLDS, load

LIBRARIES = ("builtins", "math", "random", "numpy", "numpy.random")


class SharedState:
    """The process's settings, and the functions of the usual libraries and of our own classes."""

    def __init__(self) -> None:
        for entry in (*BRAINS.values(), *WORLDS.values()):  # before a hand-in can import one
            load(entry)
        self.settings = _settings()
        modules = [
            vars(module)
            for name, module in list(sys.modules.items())
            if name in LIBRARIES or name.startswith(("forager_abm.worlds", "forager_abm.brains"))
        ]
        classes = {one for names in modules for one in names.values() if _is_our_class(one)}
        self.namespaces = [(names, dict(names)) for names in (*modules, *map(vars, classes))]

    def has_changed(self) -> bool:
        return _settings() != self.settings or any(
            any(map(is_not, map(now.get, before), before.values(), strict=True))
            for now, before in self.namespaces
        )


def _settings() -> list[Any]:
    """A library may make errors of its own warnings when it is imported, which harms nobody."""
    errors = [
        one for one in warnings.filters if (one[0], one[2].__module__) == ("error", "builtins")
    ]
    return [np.geterr(), errors, Path.cwd(), sys.getrecursionlimit()]


def _is_our_class(thing: Any) -> bool:
    return isinstance(thing, type) and is_compiled(thing)
