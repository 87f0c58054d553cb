"""An agent asks a brain inside its own `step()`, and the model stays an ordinary Mesa model."""

import warnings
from collections.abc import Hashable, Iterable
from math import isfinite, nan
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from forager_abm.core.contract import BrainSetup, Settings
from forager_abm.core.draws import stream
from forager_abm.core.offers import table_of
from forager_abm.files import PathLike
from forager_abm.learning import saving
from forager_abm.learning.history import History
from forager_abm.learning.host import FIRST_FORAGERS, FIRST_STATES, Host
from forager_abm.learning.observing import features_of, mask_of, takes_vectors
from forager_abm.learning.params import (
    action_count,
    brain_class,
    is_trained_in_batches,
    learner_params,
)
from forager_abm.learning.roster import NO_ACTION, Life, Roster, key_of
from forager_abm.learning.storing import reseed_generators
from forager_abm.params.declaring import Seed, choose_seed
from forager_abm.usercode.guard import Guard
from forager_abm.usercode.loading import label_of, tidy_name

if TYPE_CHECKING:
    import pandas as pd

LOST_REWARDS_BEFORE_WARNING, DECISIONS_BEFORE_WARNING = 10, 50_000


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
        self.seed = _seed_from(rng)
        self._rng = stream(self.seed, 1)  # as for the first brain in one of our worlds
        self._guard = Guard(None, [self.brain_class], self.seed)
        self._hosts: dict[Hashable, Host] = {}
        self._roster, self._history = Roster(self._end_life), History()
        self._features: int | None = None  # 0 for a table. The first observation tells
        self._learning = True
        self._rewards_used = self._rewards_lost = 0

    def act(self, agent: Any, observation: Any, allowed: Iterable[int] | None = None) -> int:
        """Learn from what this agent's last action earned and led to, and choose its next.

        The observation is any hashable value for a table, and a vector for a network.
        `allowed` lists the actions that are open now.
        """
        mask = None if allowed is None else mask_of(allowed, self.actions)
        life = self._roster.about_to_act(agent)
        host = life.host or self._host_for(life, observation)
        state, features = host.see(observation, mask, self._learning)
        if life.host is None:
            host.admit(life)
        if self._history.decisions == self._history.stretch:
            self._close_stretch()
        self._history.decisions += 1
        self._rewards_used += life.reward != 0
        return host.decide(life, state, features, mask, self._learning)  # type: ignore[no-any-return]

    def reward(self, agent: Any, amount: float) -> None:
        """Add to what this agent's last action earned."""
        try:
            is_number = isfinite(amount)
        except TypeError:
            is_number = False
        if not is_number:
            raise ValueError(f"a reward is a finite number, not {amount!r:.80}")
        life = self._roster.find(agent)
        if life and life.host:
            life.reward += float(amount)
            self._history.reward += float(amount)
        elif not self._roster.was_left_behind(agent):
            raise ValueError(
                f"a reward before any action: {_name_of(agent)} has not acted, or not since it was "
                "done or cut off. Call act first, or ask `if agent in learner`"
            )

    def done(self, agent: Any) -> None:
        """A true ending: nothing follows this agent's last action. It may begin again."""
        if life := self._roster.find(agent):
            self._leave(life, terminated=True)

    def cut_off(self, agent: Any, observation: Any, allowed: Iterable[int] | None = None) -> None:
        """End this agent's episode early, and learn from where its last action led."""
        mask = None if allowed is None else mask_of(allowed, self.actions)
        if life := self._roster.find(agent):
            if life.action != NO_ACTION:
                life.host.learn(life, *life.host.see(observation, mask, True), False)
                self._rewards_used += life.reward != 0
                life.action = NO_ACTION
            self._leave(life, terminated=False)

    def end_episode(self) -> None:
        """Cut off whoever is not done, and move the schedules on.

        Nobody has said where their last actions led, so those teach nothing. See `cut_off`.
        """
        self._roster.end_the_removed()
        for life in self._roster.everyone():
            self._leave(life, terminated=False)
        self._history.close_episode(self._epsilon(), self._learning)
        for host in self._hosts.values():
            host.end_episode(self._learning)
        if self._rewards_lost >= LOST_REWARDS_BEFORE_WARNING and not self._rewards_used:
            warnings.warn(
                "every reward so far was for a last action, which end_episode() cuts off, so none "
                "has been learnt from. Call done(agent) first, where nothing follows",
                stacklevel=2,
            )

    def reseed(self, rng: Seed | np.random.Generator = None) -> None:
        """Draw from this seed from now on, and keep all that has been learnt."""
        self.seed = _seed_from(rng)
        self._rng.bit_generator.state = stream(self.seed, 1).bit_generator.state
        if isolation := self._guard.isolation:  # the global generators, as a user's class sees them
            isolation.seed, isolation.generators = self.seed, None
        seen = {id(self._rng)}
        for host in self._hosts.values():
            if not host.is_ours:
                reseed_generators(host.in_python(), self._rng, seen)

    @property
    def learning(self) -> bool:
        """Set it to False to act as in a test, and learn nothing."""
        return self._learning

    @learning.setter
    def learning(self, learning: bool) -> None:
        if learning not in (True, False):
            raise ValueError(f"learning is True or False, not {learning!r}")
        if learning != self._learning:
            self._roster.end_the_removed()
            for life in self._roster.everyone():
                if life.host:
                    life.host.forget(life)
            self._learning = bool(learning)

    @property
    def history(self) -> pd.DataFrame:
        """A row for each episode or, until one has ended, for each stretch of decisions."""
        self._roster.end_the_removed()
        return self._history.frame(self._epsilon(), self._learning)

    def brain_of(self, agent: Any = None) -> Any:
        """The brain as it is now. Name the agent if each has its own."""
        return self._host_of(agent).in_python()

    def q_table(self, agent: Any = None) -> pd.DataFrame:
        """A row for each state seen, and a column for each action."""
        import pandas as pd

        states: dict[Hashable, int] = {}
        values = np.zeros((0, self.actions))
        if self._hosts:
            host = self._host_of(agent)
            q = table_of(host.in_python(), host.setup.states, self.actions)
            if q is None or self._features:
                raise ValueError(f"brain {self.brain_name} has no Q-table")
            states = dict(sorted(host.states.rows.items(), key=lambda item: item[1]))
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
        life = self._roster.find(agent)
        return bool(life and life.host)

    def __repr__(self) -> str:
        return f"Learner({self.brain_name!r}, actions={self.actions}, rng={self.seed})"

    def _host_for(self, life: Life, observation: Any) -> Host:
        key = None if self.shared else life.key
        if key not in self._hosts:
            if self._features is None:
                is_network = takes_vectors(self.brain_class, observation)
                self._features = len(features_of(observation)) if is_network else 0
            self._hosts[key] = self._new_host(0 if self._features else FIRST_STATES, FIRST_FORAGERS)
        return self._hosts[key]

    def _new_host(self, states: int, foragers: int) -> Host:
        sizes = states, self.actions, self._features or 0, foragers
        setup = BrainSetup(*sizes, self._rng, Settings(self.params))
        if is_trained_in_batches(self.brain_class):
            from forager_abm.learning.batches import BatchHost  # which imports torch

            return BatchHost(self.brain_class, setup, self._guard)
        return Host(self.brain_class, setup, self._guard)

    def _host_of(self, agent: Any) -> Host:
        self._roster.end_the_removed()
        if agent is None and not self.shared:
            raise ValueError("each agent has a brain of its own, so say whose")
        if host := self._hosts.get(None if self.shared else key_of(agent)):
            return host
        who = (
            "no agent has acted" if self.shared else f"{_name_of(agent)} is gone, or has not acted"
        )
        raise ValueError(f"there is no brain to show: {who}")

    def _leave(self, life: Life, terminated: bool) -> None:
        self._close(life, terminated)
        if life.population is self._roster.populations[0]:  # nothing will say that a key is gone
            self._roster.drop(life)

    def _end_life(self, life: Life, removed: bool) -> None:
        self._close(life, terminated=removed)
        host = self._hosts.get(life.key) if removed else None
        if host and len(host.free) == host.setup.foragers:
            del self._hosts[life.key]

    def _close(self, life: Life, terminated: bool) -> None:
        if life.host is None:
            return
        self._history.endings += terminated
        if life.action != NO_ACTION and terminated:
            life.host.terminate(life)
            self._rewards_used += life.reward != 0
        elif life.action != NO_ACTION:
            self._rewards_lost += life.reward != 0
        life.host.release(life)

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
        host = next(iter(self._hosts.values()), None)
        if host and host.caller:
            host.caller.sync()
        return float(getattr(host.brain, "epsilon", nan)) if host else nan


def _seed_from(rng: Any) -> int:
    return choose_seed(rng.integers(2**31) if hasattr(rng, "integers") else rng)


def _name_of(agent: Any) -> str:
    if hasattr(agent, "unique_id"):
        return f"{type(agent).__name__} {agent.unique_id}"
    return f"agent {agent!r:.60}"
