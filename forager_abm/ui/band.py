"""One setting over 100 seeds, worked out a slice at a time."""

import numpy as np

from forager_abm.engine.changing import change
from forager_abm.engine.run import Run
from forager_abm.ui.session import Stage
from forager_abm.ui.view import View

SEEDS = 100


class Band:
    """Changes in mid-run are made again for each seed, after as many episodes."""

    def __init__(self, stages: list[Stage], first_seed: int, view: View) -> None:
        self.stages, self.first_seed, self.seeds_done = stages, first_seed, 0
        shape = SEEDS, stages[-1].params.episodes
        self.curves = {column: np.zeros(shape, np.float32) for column in view.columns().values()}
        self._by_episode = view.by_episode
        self._run: Run | None = None
        self._ahead: list[Stage] = []

    @property
    def is_done(self) -> bool:
        return self.seeds_done == SEEDS

    def work(self, cycles: int) -> bool:
        if not (run := self._run):
            run = self._run = Run(self.stages[0].params, self.first_seed + self.seeds_done)
            self._ahead = self.stages[1:]
        while self._ahead and self._ahead[0].episode <= run.episodes_done:
            now, wanted = run.params.values, self._ahead.pop(0).params.values
            change(run, **{name: one for name, one in wanted.items() if str(one) != str(now[name])})
        until = self._ahead[0].episode if self._ahead else run.params.episodes
        run.advance(until - run.episodes_done, cycles)
        if run.finished and not self._ahead:
            for column, curves in self.curves.items():
                curves[self.seeds_done] = self._by_episode(run.rows, column)
            self._run, self.seeds_done = None, self.seeds_done + 1
        return not self.is_done
