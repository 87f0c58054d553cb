"""Who is alive. Each model is looked over for removed agents between its steps.

Subscribing to Mesa's signals would do too, but a model with a subscriber cannot be pickled.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from mesa import Agent

from forager_abm.learning.storing import storable

NO_ACTION = -1
MODELS_KEPT = 4  # an idle model is let go once this many new ones have come


@dataclass(slots=True, eq=False)
class Life:
    """One agent, and the action of its that awaits an outcome."""

    key: Hashable  # by which it finds a brain of its own, in this model and the next
    population: Population
    agent: Any = None  # None while it is only known from a file
    host: Any = None  # None between episodes
    forager: int = 0  # its number for the brain, which passes to another agent afterwards
    state: int = 0
    action: int = NO_ACTION
    reward: float = 0.0


@dataclass(slots=True, eq=False)
class Population:
    """The agents of one model, or those that are plain keys."""

    model: Any = None
    model_class: str = ""
    lives: dict[Hashable, Life] = field(default_factory=dict)
    step: int = 0  # of the model, when an agent last acted
    arrivals: int = 0  # how many models had come by then
    unchecked: int = 0  # decisions since it was last looked over
    born: int = 0  # and births


def key_of(agent: Any) -> Hashable:
    return ("unique_id", agent.unique_id) if isinstance(agent, Agent) else storable(agent)


class Roster:
    """`end(life, removed)` is told of each agent that is removed, or left behind with its model."""

    def __init__(self, end: Callable[[Life, bool], None]) -> None:
        self.end = end
        self.lives: dict[Any, Life] = {}
        self.populations = [Population()]  # the first is that of the plain keys
        self.latest = self.populations[0]
        self.models_met: WeakSet[Any] = WeakSet()
        self.arrivals = 0

    def find(self, agent: Any) -> Life | None:
        """Unlike `lives`, this also knows an agent that a saved learner knew."""
        try:
            if life := self.lives.get(agent):
                return life
        except TypeError:
            raise ValueError(
                f"an agent is a Mesa agent or a hashable key, not a {type(agent).__name__}"
            ) from None
        population = self._population_of(agent)
        if population and (life := population.lives.get(key_of(agent))):
            life.agent, self.lives[agent] = agent, life
        return life

    def about_to_act(self, agent: Any) -> Life:
        life = self.find(agent) or self._add(agent)
        if life.population.model is None:
            return life
        self._note_decision(life.population)
        return self.lives.get(agent) or self._add(agent)  # even a removed agent gets an answer

    def _add(self, agent: Any) -> Life:
        population = self._population_of(agent) or self._welcome(agent.model)
        population.born += 1
        if population.model is not None and 2 * population.born > len(population.lives) + 1000:
            self._look_over(population)  # so that a model that takes no steps is seen to as well
        life = Life(key_of(agent), population, agent)
        self.lives[agent] = population.lives[life.key] = life
        return life

    def drop(self, life: Life) -> None:
        self.lives.pop(life.agent, None)
        del life.population.lives[life.key]

    def _note_decision(self, population: Population) -> None:
        """A removed agent ends once its model's step is over, so it can be rewarded until then."""
        population.unchecked += 1
        if population is not self.latest:
            if self.latest.model is not None and self._is_due(self.latest):
                self._look_over(self.latest)
            self.latest, population.arrivals = population, self.arrivals
        if population.step != population.model.steps:
            population.step, population.arrivals = population.model.steps, self.arrivals
            if self._is_due(population):
                self._look_over(population)

    def end_the_removed(self) -> None:
        for population in self.populations[1:]:
            self._look_over(population)

    def everyone(self) -> list[Life]:
        return [life for population in self.populations for life in population.lives.values()]

    def was_left_behind(self, agent: Any) -> bool:
        return (
            isinstance(agent, Agent)
            and agent.model in self.models_met
            and not self._population_of(agent)
        )

    @staticmethod
    def _is_due(population: Population) -> bool:
        """Where few of many agents act in a step, a look at them all each time would be slow."""
        return 32 * population.unchecked >= len(population.lives)

    def _look_over(self, population: Population) -> None:
        population.unchecked = population.born = 0
        if population.model is not None:
            lives, alive = population.lives.values(), population.model.agents
            for life in [life for life in lives if life.agent not in alive]:
                self.end(life, True)
                self.drop(life)

    def _population_of(self, agent: Any) -> Population | None:
        if not isinstance(agent, Agent):
            return self.populations[0]
        for population in reversed(self.populations):
            if population.model is agent.model:
                return population
        return self._carry_on_with(agent.model)

    def _carry_on_with(self, model: Any) -> Population | None:
        """A saved learner takes up its agents again in a model that has come as far as theirs."""
        for population in reversed(self.populations[1:]):
            is_alike = population.model is None and population.model_class == type(model).__name__
            if is_alike and population.step <= model.steps and model not in self.models_met:
                population.model = model
                self.models_met.add(model)
                for agent in model.agents:
                    if life := population.lives.get(key_of(agent)):
                        life.agent, self.lives[agent] = agent, life
                return population
        return None

    def _welcome(self, model: Any) -> Population:
        self.arrivals += model not in self.models_met
        self.models_met.add(model)
        for population in self.populations[1:]:
            if self.arrivals - population.arrivals >= MODELS_KEPT:
                self._look_over(population)
                for life in list(population.lives.values()):
                    self.end(life, False)
                    self.drop(life)
                self.populations.remove(population)
        self.populations.append(Population(model, type(model).__name__, {}, model.steps))
        self.populations[-1].arrivals = self.arrivals
        return self.populations[-1]
