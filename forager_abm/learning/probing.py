"""Finds out whether a brain wants its observations as table rows or as vectors."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation, Transition, needs_of
from forager_abm.core.draws import stream
from forager_abm.engine.making import instance_of
from forager_abm.learning.observing import features_of, is_float, nesting_of

KIND_OF = {"state": "state", "next_state": "state"}
KIND_OF |= {"features": "features", "next_features": "features"}


class _Settled(BaseException):
    """Ends a trial early. A brain's own `except Exception` lets it through."""


def declared_input(brain: type) -> str | None:
    """Gives "state" or "features", if the brain's `needs` lists just one of them."""
    listed = {"state", "features"} & set(needs_of(brain))
    return listed.pop() if len(listed) == 1 else None


def watched_input(brain: type, observation: Any, sizes: tuple[int, int, int], params: Any) -> str:
    """What the observation looks like, unless a trial instance reads only the other kind.

    `sizes` are the states, actions and foragers for that instance, which is then thrown away.
    """
    likely, read = "features" if _looks_like_a_vector(observation) else "state", set()

    def note_reads(record: Any, name: str) -> Any:
        if name in KIND_OF:
            read.add(KIND_OF[name])
        if likely in read:
            raise _Settled
        return tuple.__getattribute__(record, name)

    seen, move = (
        type(kind.__name__, (kind,), {"__getattribute__": note_reads})
        for kind in (Observation, Transition)
    )
    features = np.zeros(1)
    with suppress(ValueError):
        features = features_of(observation, nesting_of(observation))
    states, actions, foragers = sizes
    # A fault in the brain is left for its first real call to report.
    with suppress(Exception, _Settled):
        setup = BrainSetup(states, actions, len(features), foragers, stream(0, 0), params)
        trial = instance_of(brain, setup)
        action = trial.act(seen(0, 0, features, False))
        if hasattr(trial, "learn"):
            trial.learn(move(0, 0, action, 0.0, 0, features, False))
        trial.act(seen(0, 0, features, True))  # one that explores may have looked at nothing yet
    return read.pop() if len(read) == 1 else likely


def _looks_like_a_vector(observation: Any) -> bool:
    if isinstance(observation, tuple):
        return all(isinstance(one, Real) for one in observation) and any(map(is_float, observation))
    return isinstance(observation, list | np.ndarray | Mapping)
