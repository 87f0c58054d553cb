"""Does for one brain what a world would: numbers its agents and states, and calls it."""

import copy
import weakref
from collections.abc import Callable
from dataclasses import replace
from heapq import heappop, heappush
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation, Settings, Transition, is_built_in
from forager_abm.core.draws import below, stream
from forager_abm.engine.changing import follow_change
from forager_abm.engine.making import instance_of
from forager_abm.jit import compiled
from forager_abm.jit.calling import Caller, has_added_up
from forager_abm.learning.growing import grown, unsafe_part
from forager_abm.learning.observing import StateRows, features_of, own_row
from forager_abm.learning.roster import NO_ACTION, AgentRecord
from forager_abm.params.declaring import Params
from forager_abm.usercode.errors import UserCodeError
from forager_abm.usercode.guard import Guard

FIRST_STATES, FIRST_FORAGERS = 16, 2
NO_FEATURES = np.zeros(0)
CALL_COST = 0.5  # in plain steps: what a decision takes in Python, beyond what it takes compiled


@compiled
class BrainCalls:
    """Makes a whole decision in one call, since each call into machine code takes time."""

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


class BrainAdapter:
    """One brain. Unless its number of states is fixed, it is given more as they are met."""

    def __init__(self, cls: type, setup: BrainSetup, guard: Guard, is_fixed: bool = False) -> None:
        self.cls, self.setup, self.guard, self.is_fixed = cls, setup, guard, is_fixed
        self.is_built_in = is_built_in(cls)
        # Ours give the same bits at both speeds. Costly ones are compiled from the first call.
        self.starts_in_python = self.is_built_in and not hasattr(cls, "step_cost")
        self.states, self.has_masks = StateRows(), False
        self.free = list(range(setup.foragers))  # the numbers that no agent has now
        self.caller: Caller | None = None
        with guard:
            self.brain = self.make(setup)

    def make(self, setup: BrainSetup) -> Any:
        return instance_of(self.cls, setup)

    def call(self, name: str, *arguments: Any) -> Any:
        if self.starts_in_python and has_added_up(self.cls, CALL_COST):
            self.starts_in_python = False
            self.in_python()
        if self.caller is None:
            with self.guard:
                compiles = self.guard.compiles and not self.starts_in_python
                self.caller = Caller(BrainCalls(self.brain), compiles)
                return self.caller(name, *arguments)
        if self.is_built_in or self.caller.packed:  # which has its own data, and draws no other
            try:
                return self.caller(name, *arguments)
            except Exception as error:
                self.guard.blame(error)
                raise
        with self.guard.for_one_step():
            return self.caller(name, *arguments)

    def in_python(self) -> Any:
        """The brain, up to date, and free to be changed."""
        if self.caller:
            self.caller.sync()
            self.caller = None
        return self.brain

    def admit(self, record: AgentRecord) -> None:
        if not self.free:
            foragers = self.setup.foragers
            self.double("foragers")
            self.free = list(range(foragers, 2 * foragers))
        record.adapter, record.forager = self, heappop(self.free)

    def see(self, observation: Any, mask: np.ndarray | None, add: bool) -> tuple[int, np.ndarray]:
        """The state and the features, of which a brain gets one."""
        setup = self.setup
        if setup.features:
            state, features = 0, features_of(observation, setup.features)
        elif self.is_fixed:
            state, features = own_row(observation, setup.states), NO_FEATURES
        else:
            state, features = self.states.row(observation, add), NO_FEATURES
            if len(self.states.rows) >= setup.states:  # one row is always kept blank
                self.double("states")
        if mask is not None and not self.has_masks:
            self.in_python().allowed = np.ones((setup.states or 1, setup.actions), np.bool_)
            self.has_masks = True
        if self.has_masks:
            self.brain.allowed[state] = True if mask is None else mask
        return state, features

    def decide(
        self,
        record: AgentRecord,
        state: int,
        features: np.ndarray,
        mask: np.ndarray | None,
        learning: bool,
    ) -> int:
        last = record.forager, record.state, record.action, record.reward
        action = self.call("decide", *last, state, features, not learning)
        if not self.is_built_in:
            action = self._checked(action)
        record.state, record.action, record.reward = state, action if learning else NO_ACTION, 0.0
        record.rewarded = False
        if mask is None or mask[action]:
            return action  # type: ignore[no-any-return]
        # The brain ignored `allowed`, so the agent takes an open action at random.
        choices = np.flatnonzero(mask)
        return int(choices[below(len(choices), self.setup.rng)])

    def learn(
        self, record: AgentRecord, state: int, features: np.ndarray, terminated: bool
    ) -> None:
        last = record.forager, record.state, record.action, record.reward
        self.call("learn", *last, state, features, terminated)

    def terminate(self, record: AgentRecord) -> None:
        next_state = record.state if self.is_fixed else len(self.states.rows)  # the blank row
        self.learn(record, next_state, np.zeros(self.setup.features), True)

    def forget(self, record: AgentRecord) -> None:
        record.action, record.reward, record.rewarded = NO_ACTION, 0.0, False
        if hasattr(self.brain, "forget"):
            self.call("forget", record.forager)

    def release(self, record: AgentRecord) -> None:
        self.forget(record)
        heappush(self.free, record.forager)
        record.adapter = None

    def end_episode(self, learning: bool) -> None:
        if not learning and hasattr(self.brain, "end_test"):
            with self.guard:
                self.in_python().end_test()
        elif hasattr(self.brain, "end_episode"):
            self.call("end_episode")

    def after_endings(self, records: list[AgentRecord], guard: Guard) -> Any:
        """A copy of the brain that has learnt from these agents' endings, to be looked at."""
        trial, settings = copy.copy(self), self.setup.params
        try:
            trial.brain = copy.deepcopy(self.in_python(), {id(settings): settings})
        except TypeError:  # it holds an open file, say, so it is shown as it is
            return self.brain
        trial.caller, trial.guard = None, guard
        for record in map(copy.copy, records):
            if record.action != NO_ACTION:
                trial.terminate(record)
            trial.forget(record)
        return trial.in_python()

    def edits_for(
        self, params: Params, names: set[str], new_guard: Callable[[], Guard]
    ) -> list[Callable[[], None]]:
        """What must be done to the brain for these parameters to take effect. It may refuse."""
        if fixed := sorted(names - self.changeable(params)):
            raise ValueError(f"{', '.join(fixed)} cannot change once an agent has acted")
        return [
            *self._brain_edits(params, names, new_guard),
            lambda: self.setup.params.follow(params),
        ]

    def changeable(self, params: Params) -> set[str]:
        return {name for name, control in params.controls().items() if control.live}

    def _brain_edits(self, params: Any, names: set[str], new_guard: Callable[[], Guard]) -> Any:
        old, _ = self._spare(self.setup.params.checked, new_guard)
        new, keeps_settings = self._spare(params, new_guard)
        edits = list(follow_change(self.in_python(), old, new, params, names, names, []))
        changed = [name for name in names if self._differs(params, name)]
        if changed and not edits and not keeps_settings:
            raise ValueError(
                f"{', '.join(sorted(changed))} would have no effect: {self.cls.__name__} takes it "
                "neither as a keyword nor from setup.params"
            )
        return edits

    def _differs(self, params: Params, name: str) -> bool:
        return not np.array_equal(getattr(params, name), getattr(self.setup.params, name))

    def _spare(self, params: Params, new_guard: Callable[[], Guard]) -> tuple[Any, bool]:
        """A new brain, made with the same draws each time, and whether it keeps `setup.params`."""
        setup = replace(self.setup, rng=stream(0, 0), params=Settings(params))
        with new_guard():
            brain, settings = self.make(setup), weakref.ref(setup.params)
        del setup
        return brain, settings() is not None

    def double(self, size: str) -> None:
        """Make room for twice as many "states" or "foragers"."""
        brain, setup = self.in_python(), self.setup
        before, after = getattr(setup, size), 2 * getattr(setup, size)
        with self.guard:  # these two draw from a stream of their own
            old, new = (
                self.make(replace(setup, rng=stream(0, setup.states), **{size: count}))
                for count in (before, after)
            )
        if part := unsafe_part(old, new, (before, after), self.cls.__name__, set()):
            cure = "Give the Learner states=n" if size == "states" else "Use shared=False"
            raise ValueError(
                f"{part} cannot grow to hold more {size} without mixing up what it has. "
                f"{cure}, or make it a NumPy array with an axis of setup.{size}"
            )
        grown(brain, old, new, set())
        setattr(setup, size, after)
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
