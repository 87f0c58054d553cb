"""What a brain earns, with its margin of error, worked out a slice at a time."""

import numpy as np

from forager_abm.engine.run import Run
from forager_abm.engine.testing import run_tests
from forager_abm.intervals import estimate
from forager_abm.params.runs import RunParams
from forager_abm.ui.driving import Driver, understudy

COMPILED_STEPS, PYTHON_STEPS = 200_000, 15_000  # by all the foragers together
FEWEST_EPISODES, MOST_EPISODES = 5, 4000
SEED = 0


class Measurement:
    """For a brain that learns, give the driver too: it is then tested as it is now."""

    def __init__(self, params: RunParams, learner: Driver | None = None) -> None:
        self.is_test, self.length = learner is not None, params.max_steps_per_episode
        params = params.but(episodes=MOST_EPISODES)
        self.run = understudy(learner, params, SEED) if learner else Run(params, SEED)
        steps = COMPILED_STEPS if self.run.guard.compiles and not learner else PYTHON_STEPS
        episodes = steps // (self.length * params.foragers)
        self.episodes = min(max(episodes, FEWEST_EPISODES), MOST_EPISODES)
        self.rewards: list[float] = []  # of each episode, as the foragers' mean

    @property
    def is_done(self) -> bool:
        return len(self.rewards) >= self.episodes

    def work(self, cycles: int) -> bool:
        try:
            if self.is_test:
                rows = run_tests(self.run, 1, compiles=False)
            else:
                self.run.advance(self.episodes - len(self.rewards), cycles)
                rows = self.run.rows[len(self.rewards) :]
        except Exception:
            self.episodes = 0  # a user's brain that raises is not tried again
            raise
        self.rewards += rows["reward"].mean(axis=1).tolist()
        return not self.is_done

    def rate(self) -> tuple[float, float, float] | None:
        """The reward per step of a whole episode, between the ends of its 95% interval."""
        if len(rewards := self.rewards) < FEWEST_EPISODES:
            return None
        mean, low, high, _ = estimate(np.divide(rewards, self.length))
        return low, mean, high
