"""All the foragers' brains, behind the face of one."""

from typing import Any

import numpy as np

from forager_abm.core.contract import Observation, Row, Transition
from forager_abm.engine.environment import refuse_a_result
from forager_abm.jit import compiled


@compiled
class Team:
    """Brains of one class. `of_forager` says whose is whose, and foragers may share one."""

    def __init__(self, of_forager: list[Any]) -> None:
        self.of_forager = of_forager
        self.brains = distinct(of_forager)

    def act(self, observation: Observation) -> Any:
        return self.of_forager[observation.forager].act(observation)

    def learn(self, transition: Transition) -> None:
        brain = self.of_forager[transition.forager]
        if hasattr(brain, "learn"):
            brain.learn(transition)

    def end_episode(self) -> None:
        for index in range(len(self.brains)):
            brain = self.brains[index]
            if hasattr(brain, "end_episode"):
                brain.end_episode()

    def report(self, forager: int, row: Row) -> None:
        brain = self.of_forager[forager]
        if hasattr(brain, "columns") and hasattr(brain, "report"):
            refuse_a_result(brain.report(forager, row))


@compiled
class MixedTeam:
    """A team for some foragers, and a team or another mixed one for the rest."""

    def __init__(self, first: Team, rest: Any, in_first: np.ndarray) -> None:
        self.first, self.rest, self.in_first = first, rest, in_first

    def act(self, observation: Observation) -> Any:
        if self.in_first[observation.forager]:
            return self.first.act(observation)
        return self.rest.act(observation)

    def learn(self, transition: Transition) -> None:
        if self.in_first[transition.forager]:
            self.first.learn(transition)
        else:
            self.rest.learn(transition)

    def end_episode(self) -> None:
        self.first.end_episode()
        self.rest.end_episode()

    def report(self, forager: int, row: Row) -> None:
        if self.in_first[forager]:
            self.first.report(forager, row)
        else:
            self.rest.report(forager, row)


def distinct(brains: list[Any]) -> list[Any]:
    return list({id(brain): brain for brain in brains}.values())


def team_of(brains: list[Any]) -> Any:
    """What hands forager n's calls to `brains[n]`."""
    team: Any = None
    for cls in reversed(dict.fromkeys(map(type, brains))):
        is_member = [type(brain) is cls for brain in brains]
        filler = brains[is_member.index(True)]  # never asked, for the foragers of other teams
        own = Team([brain if type(brain) is cls else filler for brain in brains])
        team = own if team is None else MixedTeam(own, team, np.array(is_member))
    return team
