"""Mesa's DataCollector, filled from the logbook, so that both speeds give it the same rows."""

from types import SimpleNamespace

import mesa
import numpy as np

from forager_abm.core import results
from forager_abm.core.run import Run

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
        if self._episode == run.episodes_done:
            return
        rows = run.rows[max(self._episode, 0) :]
        if self._episode < 0:
            rows = np.concatenate([np.zeros((1, rows.shape[1]), rows.dtype), rows])  # the start
        epsilons = q_sizes = [None] * len(rows)
        if self._learner is not None:  # an episode's end shows the next one's epsilon
            now = run.brains[self._learner].schedule.now  # type: ignore[attr-defined]
            epsilons = [*rows["episode_epsilon"][1:, self._learner].tolist(), now.epsilon]
            q_sizes = rows["q_size"][:, self._learner].tolist()
        means = (rows[name].mean(axis=1).tolist() for name in ("reward", "steps"))
        for time, *values in zip(
            rows["cycle"][:, 0].tolist(), *means, epsilons, q_sizes, strict=True
        ):
            self._episode += 1
            monitors = dict(zip(REPORTERS, [self._episode, *values], strict=True))
            super().collect(SimpleNamespace(time=float(time), **monitors))

    def collect(self, model: mesa.Model) -> None:
        """Asking by hand changes nothing: every episode is collected once, as it ends."""
