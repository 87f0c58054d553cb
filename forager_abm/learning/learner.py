"""An agent asks a brain inside its own `step()`, and the model stays an ordinary Mesa model."""

import warnings
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from forager_abm.files import PathLike
from forager_abm.learning import saving
from forager_abm.learning.adapter import BrainAdapter
from forager_abm.learning.arguments import amounts_for, check_reward, listed, one_each
from forager_abm.learning.crowd import Crowd
from forager_abm.learning.history import LearnerHistory
from forager_abm.learning.pool import BrainPool
from forager_abm.learning.roster import (
    NO_ACTION,
    AgentRecord,
    Roster,
    are_of_two_models,
    is_removed,
    key_of,
    name_of,
)
from forager_abm.usercode.loading import tidy_name
from forager_abm.usercode.seeding import Seed, choose_seed

if TYPE_CHECKING:
    import pandas as pd

DECISIONS_BEFORE_WARNING = 50_000
FIXED = ("brain_class", "brain_name", "actions", "action_names", "shared", "states")
CURES = dict.fromkeys(FIXED, "make a new Learner")
CURES |= {"seed": "call reseed(rng)", "params": "call set_parameters"}


class Learner:
    """A brain for the agents of any model, who may be born, die and act in any order.

    Parameters
    ----------
    brain
        A brain's name, such as "q-learning" or "ppo", or a class of your own.
    actions
        How many there are, a list of their names, or a Gymnasium space.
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
        self.shared = _boolean("shared", shared)
        self._pool = pool = BrainPool(
            tidy_name(brain), actions, states, _seed_from(rng), parameters
        )
        self.brain_class, self.brain_name, self.states = pool.cls, pool.name, pool.states
        self.actions, self.action_names = pool.actions.count, pool.actions.names
        self._roster, self._history = Roster(self._end_record), LearnerHistory()
        self._crowd = Crowd(pool, self._roster, self._history, self.shared)
        self._learning = True

    def act(self, agent: Any, observation: Any, allowed: Iterable[Any] | None = None) -> Any:
        """Learn from what this agent's last action earned and led to, and choose its next.

        The observation is any hashable value for a table, and numbers for a network.
        `allowed` lists the actions that are open now, or is a mask of them.
        """
        actions, history, learning = self._pool.actions, self._history, self._learning
        mask = None if allowed is None else actions.mask(allowed)
        if self._crowd.agents:
            self._crowd.disperse()
        record = self._roster.about_to_act(agent)
        adapter = record.adapter or self._adapter_for(record, observation)
        state, features = adapter.see(observation, mask, learning)
        if record.adapter is None:
            adapter.admit(record)
        if history.decisions == history.stretch:
            self._close_stretch()
        history.decisions += 1
        chosen = adapter.decide(record, state, features, mask, learning)
        return chosen if actions.is_plain else actions.for_agent(chosen)

    def reward(self, agent: Any, amount: float) -> None:
        """Add to what this agent's last action earned."""
        check_reward(amount)
        if self._crowd.agents:
            self._crowd.disperse()
        if (record := self._roster.find(agent)) and record.adapter:
            record.reward += (amount := float(amount))
            record.rewarded = True
            self._history.reward += amount
        else:
            self._roster.refuse_reward(agent)

    def act_all(self, agents: Iterable[Any], observations: Any, allowed: Any = None) -> np.ndarray:
        """An array of actions, as from `act` on each agent in turn, but sooner."""
        agents = listed(agents)
        observations = one_each("observations", observations, agents)
        if allowed is None and agents and type(self).act is Learner.act:
            chosen = self._crowd.act(agents, observations, self._learning, self._close_stretch)
            if chosen is not None:
                return self._pool.actions.for_agent(chosen)  # type: ignore[no-any-return]
        allowed = [None] * len(agents) if allowed is None else one_each("allowed", allowed, agents)
        actions = list(map(self.act, agents, observations, allowed, strict=True))
        return np.array(actions, None if actions else int)

    def reward_all(self, agents: Iterable[Any], amounts: Any) -> None:
        """As `reward` for each agent in turn. A single amount goes to every one of them."""
        agents = listed(agents)
        amounts = amounts_for(agents, amounts)
        if type(self).reward is not Learner.reward or not self._crowd.reward(agents, amounts):
            for amount in (amounts := amounts.tolist()):
                check_reward(amount)
            for agent, amount in zip(agents, amounts, strict=True):
                self.reward(agent, amount)

    def keep_open(self, agent: Any) -> None:
        """Let this agent be rewarded after it is removed, until `done` or `end_episode`."""
        if is_removed(agent) and agent not in self:
            raise ValueError(f"{name_of(agent)} is gone: call keep_open before it is removed")
        self._roster.record_of(agent).is_kept_open = True

    def done(self, agent: Any) -> None:
        """A true ending: nothing follows this agent's last action. It may begin again."""
        self._crowd.disperse()
        if record := self._roster.find(agent):
            self._leave(record, terminated=True)

    def cut_off(self, agent: Any, observation: Any, allowed: Iterable[Any] | None = None) -> None:
        """End this agent's episode early, and learn from where its last action led."""
        mask = None if allowed is None else self._pool.actions.mask(allowed)
        self._crowd.disperse()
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
        self._crowd.disperse()
        self._roster.end_removed(even_if_kept_open=True)
        for record in self._roster.everyone():
            self._leave(record, terminated=record.rewarded)
        self._history.close_episode(self._now("epsilon"), self._learning)
        for adapter in self._pool.adapters.values():
            adapter.end_episode(self._learning)

    def inherit(self, child: Any, parent: Any, **changes: Any) -> None:
        """Give `child` a copy of the parent's brain and parameters, with these changes.

        The copy has its own random stream. Any brain that the child had is thrown away.
        """
        self._check_own_brain(child, "inherit")
        if are_of_two_models(child, parent):
            raise ValueError(
                "a child and its parent must be of one model, since a brain goes by its agent's "
                "unique_id. To hand one on, first let a plain key inherit it"
            )
        self._crowd.disperse()
        heir, parameters = self._pool.heir_of(self._key_of(parent), changes)
        record = self._roster.claim_key(child)
        for namesake in self._roster.namesakes(record):
            self._close(namesake, terminated=False)
        self._pool.put(record.key, heir, parameters)

    def set_parameters(self, agent: Any = None, /, **changes: Any) -> None:
        """Change parameters for one agent, or for all, as in `epsilon=0`. What was learnt is kept.

        `learner.epsilon = 0` does the same for all. If one change is refused, none is made.
        """
        self._crowd.disperse()
        if agent is None:
            self._pool.change_all(changes)
        else:
            self._check_own_brain(agent, "a parameter for one agent")
            self._pool.change_one(self._roster.claim_key(agent).key, changes)

    def parameters_of(self, agent: Any = None) -> Any:
        """This agent's parameters as they are now, as in `parameters_of(agent).alpha`."""
        self._crowd.count_decisions()
        return self._pool.parameters_now(self._key_of(agent))

    def __setattr__(self, name: str, value: Any) -> None:
        """Whatever is set either takes effect or is refused."""
        if name in CURES and (name in vars(self) or name not in FIXED):
            raise AttributeError(f"a learner's {name} cannot be set: {CURES[name]}")
        is_own = name.startswith("_") or name in (*FIXED, "learning", "greedy")
        if is_own or (type(self) is not Learner and not self._has_parameter(name)):
            super().__setattr__(name, value)
        else:
            self.set_parameters(**{name: value})

    def __getattr__(self, name: str) -> Any:
        """A parameter, as it is now: after any decay, or on its schedule."""
        if not self._has_parameter(name):
            raise AttributeError(
                f"a Learner has no attribute or parameter {name}", name=name, obj=self
            )
        return now if (now := self._now(name)) == now else getattr(self.params, name)

    @property
    def params(self) -> Any:
        return self._pool.parameters.params

    @property
    def seed(self) -> int:
        return self._pool.seed

    def reseed(self, rng: Seed | np.random.Generator = None) -> None:
        """Draw from this seed from now on, and keep all that has been learnt."""
        self._pool.reseed(_seed_from(rng))

    @property
    def learning(self) -> bool:
        """Set it to False to act as in a test, and learn nothing."""
        return self._learning

    @learning.setter
    def learning(self, learning: bool) -> None:
        if _boolean("learning", learning) != self._learning:
            self._drop_actions()
            self._learning = bool(learning)

    @property
    def greedy(self) -> bool:
        """Set it to True for the best action every time: a network's likeliest, or its mean."""
        return self._pool.greedy

    @greedy.setter
    def greedy(self, greedy: bool) -> None:
        if _boolean("greedy", greedy) != self.greedy:
            self._drop_actions()
            self._pool.set_greedy(bool(greedy))

    @property
    def history(self) -> pd.DataFrame:
        """A row for each episode or, until one has ended, for each stretch of decisions."""
        endings = sum(bool(record.adapter) for record in self._roster.removed())
        return self._history.frame(self._now("epsilon"), self._learning, endings)

    def brain_of(self, agent: Any = None) -> Any:
        """The brain as it is now. Name the agent if each has its own."""
        return self._adapter_of(agent).in_python()

    def q_table(self, agent: Any = None) -> pd.DataFrame:
        """A row for each state seen, and a column for each action. Looking changes nothing."""
        adapter = self._adapter_of(agent) if self._pool.adapters else None
        ended = [record for record in self._roster.removed() if record.adapter is adapter]
        return self._pool.q_table(adapter, ended)

    def save(self, folder: PathLike, force: bool = False) -> None:
        """Write all that it needs to carry on exactly. `force` replaces what is there."""
        saving.save(self, folder, force)

    @classmethod
    def load(cls, folder: PathLike, brain: str | type | None = None, **schedules: Any) -> Self:
        """A saved learner. Loading runs no code, so give your own class and schedules again."""
        return saving.load(cls, folder, brain, schedules)  # type: ignore[no-any-return]

    def __reduce__(self) -> Any:
        saved, schedules = saving.checkpoint_of(self), self._pool.parameters.schedules
        return saving.restored, (type(self), saved, self.brain_class, schedules)

    def __contains__(self, agent: Any) -> bool:
        """Whether this agent has an action that can be rewarded."""
        record = self._roster.find(agent)
        return bool(record and record.adapter)

    def __repr__(self) -> str:
        return f"Learner({self.brain_name!r}, actions={self.actions}, rng={self.seed})"

    def _has_parameter(self, name: str) -> bool:
        return "_pool" in vars(self) and name in type(self.params).model_fields

    def _now(self, name: str) -> float:
        if name in self._pool.parameters.schedules:
            self._crowd.count_decisions()
        return self._pool.value_now(name)

    def _adapter_for(self, record: AgentRecord, observation: Any) -> BrainAdapter:
        return self._pool.adapter_for(None if self.shared else record.key, observation)

    def _key_of(self, agent: Any) -> Hashable:
        """Of its brain, which a removed agent keeps until its step is over."""
        if not self.shared and not self._roster.find(agent) and is_removed(agent):
            raise ValueError(f"{name_of(agent)} is gone, and so is its brain")
        return None if self.shared else key_of(agent)

    def _check_own_brain(self, agent: Any, what: str) -> None:
        if self.shared:
            raise ValueError(f"{what} needs a brain for each agent: give the Learner shared=False")
        self._key_of(agent)

    def _adapter_of(self, agent: Any) -> BrainAdapter:
        if agent is None and not self.shared:
            raise ValueError("each agent has a brain of its own, so say whose")
        self._crowd.disperse()
        adapter = self._pool.adapters.get(None if self.shared else key_of(agent))
        if adapter and (self.shared or not is_removed(agent)):
            return adapter
        who = "no agent has acted" if self.shared else f"{name_of(agent)} is gone, or has not acted"
        raise ValueError(f"there is no brain to show: {who}")

    def _leave(self, record: AgentRecord, terminated: bool) -> None:
        self._history.endings += terminated and bool(record.adapter)
        self._close(record, terminated)
        record.is_kept_open = False
        if record.population is self._roster.populations[0]:  # a plain key is never removed
            self._roster.drop(record)

    def _end_record(self, record: AgentRecord, removed: bool) -> None:
        """The agent was removed, or else its model is let go, which is as `end_episode`."""
        self._crowd.disperse()
        self._history.endings += removed and bool(record.adapter)
        self._close(record, terminated=removed or record.rewarded)
        if removed and not self.shared:
            self._pool.drop(record.key)

    def _close(self, record: AgentRecord, terminated: bool) -> None:
        if record.adapter is None:
            return
        if record.action != NO_ACTION and terminated:
            record.adapter.terminate(record)
        record.adapter.release(record)

    def _drop_actions(self) -> None:
        self._crowd.disperse()
        self._roster.end_removed()
        for record in self._roster.everyone():
            if record.adapter:
                record.adapter.forget(record)

    def _close_stretch(self) -> None:
        history = self._history
        history.close_stretch(self._now("epsilon"), self._learning)
        if len(history.rows) * history.stretch == DECISIONS_BEFORE_WARNING:
            given = self.params.given()
            if given.get("epsilon_decay", 1) < 1 or given.get("schedule") == "two-phase":
                warnings.warn(
                    f"the schedule has not moved in {DECISIONS_BEFORE_WARNING:,} decisions, since "
                    "it does so only at end_episode(): call that now and then",
                    stacklevel=3,
                )


def _seed_from(rng: Any) -> int:
    return choose_seed(rng.integers(2**31) if hasattr(rng, "integers") else rng)


def _boolean(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} is True or False, not {value!r}")
    return bool(value)
