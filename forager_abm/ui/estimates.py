"""What a brain earns, with its margin of error, worked out a slice at a time."""

import math

import numpy as np

from forager_abm.core.params.runs import RunParams
from forager_abm.core.run import Run
from forager_abm.ui.driving import Driver, Trial

COMPILED_STEPS, PYTHON_STEPS = 200_000, 15_000  # by all the foragers together
FEWEST_EPISODES = 5
SEED = 0


class Estimate:
    """For a brain that learns, give the driver too: it is then tested as it is now."""

    def __init__(self, params: RunParams, learner: Driver | None = None) -> None:
        steps = PYTHON_STEPS if learner else COMPILED_STEPS
        episodes = steps / params.max_steps_per_episode / params.foragers
        self.episodes = max(FEWEST_EPISODES, math.ceil(episodes))
        params = params.but(episodes=min(self.episodes, 5000))
        self.episodes = params.episodes
        self._source = Trial(learner, params, SEED) if learner else Run(params, SEED)

    @property
    def rewards(self) -> np.ndarray:
        source = self._source
        is_trial = isinstance(source, Trial)
        return np.array(source.rewards) if is_trial else source.rows["reward"].mean(axis=1)

    @property
    def is_done(self) -> bool:
        return len(self.rewards) >= self.episodes

    def work(self, cycles: int) -> bool:
        self._source.advance(cycles=cycles)
        return not self.is_done

    def interval(self) -> tuple[float, float, float] | None:
        """The mean reward of an episode, between the ends of its 95% interval."""
        if len(rewards := self.rewards) < FEWEST_EPISODES:
            return None
        mean, margin = rewards.mean(), half_width(rewards)
        return mean - margin, mean, mean + margin
