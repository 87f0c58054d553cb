"""One run, without Mesa: light enough to make a million of."""

from typing import Any

import numpy as np

from forager_abm.brains.baselines import OptimalBrain
from forager_abm.brains.bayes import BayesBrain
from forager_abm.brains.tabular import TabularBrain
from forager_abm.brains.team import team_of
from forager_abm.brains.user import UserBrain
from forager_abm.chance import stream
from forager_abm.engine.cycle import Logbook, Progress, run_compiled, run_cycles
from forager_abm.engine.dealing import brain_name, deal_brains, optimal_policies, with_checkpoint
from forager_abm.engine.judge import NO_JUDGE, Judge, make_judge
from forager_abm.engine.optimum import Solution, solution_for
from forager_abm.params import GridParams, PatchParams, RunParams, Seed, choose_seed
from forager_abm.params.tasks import GridTask
from forager_abm.protocols import EPISODE_ROW, Brain
from forager_abm.worlds import GridWorld, PatchWorld, World, make_world
from forager_abm.worlds.grid import make_grid
from forager_abm.worlds.patches import patch_rules
from forager_abm.worlds.solver import NoOptimumError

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
        self._seat(deal_brains(self.params, self.world, self.seed))
        rows = np.zeros((params.episodes, params.foragers), EPISODE_ROW)
        self.log = Logbook(Progress(), rows, self._judge() if judged else NO_JUDGE)

    def _seat(self, brains: list[Brain]) -> None:
        self.brains, self.team = brains, team_of(brains)
        self.compiles = not any(isinstance(brain, UserBrain) for brain in brains)

    def _judge(self) -> Judge:
        brain = self.brains[0]
        if not isinstance(brain, TabularBrain) or not (solution := self.solution()):
            return NO_JUDGE
        return make_judge(brain.q[0], brain.random_ties, int(self.world.homes[0]), solution)  # type: ignore[union-attr]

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
        for brain in self._distinct_brains():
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

    def change(self, **changes: Any) -> None:
        """Change parameters in mid-run, and keep what has been learnt. An error changes none."""
        params = self._changed_params(changes)
        retuned = {id(brain): _retuned(brain, params) for brain in self._distinct_brains()}
        self._seat([retuned[id(brain)] for brain in self.brains])
        changed = {name for name, value in params if value != dict(self.params)[name]}
        if (
            "epsilon" in changes or {"epsilon", "schedule"} & changed
        ) and params.schedule == "decay":
            for brain in retuned.values():
                if isinstance(brain, TabularBrain):
                    brain.schedule.now.epsilon = params.epsilon
        self.params, self.world = params, _under_new_rules(self.world, params)
        self.optimum_moved |= bool(self.cycles and changed & {"gamma", *GridTask.model_fields})
        if params.episodes != len(self.log.rows):
            self._resize_log(params.episodes)
        self.log = self.log._replace(judge=NO_JUDGE)

    def _resize_log(self, episodes: int) -> None:
        if self.finished:  # back to training, perhaps from the middle of a test
            self.end_test()
        rows = np.zeros((episodes, self.params.foragers), EPISODE_ROW)
        rows[: self.episodes_done] = self.rows
        self.log = self.log._replace(rows=rows)

    def _distinct_brains(self) -> list[Brain]:
        """One that can refuse a change comes first, before any other has taken it."""
        distinct = {id(brain): brain for brain in self.brains}.values()
        return sorted(distinct, key=lambda brain: not isinstance(brain, OptimalBrain))

    def _changed_params(self, changes: dict[str, Any]) -> RunParams:
        old = self.params
        new = old.but(**changes)
        live = {name for name, control in old.controls().items() if control.live} | {"map"}
        if fixed := [name for name, value in new if name not in live and value != dict(old)[name]]:
            raise ValueError(f"{', '.join(fixed)} cannot change in mid-run: make a new model")
        if old.episodes != new.episodes <= self.episodes_done:
            raise ValueError(f"episodes must be more than the {self.episodes_done} already done")
        maps = [params.map for params in (old, new) if isinstance(params, GridParams)]
        if len({(grid_map.width, grid_map.height) for grid_map in maps}) > 1:
            raise ValueError("map cannot change its size in mid-run: make a new model")
        return new


def _retuned(brain: Any, params: RunParams) -> Any:
    if isinstance(brain, TabularBrain):
        return brain.retuned(params)
    if isinstance(brain, OptimalBrain) and isinstance(params, GridParams):
        return OptimalBrain(optimal_policies(params))
    if isinstance(brain, BayesBrain) and isinstance(params, PatchParams):
        return brain._replace(push_cost=params.push_cost)
    return brain


def _under_new_rules(old: World, params: RunParams) -> World:
    if isinstance(old, PatchWorld) and isinstance(params, PatchParams):
        if params.obs_std is not None:
            old.episode.obs_std = params.obs_std
        return old._replace(rules=patch_rules(params))
    assert isinstance(old, GridWorld) and isinstance(params, GridParams)
    world = make_grid(params, old.rng)._replace(order=old.order)
    world.carry_on_from(old)
    return world
