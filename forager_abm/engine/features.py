"""Where an observation's features come from."""

import sys
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from forager_abm.core.contract import Observation, Transition, is_built_in
from forager_abm.jit import compiled
from forager_abm.jit.calling import Caller
from forager_abm.jit.portable import lent


@compiled
class WorldFeatures:
    def of(self, world: Any, forager: int) -> np.ndarray:
        return lent(world.features(forager))


@compiled
class OneHot:
    """For a world that has only states. Each vector is a window on one array, and costs nothing."""

    def __init__(self, states: int) -> None:
        self.states, self.strip = states, np.zeros(2 * states)
        self.strip[states] = 1.0
        self.strip.flags.writeable = False

    def of(self, world: Any, forager: int) -> np.ndarray:
        first = self.states - world.state(forager)
        return self.strip[first : first + self.states]


@compiled
class NoFeatures:
    """For brains that would not look."""

    def __init__(self) -> None:
        self.nothing = np.zeros(0)

    def of(self, world: Any, forager: int) -> np.ndarray:
        return self.nothing


def senses_of(world: Any, wanted: bool = True) -> Any:
    if not wanted:
        return NoFeatures()
    return WorldFeatures() if hasattr(world, "features") else OneHot(world.states)


class FeatureWatch:
    """Stands in for the team until a brain first reads its features, which may be costly to make.

    That first time, they are made as it reads them. From then on they are made at every step.
    """

    def __init__(self, env: Any, team: Any) -> None:
        self.env, self.team = env, team
        self.end_episode, self.report = team.end_episode, team.report

    @property
    def is_waiting(self) -> bool:
        return isinstance(self.env.senses, NoFeatures)

    def act(self, observation: Observation) -> Any:
        return self._offer(self.team.act, _LazyObservation, observation)

    def learn(self, transition: Transition) -> None:
        self._offer(self.team.learn, _LazyTransition, transition)

    def stop_waiting(self) -> None:
        self.env.senses = senses_of(self.env.world)

    def _offer(self, method: Callable[[Any], Any], lazy: Any, given: Any) -> Any:
        if type(self.env.senses) is not NoFeatures:
            return method(given)
        given = tuple.__new__(lazy, given)
        given.watch, references = self, sys.getrefcount(given)
        result = method(given)
        if sys.getrefcount(given) > references:  # it was kept, and may be read after the next move
            given.filled()
        return result


class _Lazy:
    """Every way of getting at a named tuple's features makes them."""

    plain: Any
    field: str
    forager: int
    watch: FeatureWatch

    @cached_property
    def made(self) -> np.ndarray:
        self.watch.stop_waiting()
        return self.watch.env.features(self.forager)  # type: ignore[no-any-return]

    def filled(self) -> Any:
        parts = self.plain._make(tuple.__iter__(self))  # type: ignore[arg-type]
        return parts._replace(**{self.field: self.made})

    def __iter__(self) -> Any:
        return iter(self.filled())

    def __getitem__(self, index: Any) -> Any:
        return self.filled()[index]

    def _replace(self, **changes: Any) -> Any:
        return self.filled()._replace(**changes)

    def __repr__(self) -> str:
        return repr(self.filled())

    def __reduce__(self) -> Any:
        return self.plain, tuple(self.filled())


class _LazyObservation(_Lazy, Observation):  # type: ignore[misc]
    plain, field = Observation, "features"
    features = property(lambda self: self.made)  # type: ignore[assignment]


class _LazyTransition(_Lazy, Transition):  # type: ignore[misc]
    plain, field = Transition, "next_features"
    next_features = property(lambda self: self.made)  # type: ignore[assignment]


_any_reads: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()


def any_reads_features(brains: list[Any], env: Any, call: Caller) -> bool:
    """The answer is kept for the layout of the call, which covers all the brains' code."""
    if not call.packed:
        return True
    if (layout := call.packed.layout) not in _any_reads:
        theirs = {type(one): one for one in brains if not is_built_in(type(one))}.values()
        _any_reads[layout] = any(_reads_features(one, env.action(0)) for one in theirs)
    return _any_reads[layout]


def _reads_features(brain: Any, action: Any) -> bool:
    """For a `@compiled` brain, the compiler knows: could it do with None in their place?"""
    nothing: Any = None
    calls = {
        "act": Observation(0, 0, nothing, False),
        "learn": Transition(0, 0, action, 0.0, 0, nothing, False),
    }
    from forager_abm.jit.probing import would_compile

    return not would_compile(brain, {name: (one,) for name, one in calls.items()})
