"""A learner's brains, one for all its agents or one each: how they are made, changed and copied."""

from collections.abc import Hashable
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Settings, is_built_in, table_of
from forager_abm.core.draws import stream
from forager_abm.core.state import reseed_generators
from forager_abm.learning.adapter import FIRST_FORAGERS, FIRST_STATES, BrainAdapter
from forager_abm.learning.observing import Nesting, features_of, nesting_of
from forager_abm.learning.params import (
    FOR_A_BOX,
    brain_class,
    is_trained_in_batches,
    state_count,
    takes_a_float,
)
from forager_abm.learning.probing import declared_input, watched_input
from forager_abm.learning.roster import AgentRecord
from forager_abm.learning.schedules import SCHEDULED, Parameters, changed
from forager_abm.learning.spaces import Bounded, actions_of
from forager_abm.usercode.guard import Guard
from forager_abm.usercode.loading import label_of
from forager_abm.usercode.seeding import GlobalGenerators

if TYPE_CHECKING:
    import pandas as pd


class BrainPool:
    """A brain's key is its agent's, or None if it is shared."""

    def __init__(
        self, brain: Any, actions: Any, states: Any, seed: int, parameters: dict[str, Any]
    ) -> None:
        self.cls, self.name = brain_class(brain), label_of(brain)
        self.actions = actions_of(actions, is_trained_in_batches(self.cls))
        self.states = state_count(states)
        self._check_states(declared_input(self.cls))
        if isinstance(self.actions, Bounded):
            parameters = FOR_A_BOX[self.cls.trained_as] | parameters
        self.parameters = self.changed(None, parameters)
        self.own_parameters: dict[Hashable, Parameters] = {}  # of the agents that differ
        self.seed, self.rng = seed, stream(seed, 1)  # as for the first brain in one of our worlds
        self.heirs = 0  # each has the next of the seed's streams
        self.guard = self.new_guard()
        self.adapters: dict[Hashable, BrainAdapter] = {}
        self.features: int | None = None  # 0 for a table. The first observation tells
        self.nesting: Nesting | None = None
        self.greedy = False

    def adapter_for(self, key: Hashable, observation: Any) -> BrainAdapter:
        if key not in self.adapters:
            if self.features is None:
                self._take_measure_of(observation)
            states = 0 if self.features else self.states or FIRST_STATES
            parameters = self.parameters_of(key)
            is_own_table = key is not None and states and is_built_in(self.cls)
            foragers = 1 if is_own_table else FIRST_FORAGERS  # thousands of them must be small
            self.adapters[key] = self.new_adapter(states, foragers, parameters, self.rng)
        return self.adapters[key]

    def new_adapter(
        self, states: int, foragers: int, parameters: Parameters, rng: np.random.Generator
    ) -> BrainAdapter:
        sizes = states, self.actions.count, self.features or 0, foragers
        setup = BrainSetup(*sizes, rng, Settings(parameters.params))
        if is_trained_in_batches(self.cls):
            from forager_abm.learning.ppo_adapter import PPOAdapter  # which imports torch

            adapter: BrainAdapter = PPOAdapter(self.cls, setup, self.guard, self.actions)
        else:
            adapter = BrainAdapter(self.cls, setup, self.guard, bool(self.states))
        adapter.schedules, adapter.nesting = parameters.schedules, self.nesting
        adapter.set_greedy(self.greedy)
        return adapter

    def new_guard(self) -> Guard:
        return Guard(None, [self.cls], self.seed)

    def drop(self, key: Hashable) -> None:
        """Throw an agent's own brain away, unless its namesake in another model is using it."""
        adapter = self.adapters.get(key)
        if not adapter or len(adapter.free) == adapter.setup.foragers:
            self.adapters.pop(key, None)
            self.own_parameters.pop(key, None)

    def parameters_of(self, key: Hashable) -> Parameters:
        return self.own_parameters.get(key, self.parameters)

    def parameters_now(self, key: Hashable) -> Any:
        params, adapter = self.parameters_of(key).params, self.adapters.get(key)
        now = adapter.values_now() if adapter else {}
        return params.model_copy(update=now)

    def value_now(self, name: str) -> float:
        """A moving parameter, in the oldest brain that has no other value of its own. Or NaN."""
        usual, schedules = self.parameters
        for key, adapter in self.adapters.items() if name in SCHEDULED else ():
            own = self.parameters_of(key)
            is_usual = getattr(own.params, name, None) == getattr(usual, name, None)
            if is_usual and own.schedules.get(name) is schedules.get(name):
                return float(adapter.values_now().get(name, nan))
        return nan

    def q_table(self, adapter: BrainAdapter | None, ended: list[AgentRecord]) -> pd.DataFrame:
        """`ended` are its removed agents, of whom the brain is told once their step is over."""
        import pandas as pd

        states: list[Hashable] = []
        values = np.zeros((0, self.actions.count))
        if self.features or is_trained_in_batches(self.cls):
            raise ValueError(f"brain {self.name} has no Q-table")
        if adapter:
            brain = adapter.after_endings(ended, self.new_guard()) if ended else adapter.in_python()
            if (q := table_of(brain, adapter.setup.states, self.actions.count)) is None:
                raise ValueError(f"brain {self.name} has no Q-table")
            rows = adapter.states.rows
            states = list(range(self.states)) if self.states else sorted(rows, key=rows.__getitem__)
            values = q[: len(states)].copy()
        index = pd.Index(states, name="state", tupleize_cols=False)
        return pd.DataFrame(values, index, pd.Index(self.actions.labels()))  # type: ignore[union-attr]

    def set_greedy(self, greedy: bool) -> None:
        self.greedy = greedy
        for adapter in self.adapters.values():
            adapter.set_greedy(greedy)

    def changed(self, earlier: Parameters | None, changes: dict[str, Any]) -> Parameters:
        if "brain" in changes:
            raise ValueError("a learner's brain cannot change: make a new Learner")
        brain = self.name if is_built_in(self.cls) else self.cls
        parameters = changed(brain, self.cls, earlier, changes)
        table: Any = getattr(parameters.params, "initial_q", 0)
        wanted = self.states, self.actions.count
        is_table = isinstance(table, np.ndarray) and takes_a_float(self.cls, "initial_q")
        if is_table and table.shape != wanted:
            raise ValueError(
                f"initial_q has the shape {table.shape}, but needs (states, actions), "
                + (f"which is {wanted}" if self.states else "and so the Learner needs states=n")
            )
        return parameters

    def change_all(self, changes: dict[str, Any]) -> None:
        usual = self.changed(self.parameters, changes)
        own = {key: self.changed(one, changes) for key, one in self.own_parameters.items()}
        self._retune({one: own.get(key, usual) for key, one in self.adapters.items()}, changes)
        self.parameters, self.own_parameters = usual, own

    def change_one(self, key: Hashable, changes: dict[str, Any]) -> None:
        parameters = self._changed_for_one(key, changes)
        if key in self.adapters:
            self._retune({self.adapters[key]: parameters}, changes)
        self.own_parameters[key] = parameters

    def heir_of(self, parent: Hashable, changes: dict[str, Any]) -> tuple[Any, Parameters]:
        """A changed copy of this brain, or None if it has not been made yet, and its parameters."""
        parameters, heir = self._changed_for_one(parent, changes), None
        if adapter := self.adapters.get(parent):
            sizes, number = (adapter.setup.states, adapter.setup.foragers), 2 + self.heirs
            heir = self.new_adapter(*sizes, self.parameters_of(parent), stream(self.seed, number))
            heir.copy_from(adapter)
            if changes:
                self._retune({heir: parameters}, changes)
            self.heirs += 1
        return heir, parameters

    def put(self, key: Hashable, adapter: BrainAdapter | None, parameters: Parameters) -> None:
        """Give an agent this brain, in place of any that it has."""
        self.drop(key)
        if adapter:
            self.adapters[key] = adapter
        if parameters is not self.parameters:
            self.own_parameters[key] = parameters

    def reseed(self, seed: int) -> None:
        self.seed, self.heirs = seed, 0
        self.rng.bit_generator.state = stream(seed, 1).bit_generator.state
        self.guard.generators = GlobalGenerators(seed)  # as a user's class sees them
        seen = {id(self.rng)}
        for adapter in self.adapters.values():
            reseed_generators(adapter.setup.rng, self.rng, seen)
            if not adapter.is_built_in:
                reseed_generators(adapter.in_python(), self.rng, seen)

    def _changed_for_one(self, key: Hashable, changes: dict[str, Any]) -> Parameters:
        earlier = self.parameters_of(key)
        parameters = self.changed(earlier, changes) if changes else earlier
        for name in sorted(changes.keys() & parameters.schedules):
            raise ValueError(f"one agent's {name} is a number: a schedule is for all of them")
        return parameters

    def _retune(self, wanted: dict[BrainAdapter, Parameters], changes: dict[str, Any]) -> None:
        """If one brain refuses, none is changed."""
        edits = [
            edit
            for adapter, parameters in wanted.items()
            for edit in adapter.edits_for(parameters, set(changes), self.new_guard)
        ]
        with self.guard:
            for edit in edits:
                edit()

    def _take_measure_of(self, observation: Any) -> None:
        kind = declared_input(self.cls)
        if kind is None:
            sizes = self.states or FIRST_STATES, self.actions.count, FIRST_FORAGERS
            with self.new_guard():
                kind = watched_input(self.cls, observation, sizes, Settings(self.parameters.params))
        self._check_states(kind)
        if kind == "features":
            nesting = nesting_of(observation)
            self.features, self.nesting = len(features_of(observation, nesting)), nesting
        else:
            self.features = 0

    def _check_states(self, kind: str | None) -> None:
        if self.states and kind == "features":
            raise ValueError(f"states would have no effect: {self.name} takes vectors")
