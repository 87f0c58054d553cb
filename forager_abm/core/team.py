"""Different kinds of brain side by side, behind the face of one."""

from typing import NamedTuple

import numpy as np

from forager_abm.core.compiling import compilable
from forager_abm.core.protocols import Brain, Observation, Row, Transition


@compilable
class Team(NamedTuple):
    """One brain for some foragers, and a brain or another team for the rest."""

    first: Brain
    rest: Brain
    uses_first: np.ndarray

    def act(self, observation: Observation) -> int:
        if self.uses_first[observation.forager]:
            return self.first.act(observation)
        return self.rest.act(observation)

    def learn(self, move: Transition) -> None:
        if self.uses_first[move.forager]:
            self.first.learn(move)
        else:
            self.rest.learn(move)

    def end_episode(self) -> None:
        self.first.end_episode()
        self.rest.end_episode()

    def report(self, forager: int, row: Row) -> None:
        if self.uses_first[forager]:
            self.first.report(forager, row)
        else:
            self.rest.report(forager, row)


def team_of(brains: list[Brain]) -> Brain:
    """One brain that hands forager n's calls to `brains[n]`."""
    *others, team = {id(brain): brain for brain in brains}.values()
    for first in reversed(others):
        team = Team(first, team, np.array([brain is first for brain in brains]))
    return team
