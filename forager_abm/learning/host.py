"""Plays the world's part for one brain: numbers its agents and states, and makes room for more."""

from dataclasses import replace
from heapq import heappop, heappush
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation, Transition
from forager_abm.core.draws import below, stream
from forager_abm.core.offers import is_built_in
from forager_abm.engine.making import instance_of
from forager_abm.jit import compiled
from forager_abm.jit.calling import Caller
from forager_abm.learning.growing import grown
from forager_abm.learning.observing import States, features_of
from forager_abm.learning.roster import NO_ACTION, Life
from forager_abm.usercode.errors import UserCodeError
from forager_abm.usercode.guard import Guard

FIRST_STATES, FIRST_FORAGERS = 16, 2
NO_FEATURES = np.zeros(0)


@compiled
class Turn:
    """All of a decision in one call, since each call into machine code has its price."""

    def __init__(self, brain: Any) -> None:
        self.brain = brain

    def decide(
        self,
        forager: int,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        features: np.ndarray,
        testing: bool,
    ) -> Any:
        """Learn what came of this forager's last action, and choose its next."""
        if action != NO_ACTION:
            self.learn(forager, state, action, reward, next_state, features, False)
        return self.brain.act(Observation(forager, next_state, features, testing))

    def learn(
        self,
        forager: int,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        features: np.ndarray,
        terminated: bool,
    ) -> None:
        if hasattr(self.brain, "learn"):
            self.brain.learn(
                Transition(forager, state, action, reward, next_state, features, terminated)
            )

    def forget(self, forager: int) -> None:
        self.brain.forget(forager)

    def end_episode(self) -> None:
        self.brain.end_episode()


class Host:
    def __init__(self, cls: type, setup: BrainSetup, guard: Guard) -> None:
        self.cls, self.setup, self.guard = cls, setup, guard
        self.is_ours = is_built_in(cls)
        self.states, self.has_masks = States(), False
        self.free = list(range(setup.foragers))  # the numbers that no agent has now
        self.caller: Caller | None = None
        with guard:
            self.brain = self.make(setup)

    def make(self, setup: BrainSetup) -> Any:
        return instance_of(self.cls, setup)

    def call(self, name: str, *arguments: Any) -> Any:
        if self.caller is None:
            self.caller = Caller(Turn(self.brain), self.guard.compiles)
        if self.is_ours:
            return self.caller(name, *arguments)
        with self.guard:
            return self.caller(name, *arguments)

    def in_python(self) -> Any:
        """The brain, up to date, and free to be changed."""
        if self.caller:
            self.caller.sync()
            self.caller = None
        return self.brain

    def admit(self, life: Life) -> None:
        if not self.free:
            foragers = self.setup.foragers
            self.grow(foragers=2 * foragers)
            self.free = list(range(foragers, 2 * foragers))
        life.host, life.forager = self, heappop(self.free)

    def see(self, observation: Any, mask: np.ndarray | None, add: bool) -> tuple[int, np.ndarray]:
        """The state and the features, of which a brain gets one."""
        setup = self.setup
        if setup.features:
            state, features = 0, features_of(observation, setup.features)
        else:
            state, features = self.states.row(observation, add), NO_FEATURES
            if len(self.states.rows) == setup.states:  # one row is always kept blank
                self.grow(states=2 * setup.states)
        if mask is not None and not self.has_masks:
            self.in_python().allowed = np.ones((setup.states or 1, setup.actions), np.bool_)
            self.has_masks = True
        if self.has_masks:
            self.brain.allowed[state] = True if mask is None else mask
        return state, features

    def decide(
        self, life: Life, state: int, features: np.ndarray, mask: np.ndarray | None, learning: bool
    ) -> int:
        last = life.forager, life.state, life.action, life.reward
        action = self.call("decide", *last, state, features, not learning)
        if not self.is_ours:
            action = self._checked(action)
        life.state, life.action, life.reward = state, action if learning else NO_ACTION, 0.0
        if mask is None or mask[action]:
            return action  # type: ignore[no-any-return]
        # To a brain that pays no heed to `allowed`, a closed action is a gamble on the open ones.
        choices = np.flatnonzero(mask)
        return int(choices[below(len(choices), self.setup.rng)])

    def learn(self, life: Life, state: int, features: np.ndarray, terminated: bool) -> None:
        last = life.forager, life.state, life.action, life.reward
        self.call("learn", *last, state, features, terminated)

    def terminate(self, life: Life) -> None:
        self.learn(life, len(self.states.rows), np.zeros(self.setup.features), True)

    def forget(self, life: Life) -> None:
        life.action, life.reward = NO_ACTION, 0.0
        if hasattr(self.brain, "forget"):
            self.call("forget", life.forager)

    def release(self, life: Life) -> None:
        self.forget(life)
        heappush(self.free, life.forager)
        life.host = None

    def end_episode(self, learning: bool) -> None:
        if not learning and hasattr(self.brain, "end_test"):
            with self.guard:
                self.in_python().end_test()
        elif hasattr(self.brain, "end_episode"):
            self.call("end_episode")

    def grow(self, **sizes: int) -> None:
        brain, setup = self.in_python(), self.setup
        with self.guard:  # the twins draw from a stream of their own
            old, new = (
                self.make(replace(setup, rng=stream(0, setup.states), **changes))  # type: ignore[arg-type]
                for changes in ({}, sizes)
            )
        grown(brain, old, new, self.cls.__name__, set())
        vars(setup).update(sizes)
        if self.has_masks and len(brain.allowed) < setup.states:
            brain.allowed = np.vstack([brain.allowed, np.ones_like(brain.allowed)])

    def _checked(self, action: Any) -> int:
        if not isinstance(action, int | np.integer | np.bool_) or not (
            0 <= action < self.setup.actions
        ):
            raise UserCodeError(
                f"brain {self.cls.__name__} chose the action {action!r}, "
                f"but the actions are 0 to {self.setup.actions - 1}"
            )
        return int(action)
