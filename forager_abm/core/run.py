"""One run, without Mesa: light enough to make a million of."""

import numpy as np

from forager_abm.brains.tabular import TabularBrain
from forager_abm.brains.team import team_of
from forager_abm.brains.user import UserBrain
from forager_abm.core.chance import stream
from forager_abm.core.cycle import Logbook, Progress, run_compiled, run_cycles
from forager_abm.core.dealing import brain_name, deal_brains, with_checkpoint
from forager_abm.core.judge import NO_JUDGE, Judge, make_judge
from forager_abm.core.solving.optimum import Solution, solution_for
from forager_abm.core.params import GridParams, RunParams, Seed, choose_seed
from forager_abm.core.protocols import EPISODE_ROW, Brain
from forager_abm.worlds import GridWorld, World, make_world
from forager_abm.core.solving.solver import NoOptimumError

UPDATES_AT_A_TIME = 300_000  # compiled code cannot hear Ctrl-C, so it returns this often


class Run:
    """A world, its brains and their logbook.

    `judged` checks the greedy policy against the optimum after each episode, where there is one.
    """

    def __init__(self, params: RunParams, seed: Seed = None, *, judged: bool = False) -> None:
        self.seed = choose_seed(seed)
        self.optimum_moved = False  # in mid-run, so that no one optimum holds for all episodes
        self.params = with_checkpoint(params)
        self.world: World = make_world(self.params, stream(self.seed, 0))
        if isinstance(self.world, GridWorld):
            self.world.idle_one_step()
        self.seat(deal_brains(self.params, self.world, self.seed))
        rows = np.zeros((params.episodes, params.foragers), EPISODE_ROW)
        self.log = Logbook(Progress(), rows, self._judge() if judged else NO_JUDGE)

    def seat(self, brains: list[Brain]) -> None:
        self.brains, self.team = brains, team_of(brains)
        self.compiles = not any(isinstance(brain, UserBrain) for brain in brains)

    def _judge(self) -> Judge:
        brain = self.brains[0]
        if not isinstance(brain, TabularBrain) or not (solution := self.solution()):
            return NO_JUDGE
        return make_judge(brain.q[0], brain.random_ties, self.world.bodies[0].state, solution)

    @property
    def distinct_brains(self) -> list[Brain]:
        return list({id(brain): brain for brain in self.brains}.values())

    @property
    def cycles(self) -> int:
        return self.log.progress.cycles

    @property
    def episodes_done(self) -> int:
        return self.log.progress.episodes

    @property
    def finished(self) -> bool:
        return self.episodes_done == len(self.log.rows)

    @property
    def rows(self) -> np.ndarray:
        """The `EPISODE_ROW` of each finished episode and forager. A view: copy it to keep it."""
        return self.log.rows[: self.episodes_done]

    def brain_name(self, forager: int) -> str:
        return brain_name(self.params.brain[forager % len(self.params.brain)])

    def solution(self) -> Solution | None:
        """The optimum, which exists for a lone forager on the grid if the values settle."""
        try:
            return self.require_solution()
        except NoOptimumError:
            return None

    def require_solution(self) -> Solution:
        if not isinstance(self.params, GridParams) or self.params.foragers > 1:
            raise NoOptimumError("the optimum is defined for a lone forager on the grid only")
        return solution_for(self.params)

    def end_test(self) -> None:
        """Close a test episode. Memories of it are cleared, but no schedule moves on."""
        for brain in self.distinct_brains:
            if not isinstance(brain, TabularBrain):
                brain.end_episode()
        self.world.reset()

    def advance(self, episodes: int | None = None, cycles: int | None = None) -> None:
        """Run at full speed to the end, or until that many more episodes or cycles are done."""
        params, left = self.params, 2**62 if cycles is None else cycles
        last = params.episodes
        if episodes is not None:
            last = min(last, self.episodes_done + episodes)
        updates = params.foragers * (1 + params.planning_steps * ("dyna-q" in params.brain))
        block = 1 + UPDATES_AT_A_TIME // updates
        loop = run_compiled if self.compiles else run_cycles
        while left > 0 and self.episodes_done < last:
            loop(self.world, self.team, self.log, min(block, left), last)
            left -= block
