"""Every step of a lone forager on the patches, recorded for analysis."""

from typing import NamedTuple

import numpy as np

from forager_abm.engine.recording import Steps, joined, record
from forager_abm.engine.run import Run
from forager_abm.worlds.patches.rules import readiness

HIDDEN = ("means", "elapsed", "intervals", "cues")


class Trace(NamedTuple):
    """Arrays indexed by episode and step, as things were when the forager chose its action."""

    actions: np.ndarray
    rewards: np.ndarray
    means: np.ndarray  # this and the next three: [episode, step, patch]
    elapsed: np.ndarray
    intervals: np.ndarray
    cues: np.ndarray
    memory: np.ndarray  # the LSTM's output, if asked for

    @property
    def readiness(self) -> np.ndarray:
        """The noise-free cues."""
        return readiness(self.elapsed, self.intervals)


def record_last(run: Run, episodes: int, with_memory: bool = False) -> Trace:
    """Take a lone forager's new run to its end, and record its last episodes."""
    length, (brain,) = run.params.max_steps_per_episode, run.brains
    run.advance(cycles=(run.params.episodes - episodes) * length)
    watched = {name: getattr(run.world, name)[None] for name in HIDDEN}
    has_memory = with_memory and hasattr(brain, "memory")
    watched["memory"] = brain.memory(0)[None] if has_memory else np.zeros((1, 0), np.float32)
    batches: list[Steps] = []
    recorder = record(run, batches.append, **watched)
    run.advance()
    recorder.drain()
    steps = joined(batches)
    hidden = (steps[name].astype(float) for name in HIDDEN)
    parts = steps["action"].astype(np.int8), steps["reward"], *hidden, steps["memory"]
    return Trace(*(part.reshape(episodes, length, *part.shape[1:]) for part in parts))
