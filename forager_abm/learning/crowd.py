"""Many agents' decisions in one compiled call, with the same results as a call for each.

While the same agents keep acting together, their last actions are held here, in arrays. Before
anything else touches them or their brains, `disperse` puts those back into their records.
"""

from collections import Counter
from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from forager_abm.jit.calling import Caller, has_added_up
from forager_abm.learning.adapter import BrainAdapter
from forager_abm.learning.calls import CrowdCalls
from forager_abm.learning.history import LearnerHistory
from forager_abm.learning.observing import MAX_LENGTH, features_of, hashable
from forager_abm.learning.params import is_trained_in_batches
from forager_abm.learning.pool import BrainPool
from forager_abm.learning.roster import Roster
from forager_abm.learning.schedules import Schedules, values_at

DECISIONS_PER_GATHERING = 100  # for each brain. Packing one takes as long as some 30 decisions
LARGE = 200  # agents. So many are worth compiling for at once


class Crowd:
    """Where it cannot be sure of the same results, it declines, and each agent has its own call."""

    def __init__(
        self, pool: BrainPool, roster: Roster, history: LearnerHistory, shared: bool
    ) -> None:
        self.pool, self.roster, self.history, self.shared = pool, roster, history, shared
        self.agents: list[Any] = []  # empty while it is dispersed
        self.caller: Caller | None = None
        self.since_gathered = inf  # in decisions
        self.is_counted = True  # whether the adapters know of all their decisions

    def act(
        self,
        agents: list[Any],
        observations: Any,
        learning: bool,
        close_stretch: Callable[[], None],
    ) -> np.ndarray | None:
        self.since_gathered += len(agents)
        if agents == self.agents:
            self.roster.before_decisions(self.records[0].population)  # an ending disperses it
        else:
            self.disperse()
        try:
            if (self.agents or self._gather(agents)) and self._see(observations, learning):
                return self._decide(learning, close_stretch)
        except BaseException:
            self.disperse()
            raise
        self.disperse()
        return None

    def reward(self, agents: list[Any], amounts: np.ndarray) -> bool:
        if not agents or agents != self.agents:
            return False
        total = self._caller()("reward", amounts, self.history.reward)
        if is_taken := total == total:
            self.history.reward = float(total)
        return bool(is_taken)

    def count_decisions(self) -> None:
        """Bring each adapter's count up to date, for a look at its schedules."""
        if not self.is_counted:
            for adapter, count in zip(self.shares, self.calls.decisions.tolist(), strict=True):
                adapter.decisions = count
            self.is_counted = True

    def disperse(self) -> None:
        if not self.agents:
            return
        self._unpack()
        self.count_decisions()
        arrays = self.calls.states, self.calls.actions, self.calls.rewards, self.calls.rewarded
        for record, *last in zip(self.records, *(one.tolist() for one in arrays), strict=True):
            record.state, record.action, record.reward, record.rewarded = last
        self.agents = []
        del self.records, self.calls, self.rows, self.shares

    def _gather(self, agents: list[Any]) -> bool:
        pool, brains = self.pool, 1 if self.shared else len(agents)
        if not pool.adapters or self.since_gathered < DECISIONS_PER_GATHERING * brains:
            return False
        if pool.guard.roles or (is_trained_in_batches(pool.cls) and not self.shared):
            return False  # a user's class is checked at each step, and each network updates alone
        oldest = next(iter(pool.adapters.values()))
        if oldest.starts_in_python and not has_added_up(pool.cls) and len(agents) < LARGE:
            return False
        if not (records := self.roster.about_to_act_together(agents)):
            return False
        adapters: list[Any] = [
            pool.adapters.get(None if self.shared else one.key) for one in records
        ]
        newcomers = [pair for pair in zip(records, adapters, strict=True) if not pair[0].adapter]
        shares = Counter(adapters)  # how many of the agents each brain has
        if any(not adapter or adapter.has_masks for adapter in shares):
            return False
        if any(len(one.free) < n for one, n in Counter(pair[1] for pair in newcomers).items()):
            return False
        for record, adapter in newcomers:
            adapter.admit(record)
        self.records, self.shares, self.calls = records, shares, CrowdCalls(records, list(shares))
        self.rows = [adapter.states.rows for adapter in adapters]
        self.clocks, self.rounds = self._clocks(), 0
        self.agents, self.since_gathered = agents, 0
        packed = self._caller().packed  # brains of different sizes may need different machine code
        return not packed or packed.layout.fields["brains"].kind[0] != "refused"

    def _clocks(self) -> list[tuple[Schedules, int, int]]:
        """Schedules, with a count of decisions and how much that grows in a round.

        Agents whose brains are equally far on share a clock, so a schedule is called once for all.
        """
        if not self.pool.parameters.schedules:
            return []
        numbers: dict[tuple[tuple[str, ...], int, int], int] = {}
        turns = Counter[BrainAdapter]()
        for agent, record in enumerate(self.records):
            adapter = record.adapter
            clock = (
                tuple(adapter.schedules),
                adapter.decisions + turns[adapter],
                self.shares[adapter],
            )
            self.calls.clock_of[agent] = numbers.setdefault(clock, len(numbers))
            turns[adapter] += 1
        schedules = self.pool.parameters.schedules
        return [({name: schedules[name] for name in names}, *times) for names, *times in numbers]  # type: ignore[misc]

    def _see(self, observations: Any, learning: bool) -> bool:
        """An observation that is declined here is refused by the call for its own agent."""
        try:
            if self.pool.features:
                return self._see_vectors(observations)
            if self.pool.states:
                return self._see_own_rows(np.asarray(observations))
            if isinstance(observations, np.ndarray) and observations.dtype.kind in "biu":
                listed = observations.tolist()
                observations = listed if observations.ndim == 1 else list(map(tuple, listed))
            rows = self._rows_of(observations)
        except ValueError, TypeError:
            return False
        return self._see_states(observations, rows, learning)

    def _rows_of(self, observations: Any) -> list[int | None]:
        try:
            return list(map(dict.get, self.rows, observations, strict=True))
        except TypeError:  # such as lists
            return list(map(dict.get, self.rows, map(hashable, observations), strict=True))

    def _see_vectors(self, observations: Any) -> bool:
        features = self.calls.features
        if nesting := self.pool.nesting:
            observations = [features_of(observation, nesting) for observation in observations]
        features[:] = np.asarray(observations, np.float64).reshape(features.shape)
        return bool(np.vdot(features, features) < MAX_LENGTH**2)

    def _see_own_rows(self, rows: np.ndarray) -> bool:
        if rows.dtype.kind not in "iu" or rows.ndim != 1:
            return False
        self.calls.next_states[:] = rows
        unsigned = self.calls.next_states.view(np.uint64)  # so a negative one is too large
        return bool(unsigned[unsigned.argmax()] < self.pool.states)

    def _see_states(self, observations: Any, rows: list[Any], learning: bool) -> bool:
        """`rows` has None for each state that is new to its table."""
        unknown = [agent for agent, row in enumerate(rows) if row is None] if None in rows else []
        more = Counter(self.records[agent].adapter for agent in unknown if learning)
        if any(len(one.states.rows) + count >= one.setup.states for one, count in more.items()):
            return False  # a table may have to grow
        for adapter, count in self.shares.items() if learning else ():
            adapter.states.lookups += count - more.get(adapter, 0)
        for agent in unknown:
            rows[agent] = self.records[agent].adapter.states.row(observations[agent], learning)
        self.calls.next_states[:] = rows
        return True

    def _decide(self, learning: bool, close_stretch: Callable[[], None]) -> np.ndarray:
        first, history, count = self.records[0].adapter, self.history, len(self.agents)
        testing, learning = first.modes[learning]
        for clock, (schedules, decisions, stride) in enumerate(self.clocks if learning else ()):
            self.calls.scheduled[clock] = values_at(schedules, decisions + self.rounds * stride)
        self.rounds += learning
        done = 0
        while done < count:
            if history.decisions == history.stretch:
                close_stretch()
            room = history.stretch - history.decisions if history.stretch > 0 else count
            self.is_counted = False
            stop = self._caller()("decide", done, min(count, done + room), testing, learning)
            history.decisions += stop - done
            done = stop
            if first.has_full_batch():
                self._unpack()
                first.improve()
        if (population := self.records[0].population).model is not None:
            population.unchecked += count
        return first.chosen(self.calls.foragers, self.calls.chosen)  # type: ignore[no-any-return]

    def _caller(self) -> Caller:
        self.caller = self.caller or Caller(self.calls, self.pool.guard.compiles)
        return self.caller

    def _unpack(self) -> None:
        if self.caller:
            self.caller.sync()
            self.caller = None
