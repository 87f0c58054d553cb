"""A user's own brain: a plain Python class, loaded, checked and run uncompiled."""

import sys
import traceback
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any

from forager_abm.files import read_text
from forager_abm.core.protocols import ACTIONS, Observation, Row, Setup, Transition

MAX_SOURCE_BYTES = 10_000_000


class BrainError(ValueError):
    """A user's brain broke a rule, or raised an exception, which is this one's cause."""


def load_brain(name: str) -> type:
    """The class that `path/to/file.py:ClassName` names. This runs the file."""
    return brain_from_source(name, read_text(name.rpartition(":")[0], MAX_SOURCE_BYTES))


@lru_cache(maxsize=32)
def brain_from_source(name: str, source: str) -> type:
    """The same, from the file's text, for a worker that cannot see the file."""
    path, _, class_name = name.rpartition(":")
    module = ModuleType(f"user_brain_{sha256(source.encode()).hexdigest()[:12]}")
    module.__file__ = str(Path(path).resolve())
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    _blaming(name, lambda: exec(compile(source, path, "exec"), vars(module)))
    if not isinstance(found := getattr(module, class_name, None), type) or not hasattr(
        found, "act"
    ):
        raise BrainError(f"brain {name}: the file has no class {class_name} with an act method")
    return found


def _blaming(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a user's code, and say whose it was and where if it fails."""
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        theirs = [at for at in traceback.extract_tb(error.__traceback__) if at.filename != __file__]
        where = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
        raise BrainError(f"brain {name} raised {type(error).__name__}: {error}{where}") from error


class UserBrain:
    """Stands between the cycle and instances of a user's class, which needs only `act`.

    Compiled code checks no bounds and reuses its arrays, so actions are checked on the way out,
    and features are copied on the way in.
    """

    def __init__(self, kind: type, setup: Setup, foragers: list[int]) -> None:
        self.name = kind.__name__
        arguments = () if kind.__init__ is object.__init__ else (setup,)  # type: ignore[misc]
        count = 1 if setup.params.shared_brain else len(foragers)
        self.instances = [_blaming(self.name, kind, *arguments) for _ in range(count)]
        self.of = {forager: self.instances[n % count] for n, forager in enumerate(foragers)}

    def act(self, observation: Observation) -> int:
        forager, state, features, testing = observation
        theirs = Observation(forager, int(state), features.copy(), testing)
        action = _blaming(self.name, self.of[forager].act, theirs)
        if not isinstance(action, Integral) or not 0 <= int(action) < ACTIONS:
            raise BrainError(
                f"brain {self.name} chose the action {action!r}, but an action is 0, 1, 2 or 3"
            )
        return int(action)

    def learn(self, move: Transition) -> None:
        if learn := getattr(self.of[move.forager], "learn", None):
            theirs = Transition(
                move.forager,
                int(move.state),
                int(move.action),
                float(move.reward),
                int(move.next_state),
                move.next_features.copy(),
                bool(move.terminal),
            )
            _blaming(self.name, learn, theirs)

    def end_episode(self) -> None:
        for instance in self.instances:
            if hasattr(instance, "end_episode"):
                _blaming(self.name, instance.end_episode)

    def report(self, forager: int, row: Row) -> None:
        """A user's brain adds no columns."""
