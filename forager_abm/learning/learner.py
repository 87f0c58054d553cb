"""An agent asks a brain inside its own `step()`, and the model stays an ordinary Mesa model."""

import warnings
from collections.abc import Hashable, Iterable
from math import fabs, inf, isnan, nan
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from forager_abm.core.contract import BrainSetup, Settings, is_built_in, table_of
from forager_abm.core.draws import stream
from forager_abm.core.state import reseed_generators
from forager_abm.files import PathLike
from forager_abm.learning import saving
from forager_abm.learning.adapter import FIRST_FORAGERS, FIRST_STATES, BrainAdapter
from forager_abm.learning.history import LearnerHistory
from forager_abm.learning.observing import features_of, mask_of
from forager_abm.learning.params import (
    action_count,
    brain_class,
    given_values,
    is_trained_in_batches,
    learner_params,
    state_count,
)
from forager_abm.learning.probing import declared_input, watched_input
from forager_abm.learning.roster import NO_ACTION, AgentRecord, Roster, is_removed, key_of
from forager_abm.usercode.guard import Guard
from forager_abm.usercode.loading import label_of, tidy_name
from forager_abm.usercode.seeding import GlobalGenerators, Seed, choose_seed

if TYPE_CHECKING:
    import pandas as pd

DECISIONS_BEFORE_WARNING = 50_000
MAX_REWARD = 1e100  # so that no sum of rewards, or of their squares, can overflow
FIXED = (
    "brain_class",
    "brain_name",
    "actions",
    "action_names",
    "shared",
    "states",
    "params",
    "seed",
)


class Learner:
    """A brain for the agents of any model, who may be born, die and act in any order.

    Parameters
    ----------
    brain
        A brain's name, such as "q-learning" or "ppo", or a class of your own.
    actions
        How many there are, or a list of their names. `act` gives a number from 0.
    shared
        One brain for all the agents. With False each has its own.
    states
        The rows of a table that never grows. An observation is then the number of its row.
    rng
        The seed.
    **parameters
        The brain's own, such as `alpha`. docs/learner.md lists them.
    """

    def __init__(
        self,
        brain: str | type = "q-learning",
        actions: Any = None,
        *,
        shared: bool = True,
        states: int | None = None,
        rng: Seed | np.random.Generator = None,
        **parameters: Any,
    ) -> None:
        if shared not in (True, False):
            raise ValueError(f"shared is True or False, not {shared!r}")
        brain = tidy_name(brain)
        self.brain_class, self.brain_name = brain_class(brain), label_of(brain)
        self.actions, self.shared = action_count(actions), bool(shared)
        self.action_names = list(actions) if isinstance(actions, list | tuple) else None
        self.params = learner_params(brain, self.brain_class, parameters)
        self.states = state_count(states)
        self._check_states(declared_input(self.brain_class))
        self.seed = _seed_from(rng)
        self._rng = stream(self.seed, 1)  # as for the first brain in one of our worlds
        self._guard = self._new_guard()
        self._adapters: dict[Hashable, BrainAdapter] = {}
        self._roster, self._history = Roster(self._end_record), LearnerHistory()
        self._features: int | None = None  # 0 for a table. The first observation tells
        self._learning = True

    def act(self, agent: Any, observation: Any, allowed: Iterable[int] | None = None) -> int:
        """Learn from what this agent's last action earned and led to, and choose its next.

        The observation is any hashable value for a table, and a vector for a network.
        `allowed` lists the actions that are open now, or is a mask of them.
        """
        mask = None if allowed is None else mask_of(allowed, self.actions)
        record = self._roster.about_to_act(agent)
        adapter = record.adapter or self._adapter_for(record, observation)
        state, features = adapter.see(observation, mask, self._learning)
        if record.adapter is None:
            adapter.admit(record)
        if self._history.decisions == self._history.stretch:
            self._close_stretch()
        self._history.decisions += 1
        return adapter.decide(record, state, features, mask, self._learning)  # type: ignore[no-any-return]

    def reward(self, agent: Any, amount: float) -> None:
        """Add to what this agent's last action earned."""
        try:
            size = fabs(amount)
        except TypeError, OverflowError:
            size = nan
        if not size <= MAX_REWARD:
            if size < inf:
                raise ValueError(
                    f"the reward {amount:g} is past the limit of {MAX_REWARD:g}, and the values "
                    "learnt from it could overflow: scale the rewards down"
                )
            raise ValueError(f"a reward is a finite number, not {amount!r:.80}")
        record = self._roster.find(agent)
        if record and record.adapter:
            record.reward += float(amount)
            record.rewarded = True
            self._history.reward += float(amount)
        elif not self._roster.was_left_behind(agent):
            raise ValueError(
                f"a reward before any action: {_name_of(agent)} has not acted, or not since it was "
                "done or cut off. Call act first, or ask `if agent in learner`"
            )

    def done(self, agent: Any) -> None:
        """A true ending: nothing follows this agent's last action. It may begin again."""
        if record := self._roster.find(agent):
            self._leave(record, terminated=True)

    def cut_off(self, agent: Any, observation: Any, allowed: Iterable[int] | None = None) -> None:
        """End this agent's episode early, and learn from where its last action led."""
        mask = None if allowed is None else mask_of(allowed, self.actions)
        if record := self._roster.find(agent):
            if record.action != NO_ACTION:
                record.adapter.learn(record, *record.adapter.see(observation, mask, True), False)
                record.action = NO_ACTION
            self._leave(record, terminated=False)

    def end_episode(self) -> None:
        """End every agent's episode, and move the schedules on.

        A last action that has been rewarded is a true ending, and any other teaches nothing.
        If it is only the time that is up, call `cut_off` for each agent first.
        """
        self._roster.end_removed()
        for record in self._roster.everyone():
            self._leave(record, terminated=record.rewarded)
        self._history.close_episode(self._epsilon(), self._learning)
        for adapter in self._adapters.values():
            adapter.end_episode(self._learning)

    def set_parameters(self, **changes: Any) -> None:
        """Change parameters for every agent, as in `epsilon=0`. What was learnt is kept.

        `learner.epsilon = 0` does the same. If one change is refused, none is made.
        """
        if "brain" in changes:
            raise ValueError("a learner's brain cannot change: make a new Learner")
        brain = self.brain_name if is_built_in(self.brain_class) else self.brain_class
        params = learner_params(brain, self.brain_class, changes, given_values(self.params))
        edits = [
            edit
            for adapter in self._adapters.values()
            for edit in adapter.edits_for(params, set(changes), self._new_guard)
        ]
        with self._guard:
            for edit in edits:
                edit()
        vars(self)["params"] = params

    def __setattr__(self, name: str, value: Any) -> None:
        """Whatever is set either takes effect or is refused."""
        if name in FIXED and name in vars(self):
            cure = {"seed": "call reseed(rng)", "params": "call set_parameters"}.get(name)
            raise AttributeError(
                f"a learner's {name} cannot be set: {cure or 'make a new Learner'}"
            )
        is_own = name.startswith("_") or name in (*FIXED, "learning")
        if is_own or (type(self) is not Learner and not self._has_parameter(name)):
            super().__setattr__(name, value)
        else:
            self.set_parameters(**{name: value})

    def __getattr__(self, name: str) -> Any:
        """A parameter. `epsilon` is given as it is now, after any decay."""
        if not self._has_parameter(name):
            raise AttributeError(
                f"a Learner has no attribute or parameter {name}", name=name, obj=self
            )
        if name == "epsilon" and not isnan(now := self._epsilon()):
            return now
        return getattr(self.params, name)

    def reseed(self, rng: Seed | np.random.Generator = None) -> None:
        """Draw from this seed from now on, and keep all that has been learnt."""
        vars(self)["seed"] = _seed_from(rng)
        self._rng.bit_generator.state = stream(self.seed, 1).bit_generator.state
        self._guard.generators = GlobalGenerators(self.seed)  # as a user's class sees them
        seen = {id(self._rng)}
        for adapter in self._adapters.values():
            if not adapter.is_built_in:
                reseed_generators(adapter.in_python(), self._rng, seen)

    @property
    def learning(self) -> bool:
        """Set it to False to act as in a test, and learn nothing."""
        return self._learning

    @learning.setter
    def learning(self, learning: bool) -> None:
        if learning not in (True, False):
            raise ValueError(f"learning is True or False, not {learning!r}")
        if learning != self._learning:
            self._roster.end_removed()
            for record in self._roster.everyone():
                if record.adapter:
                    record.adapter.forget(record)
            self._learning = bool(learning)

    @property
    def history(self) -> pd.DataFrame:
        """A row for each episode or, until one has ended, for each stretch of decisions."""
        endings = sum(bool(record.adapter) for record in self._roster.removed())
        return self._history.frame(self._epsilon(), self._learning, endings)

    def brain_of(self, agent: Any = None) -> Any:
        """The brain as it is now. Name the agent if each has its own."""
        return self._adapter_of(agent).in_python()

    def q_table(self, agent: Any = None) -> pd.DataFrame:
        """A row for each state seen, and a column for each action. Looking changes nothing."""
        import pandas as pd

        states: dict[Hashable, int] = {}
        values = np.zeros((0, self.actions))
        if self._adapters:
            adapter = self._adapter_of(agent)
            brain = adapter.in_python()
            ended = [record for record in self._roster.removed() if record.adapter is adapter]
            if ended and not self._features:  # the brain itself is told once their step is over
                brain = adapter.after_endings(ended, self._new_guard())
            q = table_of(brain, adapter.setup.states, self.actions)
            if q is None or self._features:
                raise ValueError(f"brain {self.brain_name} has no Q-table")
            states = dict(sorted(adapter.states.rows.items(), key=lambda item: item[1]))
            if self.states:
                states = {row: row for row in range(self.states)}
            values = q[: len(states)].copy()
        index = pd.Index(list(states), name="state", tupleize_cols=False)
        return pd.DataFrame(values, index, pd.Index(self.action_names or range(self.actions)))

    def save(self, folder: PathLike, force: bool = False) -> None:
        """Write all that it needs to carry on exactly. `force` replaces what is there."""
        saving.save(self, folder, force)

    @classmethod
    def load(cls, folder: PathLike, brain: str | type | None = None) -> Self:
        """A saved learner. Loading runs no code, so a class of your own is given as `brain`."""
        return saving.load(cls, folder, brain)  # type: ignore[no-any-return]

    def __reduce__(self) -> Any:
        return saving.restored, (type(self), saving.checkpoint_of(self), self.brain_class)

    def __contains__(self, agent: Any) -> bool:
        """Whether this agent has an action that can be rewarded."""
        record = self._roster.find(agent)
        return bool(record and record.adapter)

    def __repr__(self) -> str:
        return f"Learner({self.brain_name!r}, actions={self.actions}, rng={self.seed})"

    def _adapter_for(self, record: AgentRecord, observation: Any) -> BrainAdapter:
        key = None if self.shared else record.key
        if key not in self._adapters:
            if self._features is None:
                self._features = (
                    len(features_of(observation)) if self._takes_vectors(observation) else 0
                )
            states = 0 if self._features else self.states or FIRST_STATES
            self._adapters[key] = self._new_adapter(states, FIRST_FORAGERS)
        return self._adapters[key]

    def _takes_vectors(self, observation: Any) -> bool:
        kind = declared_input(self.brain_class)
        if kind is None:
            sizes = self.states or FIRST_STATES, self.actions, FIRST_FORAGERS
            with self._new_guard():
                kind = watched_input(self.brain_class, observation, sizes, Settings(self.params))
        self._check_states(kind)
        return kind == "features"

    def _check_states(self, kind: str | None) -> None:
        if self.states and kind == "features":
            raise ValueError(f"states would have no effect: {self.brain_name} takes vectors")

    def _new_guard(self) -> Guard:
        return Guard(None, [self.brain_class], self.seed)

    def _has_parameter(self, name: str) -> bool:
        return "params" in vars(self) and name in type(self.params).model_fields

    def _new_adapter(self, states: int, foragers: int) -> BrainAdapter:
        sizes = states, self.actions, self._features or 0, foragers
        setup = BrainSetup(*sizes, self._rng, Settings(self.params))
        if is_trained_in_batches(self.brain_class):
            from forager_abm.learning.ppo_adapter import PPOAdapter  # which imports torch

            return PPOAdapter(self.brain_class, setup, self._guard)
        return BrainAdapter(self.brain_class, setup, self._guard, bool(self.states))

    def _adapter_of(self, agent: Any) -> BrainAdapter:
        if agent is None and not self.shared:
            raise ValueError("each agent has a brain of its own, so say whose")
        adapter = self._adapters.get(None if self.shared else key_of(agent))
        if adapter and (self.shared or not is_removed(agent)):
            return adapter
        who = (
            "no agent has acted" if self.shared else f"{_name_of(agent)} is gone, or has not acted"
        )
        raise ValueError(f"there is no brain to show: {who}")

    def _leave(self, record: AgentRecord, terminated: bool) -> None:
        self._history.endings += terminated and bool(record.adapter)
        self._close(record, terminated)
        if record.population is self._roster.populations[0]:  # a plain key is never removed
            self._roster.drop(record)

    def _end_record(self, record: AgentRecord, removed: bool) -> None:
        """The agent was removed, or else its model is let go, which is as `end_episode`."""
        self._history.endings += removed and bool(record.adapter)
        self._close(record, terminated=removed or record.rewarded)
        adapter = self._adapters.get(record.key) if removed else None
        if adapter and len(adapter.free) == adapter.setup.foragers:
            del self._adapters[record.key]

    def _close(self, record: AgentRecord, terminated: bool) -> None:
        if record.adapter is None:
            return
        if record.action != NO_ACTION and terminated:
            record.adapter.terminate(record)
        record.adapter.release(record)

    def _close_stretch(self) -> None:
        history = self._history
        history.close_stretch(self._epsilon(), self._learning)
        if len(history.rows) * history.stretch == DECISIONS_BEFORE_WARNING:
            given = self.params.given()
            if given.get("epsilon_decay", 1) < 1 or given.get("schedule") == "two-phase":
                warnings.warn(
                    f"the schedule has not moved in {DECISIONS_BEFORE_WARNING:,} decisions, since "
                    "it does so only at end_episode(): call that now and then",
                    stacklevel=3,
                )

    def _epsilon(self) -> float:
        """That of the oldest brain, if it has one."""
        adapter = next(iter(self._adapters.values()), None)
        if adapter and adapter.caller:
            adapter.caller.sync()
        return float(getattr(adapter.brain, "epsilon", nan)) if adapter else nan


def _seed_from(rng: Any) -> int:
    return choose_seed(rng.integers(2**31) if hasattr(rng, "integers") else rng)


def _name_of(agent: Any) -> str:
    if hasattr(agent, "unique_id"):
        return f"{type(agent).__name__} {agent.unique_id}"
    return f"agent {agent!r:.60}"
