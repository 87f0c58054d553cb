"""Mesa's DataCollector, filled from the logbook, so that both speeds give it the same rows."""

from types import SimpleNamespace

import mesa
import numpy as np

from forager_abm.engine import results
from forager_abm.engine.run import Run

REPORTERS = ("episode", "last_episode_reward", "last_episode_steps", "current_epsilon", "q_size")


class EpisodeCollector(mesa.DataCollector):
    """A row for the start, and one for each episode.

    Rewards and steps are means over the foragers. Epsilon and the Q-table's size are those of the
    first forager that has a table, and missing if none has.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(model_reporters={name: name for name in REPORTERS})
        self._learner = results.first_learner(run)
        self._episode = -1
        self.catch_up(run)

    def catch_up(self, run: Run) -> None:
        while self._episode < run.episodes_done:
            self._episode += 1
            rows = run.rows[self._episode - 1] if self._episode else np.zeros(1, run.rows.dtype)
            monitors = SimpleNamespace(
                time=float(rows[0]["cycle"]),
                episode=self._episode,
                last_episode_reward=float(rows["reward"].sum()) / len(rows),
                last_episode_steps=float(rows["steps"].sum()) / len(rows),
                current_epsilon=None,
                q_size=None,
            )
            if self._learner is not None:
                monitors.current_epsilon = self._next_epsilon(run, self._learner)
                monitors.q_size = int(rows[self._learner if self._episode else 0]["q_size"])
            super().collect(monitors)

    def collect(self, model: mesa.Model) -> None:
        """Asking by hand changes nothing: every episode is collected once, as it ends."""

    def _next_epsilon(self, run: Run, learner: int) -> float:
        if self._episode < run.episodes_done:
            return float(run.rows[self._episode, learner]["episode_epsilon"])
        return float(run.brains[learner].schedule.now.epsilon)  # type: ignore[attr-defined]
