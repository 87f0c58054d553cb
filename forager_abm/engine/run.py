"""One run, without Mesa: light enough to make a million of."""

import time
from typing import Any

import numpy as np

from forager_abm.core.contract import Settings
from forager_abm.core.draws import stream
from forager_abm.core.offers import (
    has_transitions,
    may_read,
    table_of,
)
from forager_abm.engine import interrupts
from forager_abm.engine.cycle import Cycle
from forager_abm.engine.environment import IllegalActionError
from forager_abm.engine.making import deal_brains, make_environment
from forager_abm.engine.optimality import Judge, TableJudge
from forager_abm.engine.rows import row_layout
from forager_abm.engine.team import distinct, team_of
from forager_abm.jit.calling import Caller
from forager_abm.params.declaring import Seed, choose_seed
from forager_abm.params.runs import RunParams
from forager_abm.solver.optimum import Solution, solution_for
from forager_abm.solver.value_iteration import NoOptimumError
from forager_abm.usercode.errors import UserCodeError
from forager_abm.usercode.guard import Guard
from forager_abm.usercode.loading import label_of

SECONDS_AT_A_TIME = 0.05  # compiled code cannot hear Ctrl-C, so it returns about this often


class Run:
    """A world, its brains and their history.

    `judged` checks the greedy policy against the optimum after each episode, where there is one.
    """

    def __init__(self, params: RunParams, seed: Seed = None, *, judged: bool = False) -> None:
        self.params, self.seed, self.settings = params, choose_seed(seed), Settings(params)
        self.optimum_moved = False  # by a change in mid-run, so that none holds for all episodes
        self.guard = Guard(params.world_class, params.brain_classes, self.seed)
        self._solved: tuple[Any, Any] = None, None  # the last solution, with its parameters
        features = any(may_read(brain, "features") for brain in params.brain_classes)
        solution = self.solution() if judged else None
        with self.guard:
            rng = stream(self.seed, 0)
            self.env = make_environment(params, rng, params.foragers, self.settings, features)
            self.world = self.env.world
            self.brains = deal_brains(params, self.settings, self.env, self.seed)
        if idle := getattr(self.world, "idle_first_steps", 0):
            self.env.clock = self.env.steps[:] = idle
        layout = row_layout(params.world_class, params.brain_classes)
        rows = np.zeros((params.episodes, params.foragers), layout)
        self.cycle = Cycle(self.env, team_of(self.brains), rows, self.judge_by(solution))
        self.recorder: Any = None  # of every step, once `recording.record` is called

    def judge_by(self, solution: Solution | None) -> Judge:
        if self.table(0) is None or self.params.foragers > 1 or not has_transitions(self.world):
            return Judge()
        return TableJudge(self.brains[0], solution)

    @property
    def cycles(self) -> int:
        return self.cycle.cycles

    @property
    def episodes_done(self) -> int:
        return self.cycle.episodes

    @property
    def finished(self) -> bool:
        return self.cycle.episodes == len(self.cycle.rows)

    @property
    def rows(self) -> np.ndarray:
        """A row for each finished episode and forager. A view: copy it to keep it."""
        return self.cycle.rows[: self.cycle.episodes]

    def brain_name(self, forager: int) -> str:
        return label_of(self.params.brain[forager % len(self.params.brain)])

    def table(self, forager: int) -> np.ndarray | None:
        """This forager's own Q-values, if its brain has any."""
        return table_of(self.brains[forager], self.env.state_count, self.env.action_count)

    def solution(self) -> Solution | None:
        """The optimum, which exists for a lone forager in a world that can be solved."""
        try:
            return self.require_solution()
        except NoOptimumError:
            return None

    def require_solution(self) -> Solution:
        if self.params.foragers > 1:
            raise NoOptimumError("the optimum is defined for a lone forager only")
        if self._solved[0] is not self.params:
            self._solved = self.params, solution_for(self.params)
        return self._solved[1]  # type: ignore[no-any-return]

    def end_test(self) -> None:
        """Close a test episode. Memories of it are cleared, but no built-in schedule moves on."""
        for brain in distinct(self.brains):
            if ending := getattr(brain, "end_test", getattr(brain, "end_episode", None)):
                ending()
        self.env.reset()

    def advance(self, episodes: int | None = None, cycles: int | None = None) -> None:
        """Run at full speed to the end, or until that many more episodes or cycles are done.

        Whoever keeps the run after Ctrl-C calls this inside `interrupts.held`.
        """
        left, last = 2**62 if cycles is None else cycles, self.params.episodes
        if episodes is not None:
            last = min(last, self.episodes_done + episodes)
        if left <= 0 or self.episodes_done >= last:
            return
        block = 1 + 64 // self.params.foragers
        try:
            with self.guard, Caller(self.cycle, self.guard.compiles) as call:
                while left > 0 and not interrupts.is_pending():
                    began = time.perf_counter()
                    room = self.recorder.make_room() if self.recorder else left
                    if call("run", count := min(block, left, room), last):
                        return
                    left -= count
                    pace = SECONDS_AT_A_TIME / (time.perf_counter() - began + 1e-9)
                    block = max(1, int(count * min(pace, 32)))
        except IllegalActionError as error:
            raise self.blame_for(error) from None

    def blame_for(self, error: IllegalActionError) -> UserCodeError:
        forager, action = error.args
        name = type(self.brains[forager]).__name__
        return UserCodeError(
            f"brain {name} chose the action {action!r}, but {self.env.legal_actions()}"
        )
