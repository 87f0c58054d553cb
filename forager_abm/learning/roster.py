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
        return [record for record in self.records.values() if record.agent not in alive]


def key_of(agent: Any) -> Hashable:
    return ("unique_id", agent.unique_id) if isinstance(agent, Agent) else plain_key(agent)


def is_removed(agent: Any) -> bool:
    return isinstance(agent, Agent) and agent not in agent.model.agents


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
        return self.records.get(agent) or self._add(agent)  # even a removed agent gets an answer

    def _add(self, agent: Any) -> AgentRecord:
        population = self._population_of(agent) or self._add_model(agent.model)
        population.born += 1
        if population.model is not None and 2 * population.born > len(population.records) + 1000:
            self._end_removed_in(population)  # for a model that takes no steps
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

    def end_removed(self) -> None:
        for population in self.populations[1:]:
            self._end_removed_in(population)

    def removed(self) -> list[AgentRecord]:
        """Whom `end_removed` would end. Asking changes nothing."""
        return [record for population in self.populations[1:] for record in population.removed()]

    def everyone(self) -> list[AgentRecord]:
        return [record for population in self.populations for record in population.records.values()]

    def was_left_behind(self, agent: Any) -> bool:
        return (
            isinstance(agent, Agent)
            and agent.model in self.models_met
            and not self._population_of(agent)
        )

    @staticmethod
    def _is_due(population: Population) -> bool:
        """Where few of many agents act in a step, checking them all each time would be slow."""
        return 32 * population.unchecked >= len(population.records)

    def _end_removed_in(self, population: Population) -> None:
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
                self._end_removed_in(population)
                for record in list(population.records.values()):
                    self.end(record, False)
                    self.drop(record)
                self.populations.remove(population)
        self.populations.append(Population(model, type(model).__name__, {}, model.steps))
        self.populations[-1].arrivals = self.arrivals
        return self.populations[-1]
