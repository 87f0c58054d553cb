"""What a brain earns, with its margin of error, worked out a slice at a time."""

import numpy as np

from forager_abm.core.params.runs import RunParams
from forager_abm.core.run import Run
from forager_abm.intervals import estimate
from forager_abm.ui.driving import Driver, Trial

COMPILED_STEPS, PYTHON_STEPS = 200_000, 15_000  # by all the foragers together
FEWEST_EPISODES, MOST_EPISODES = 5, 4000
SEED = 0


class Measurement:
    """For a brain that learns, give the driver too: it is then tested as it is now."""

    def __init__(self, params: RunParams, learner: Driver | None = None) -> None:
        self._source = (
            Trial(learner, params, SEED)
            if learner
            else Run(params.but(episodes=MOST_EPISODES), SEED)
        )
        is_quick = isinstance(self._source, Run) and self._source.guard.compiles
        self.length = params.max_steps_per_episode
        episodes = (COMPILED_STEPS if is_quick else PYTHON_STEPS) // (self.length * params.foragers)
        self.episodes = min(max(episodes, FEWEST_EPISODES), MOST_EPISODES)

    @property
    def rewards(self) -> np.ndarray:
        if isinstance(source := self._source, Trial):
            return np.array(source.rewards)
        return source.rows["reward"][: self.episodes].mean(axis=1)

    @property
    def is_done(self) -> bool:
        return len(self.rewards) >= self.episodes

    def work(self, cycles: int) -> bool:
        try:
            self._source.advance(cycles=cycles)
        except Exception:
            self.episodes = 0  # a user's brain that raises is not tried again
            raise
        return not self.is_done

    def rate(self) -> tuple[float, float, float] | None:
        """The reward per step of a whole episode, between the ends of its 95% interval."""
        if len(rewards := self.rewards) < FEWEST_EPISODES:
            return None
        mean, low, high, _ = estimate(rewards / self.length)
        return low, mean, high
