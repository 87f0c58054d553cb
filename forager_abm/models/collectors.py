"""Mesa's DataCollector, filled from the history, so that both speeds give it the same rows."""

from types import SimpleNamespace
from typing import Any

import mesa
import numpy as np

from forager_abm import results
from forager_abm.engine.run import Run

REPORTERS = ("episode", "last_episode_reward", "last_episode_steps", "current_epsilon", "q_size")


class EpisodeCollector(mesa.DataCollector):
    """A row for the start, and one for each episode, or for each step of several episodes.

    Rewards and steps are means over the foragers. Epsilon and the Q-table's size are those of the
    first forager that reports them, and missing if none does.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(model_reporters={name: name for name in REPORTERS})
        learners = np.flatnonzero(results.has_column(run, "episode_epsilon"))
        self._learner = int(learners[0]) if len(learners) else None
        self._episode = -1

    def catch_up(self, run: Run, steps: list[tuple[float, int]] | None) -> None:
        """`steps` has the time and the episodes done at each step, if a step is whole episodes."""
        if self._episode == run.episodes_done:
            return
        if steps is None:
            first = max(self._episode, 0)
            times = run.rows["cycle"][first:, 0].tolist()
            due = [(0, 0)] * (self._episode < 0) + list(
                zip(times, range(first + 1, 2**62), strict=False)
            )
        else:
            due = steps[len(self._collection_steps) :]  # type: ignore[assignment]
        for time, episode in due:
            super().collect(SimpleNamespace(time=float(time), **self._monitors(run, episode)))
        self._episode = run.episodes_done

    def _monitors(self, run: Run, episode: int) -> dict[str, Any]:
        monitors: dict[str, Any] = dict.fromkeys(REPORTERS) | {"episode": episode}
        rows, learner = run.rows, self._learner
        if episode:
            for name in ("reward", "steps"):
                values = rows[name][episode - 1].tolist()
                monitors[f"last_episode_{name}"] = sum(values) / len(values)
        if learner is not None:  # as in GAMA, this is the epsilon of the next episode
            is_latest = episode == len(rows)
            epsilon = (
                run.brains[learner].epsilon
                if is_latest
                else rows["episode_epsilon"][episode, learner]
            )
            monitors["current_epsilon"] = float(epsilon)
            monitors["q_size"] = int(rows["q_size"][episode - 1, learner]) if episode else 0
        return monitors

    def collect(self, model: mesa.Model) -> None:
        """Does nothing, since every episode is already collected once, as it ends."""
