"""Does for one brain what a world would: numbers its agents and states, and calls it."""

import copy
import weakref
from collections.abc import Callable
from dataclasses import replace
from heapq import heappop, heappush
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Settings, is_built_in
from forager_abm.core.draws import below, stream
from forager_abm.core.state import StateStore, reseed_generators
from forager_abm.engine.changing import follow_change, is_affected
from forager_abm.engine.making import WatchedSettings, instance_of, stop_watching
from forager_abm.jit.calling import Caller, has_added_up
from forager_abm.learning.calls import BrainCalls
from forager_abm.learning.growing import grown, unsafe_part
from forager_abm.learning.observing import Nesting, StateRows, features_of, own_row
from forager_abm.learning.roster import NO_ACTION, AgentRecord
from forager_abm.learning.schedules import Parameters, Schedules, value_at, values_at
from forager_abm.params.declaring import Params
from forager_abm.usercode.errors import UserCodeError
from forager_abm.usercode.guard import Guard

FIRST_STATES, FIRST_FORAGERS = 16, 2
NO_FEATURES = np.zeros(0)
CALL_COST = 0.5  # in plain steps: what a decision takes in Python, beyond what it takes compiled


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
        self.nesting: Nesting | None = None
        self.schedules: Schedules = {}
        self.decisions = 0  # while learning
        self.read_at_first, self.keeps_settings = set[str](), False
        with guard:
            self.brain = self.make(setup) if self.is_built_in else self._make_watched()

    def make(self, setup: BrainSetup) -> Any:
        return instance_of(self.cls, setup)

    def _make_watched(self) -> Any:
        """Note which parameters a user's `__init__` reads, and whether it keeps `setup.params`."""
        read = set[str]()
        setup = replace(self.setup, params=WatchedSettings(self.setup.params.checked, read))
        brain, held = self.make(setup), (weakref.ref(setup), weakref.ref(setup.params))
        del setup
        self.read_at_first, kept_setup, kept_settings = set(read), held[0](), held[1]()
        if kept_settings:
            stop_watching(kept_settings)
            self.setup = kept_setup or replace(self.setup, params=kept_settings)
            self.keeps_settings = True
        return brain

    def set_greedy(self, greedy: bool) -> None:
        # By whether the learner is learning: whether to act as in a test, and whether to learn.
        self.modes = (True, False), (greedy, True)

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
            state, features = 0, features_of(observation, self.nesting, setup.features)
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
    ) -> Any:
        testing, learning = self.modes[learning]
        if learning:
            if self.schedules:
                self.call("follow", *values_at(self.schedules, self.decisions))
            self.decisions += 1
        action = self.call(
            "decide",
            record.forager,
            record.state,
            record.action,
            record.reward,
            state,
            features,
            testing,
        )
        if not self.is_built_in:
            action = self._checked(action)
        record.state, record.action, record.reward = state, action if learning else NO_ACTION, 0.0
        record.rewarded = False
        if mask is None or mask[action]:
            return action
        # The brain ignored `allowed`, so the agent takes an open action at random.
        choices = np.flatnonzero(mask)
        return int(choices[below(len(choices), self.setup.rng)])

    def learn(
        self, record: AgentRecord, state: int, features: np.ndarray, terminated: bool
    ) -> None:
        if self.schedules:
            self.call("follow", *values_at(self.schedules, self.decisions))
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

    def chosen(self, foragers: Any, numbers: np.ndarray) -> np.ndarray:
        """What these foragers have just chosen, for whom `act` gave these numbers."""
        return numbers.copy()

    def has_full_batch(self) -> bool:
        return False

    def improve(self) -> None:
        """Learn from a full batch."""

    def values_now(self) -> dict[str, Any]:
        """The parameters that move: by a schedule of decisions, or by the brain's own."""
        if self.caller:
            self.caller.sync()
        moving = ("alpha", "epsilon") if self.is_built_in else ("epsilon",)
        now = {name: getattr(self.brain, name) for name in moving if hasattr(self.brain, name)}
        return now | {
            name: value_at(self.schedules, name, self.decisions) for name in self.schedules
        }

    def put(self, store: StateStore) -> dict[str, Any]:
        """All that it has learnt, apart from which row each state has."""
        return {
            "free": self.free,
            "has_masks": self.has_masks,
            "decisions": self.decisions,
            "brain": store.put(self.in_python(), self.cls.__name__),
            "trainer": store.put(getattr(self, "trainer", None), "the trainer"),
        }

    def take(self, store: StateStore, saved: dict[str, Any]) -> None:
        """Undo `put`, into a new adapter of the same size."""
        self.free, self.has_masks = list(saved["free"]), saved["has_masks"]
        self.decisions = saved.get("decisions", 0)
        with self.guard:  # a defaultdict's factory may be called
            store.take(saved["brain"], self.in_python(), self.cls.__name__)
        store.take(saved["trainer"], getattr(self, "trainer", None))

    def copy_from(self, parent: BrainAdapter) -> None:
        """Become a copy of it that draws from its own stream, and that no agent is using."""
        store, rng = StateStore(), self.setup.rng
        own_stream = rng.bit_generator.state
        try:
            self.take(store, parent.put(store))
            if not self.is_built_in:
                store.check_copy(parent.brain, self.brain, self.cls.__name__)
        except ValueError as error:
            raise ValueError(f"a brain is inherited as if by saving it: {error}") from None
        rng.bit_generator.state, self.states = own_stream, parent.states.copy()
        if not self.is_built_in:
            reseed_generators(self.brain, rng, {id(rng)})
        if hasattr(self.brain, "forget"):
            for forager in sorted(set(range(self.setup.foragers)) - set(self.free)):
                self.call("forget", forager)
        self.free = list(range(self.setup.foragers))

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
        self, parameters: Parameters, names: set[str], new_guard: Callable[[], Guard]
    ) -> list[Callable[[], None]]:
        """What must be done to the brain for these parameters to take effect. It may refuse."""
        params = parameters.params
        if fixed := sorted(names - self.changeable(params)):
            raise ValueError(f"{', '.join(fixed)} cannot change once an agent has acted")

        told = names & (self.schedules.keys() | parameters.schedules.keys())  # by their setters

        def follow() -> None:
            self.setup.params.follow(params)
            self.schedules = parameters.schedules
            for name in told:
                getattr(self.in_python(), f"set_{name}")(getattr(params, name))

        return [*self._brain_edits(params, names - told, new_guard), follow]

    def changeable(self, params: Params) -> set[str]:
        return {name for name, control in params.controls().items() if control.live}

    def _brain_edits(self, params: Any, names: set[str], new_guard: Callable[[], Guard]) -> Any:
        brain, edits = self.in_python(), []
        if is_affected(brain, names, self.read_at_first, (self.setup, self.setup.params)):
            old, new = (self._spare(one, new_guard) for one in (self.setup.params.checked, params))
            edits = list(follow_change(brain, old, new, params, names, names, []))
        changed = [name for name in names if self._differs(params, name)]
        if changed and not edits and not self.keeps_settings:
            raise ValueError(
                f"{', '.join(sorted(changed))} would have no effect: {self.cls.__name__} takes it "
                "neither as a keyword nor from setup.params"
            )
        return edits

    def _differs(self, params: Params, name: str) -> bool:
        return not np.array_equal(getattr(params, name), getattr(self.setup.params, name))

    def _spare(self, params: Params, new_guard: Callable[[], Guard]) -> Any:
        """A new brain, made with the same draws each time."""
        with new_guard():
            return self.make(replace(self.setup, rng=stream(0, 0), params=Settings(params)))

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
