"""Keeps track of the agents, and checks each model for removed ones between its steps.

Subscribing to Mesa's signals would do too, but a model with a subscriber cannot be pickled.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from mesa import Agent

from forager_abm.learning.observing import plain_key

NO_ACTION = -1
MODELS_KEPT = 4  # an idle model is let go once this many new ones have come


@dataclass(slots=True, eq=False)
class AgentRecord:
    """One agent, and its last action, whose outcome is not yet known."""

    key: Hashable  # by which it finds a brain of its own, in this model and the next
    population: Population
    agent: Any = None  # None while it is only known from a file
    adapter: Any = None  # None between episodes
    forager: int = 0  # its number for the brain, which passes to another agent afterwards
    state: int = 0
    action: int = NO_ACTION
    reward: float = 0.0
    rewarded: bool = False  # whether `reward` has been called for that action, even with 0
    removed: bool = False  # before the learner was saved
    is_kept_open: bool = False  # for a reward that may come after it is removed


@dataclass(slots=True, eq=False)
class Population:
    """The agents of one model, or those that are plain keys."""

    model: Any = None
    model_class: str = ""
    records: dict[Hashable, AgentRecord] = field(default_factory=dict)
    step: int = 0  # of the model, when an agent last acted
    arrivals: int = 0  # how many models had come by then
    unchecked: int = 0  # decisions since it was last checked for removed agents
    born: int = 0  # and births

    def removed(self) -> list[AgentRecord]:
        """Those who have left the model, and whose endings have not yet been learnt from."""
        if self.model is None:
            return [record for record in self.records.values() if record.removed]
        alive = self.model.agents
        if len(alive) < 4 * len(self.records):  # a set is quicker to ask, but takes time to make
            alive = set(alive)
        gone = [record for record in self.records.values() if record.agent not in alive]
        return [record for record in gone if not record.is_kept_open]


def key_of(agent: Any) -> Hashable:
    return ("unique_id", agent.unique_id) if isinstance(agent, Agent) else plain_key(agent)


def is_removed(agent: Any) -> bool:
    return isinstance(agent, Agent) and agent not in agent.model.agents


def are_of_two_models(one: Any, other: Any) -> bool:
    return isinstance(one, Agent) and isinstance(other, Agent) and one.model is not other.model


def name_of(agent: Any) -> str:
    if hasattr(agent, "unique_id"):
        return f"{type(agent).__name__} {agent.unique_id}"
    return f"agent {agent!r:.60}"


class Roster:
    """Calls `end(record, removed)` for each agent that is removed, or whose model is let go."""

    def __init__(self, end: Callable[[AgentRecord, bool], None]) -> None:
        self.end = end
        self.records: dict[Any, AgentRecord] = {}
        self.populations = [Population()]  # the first is that of the plain keys
        self.latest = self.populations[0]
        self.models_met: WeakSet[Any] = WeakSet()
        self.arrivals = 0

    def find(self, agent: Any) -> AgentRecord | None:
        """Unlike `records`, this also knows an agent that a saved learner knew."""
        try:
            if record := self.records.get(agent):
                return record
        except TypeError:
            raise ValueError(
                f"an agent is a Mesa agent or a hashable key, not a {type(agent).__name__}"
            ) from None
        population = self._population_of(agent)
        if population and (record := population.records.get(key_of(agent))):
            record.agent, self.records[agent] = agent, record
        return record

    def about_to_act(self, agent: Any) -> AgentRecord:
        record = self.find(agent) or self._add(agent)
        if record.population.model is None:
            return record
        self._note_decision(record.population)
        return record if record.adapter else self.record_of(agent)  # even if it has just been ended

    def before_decisions(self, population: Population) -> None:
        """Do what the next decision in this model would, but count none."""
        if population.model is not None:
            self._note_decision(population)
            population.unchecked -= 1

    def about_to_act_together(self, agents: list[Any]) -> list[AgentRecord] | None:
        """Their records, unless anything could come between their turns, or one has two."""
        population = self.record_of(agents[0]).population
        self.before_decisions(population)
        records = list(map(self.find, agents))
        new = [agent for agent, record in zip(agents, records, strict=True) if not record]
        homes = {record.population for record in records if record}
        homes.update(map(self._population_of, new))  # type: ignore[arg-type]
        if homes != {population} or self._is_swelling(population, len(new)):
            return None
        if len(set(agents)) < len(agents):
            return None
        return [record or self._add(agent) for agent, record in zip(agents, records, strict=True)]

    def record_of(self, agent: Any) -> AgentRecord:
        """Even if it has not acted."""
        return self.find(agent) or self._add(agent)

    def claim_key(self, agent: Any) -> AgentRecord:
        """Its record. A removed namesake ends now, or it would later take the brain with it."""
        record = self.record_of(agent)
        for other in self.namesakes(record):
            if other is not record and (other.removed or is_removed(other.agent)):
                self.end(other, True)
                self.drop(other)
        return record

    def namesakes(self, record: AgentRecord) -> list[AgentRecord]:
        """Those in any model who have its key, and so share a brain of their own. It is one."""
        return [one.records[record.key] for one in self.populations if record.key in one.records]

    def _add(self, agent: Any) -> AgentRecord:
        population = self._population_of(agent) or self._add_model(agent.model)
        population.born += 1
        if self._is_swelling(population, 0):
            self._end_removed_in(population)
        record = AgentRecord(key_of(agent), population, agent)
        self.records[agent] = population.records[record.key] = record
        return record

    def drop(self, record: AgentRecord) -> None:
        self.records.pop(record.agent, None)
        del record.population.records[record.key]

    def _note_decision(self, population: Population) -> None:
        """A removed agent ends once its model's step is over, so it can be rewarded until then."""
        population.unchecked += 1
        if population is not self.latest:
            if self.latest.model_class and self._is_due(self.latest):
                self._end_removed_in(self.latest)
            self.latest, population.arrivals = population, self.arrivals
        if population.step != population.model.steps:
            population.step, population.arrivals = population.model.steps, self.arrivals
            if self._is_due(population):
                self._end_removed_in(population)

    def end_removed(self, even_if_kept_open: bool = False) -> None:
        for population in self.populations[1:]:
            self._end_removed_in(population, even_if_kept_open)

    def removed(self) -> list[AgentRecord]:
        """Whom `end_removed` would end. Asking changes nothing."""
        return [record for population in self.populations[1:] for record in population.removed()]

    def everyone(self) -> list[AgentRecord]:
        return [record for population in self.populations for record in population.records.values()]

    def refuse_reward(self, agent: Any) -> None:
        """For an agent with no action under way. One of a model that was let go is not at fault."""
        is_met = isinstance(agent, Agent) and agent.model in self.models_met
        if is_met and not self._population_of(agent):
            return
        if is_removed(agent):
            raise ValueError(
                f"a reward too late: {name_of(agent)} was removed, and has no action left to earn "
                "it. For a reward that comes in a later step, call learner.keep_open(agent) before "
                "the agent is removed, and done(agent) or end_episode() only after its last reward"
            )
        raise ValueError(
            f"a reward before any action: {name_of(agent)} has not acted, or not since it was done "
            "or cut off. Call act first, or ask `if agent in learner`. If a reward may come late, "
            "call done only after it"
        )

    @staticmethod
    def _is_due(population: Population) -> bool:
        """Where few of many agents act in a step, checking them all each time would be slow."""
        return 32 * population.unchecked >= len(population.records)

    @staticmethod
    def _is_swelling(population: Population, more: int) -> bool:
        """A model that takes no steps is checked after this many births."""
        born = population.born + more
        return population.model is not None and 2 * born > len(population.records) + 1000

    def _end_removed_in(self, population: Population, even_if_kept_open: bool = False) -> None:
        for record in population.records.values() if even_if_kept_open else ():
            record.is_kept_open = False
        population.unchecked = population.born = 0
        for record in population.removed():
            self.end(record, True)
            self.drop(record)

    def _population_of(self, agent: Any) -> Population | None:
        if not isinstance(agent, Agent):
            return self.populations[0]
        for population in reversed(self.populations):
            if population.model is agent.model:
                return population
        return self._resume_with(agent.model)

    def _resume_with(self, model: Any) -> Population | None:
        """A loaded learner finds its agents again in a model of their class that is as far on."""
        for population in reversed(self.populations[1:]):
            is_alike = population.model is None and population.model_class == type(model).__name__
            if is_alike and population.step <= model.steps and model not in self.models_met:
                population.model = model
                self.models_met.add(model)
                for agent in model.agents:
                    if record := population.records.get(key_of(agent)):
                        record.agent, self.records[agent] = agent, record
                return population
        return None

    def _add_model(self, model: Any) -> Population:
        self.arrivals += model not in self.models_met
        self.models_met.add(model)
        for population in self.populations[1:]:
            if self.arrivals - population.arrivals >= MODELS_KEPT:
                self._end_removed_in(population, even_if_kept_open=True)
                for record in list(population.records.values()):
                    self.end(record, False)
                    self.drop(record)
                self.populations.remove(population)
        self.populations.append(Population(model, type(model).__name__, {}, model.steps))
        self.populations[-1].arrivals = self.arrivals
        return self.populations[-1]
