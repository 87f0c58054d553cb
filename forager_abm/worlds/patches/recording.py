"""Every step of a lone forager on the patches, written down for analysis."""

from typing import NamedTuple

import numpy as np

from forager_abm.brains.recurrent import RecurrentBrain
from forager_abm.core.compiling import compilable
from forager_abm.core.run import Run
from forager_abm.core.protocols import PATCHES, Brain, Observation, Row, Transition
from forager_abm.records import Records, record
from forager_abm.worlds import PatchWorld
from forager_abm.worlds.patches import readiness


class Trace(NamedTuple):
    """As [episode, step, ...], each at the moment when the forager chose its action."""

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


@record
class Cursor:
    episode: int
    step: int


@compilable
class Recorder(NamedTuple):
    """Stands in for a brain, and passes everything on to it."""

    brain: Brain
    patches: Records
    memory: np.ndarray  # a view into the brain
    trace: Trace
    at: Cursor

    def act(self, observation: Observation) -> int:
        action = self.brain.act(observation)
        trace, episode, step = self.trace, self.at.episode, self.at.step
        trace.actions[episode, step] = action
        for index in range(PATCHES):
            patch = self.patches[index]
            trace.means[episode, step, index] = patch.mean
            trace.elapsed[episode, step, index] = patch.elapsed
            trace.intervals[episode, step, index] = patch.interval
            trace.cues[episode, step, index] = patch.cue
        for unit in range(len(self.memory)):
            trace.memory[episode, step, unit] = self.memory[unit]
        return action

    def learn(self, move: Transition) -> None:
        self.trace.rewards[self.at.episode, self.at.step] = move.reward
        self.at.step += 1
        self.brain.learn(move)

    def end_episode(self) -> None:
        self.at.episode, self.at.step = self.at.episode + 1, 0
        self.brain.end_episode()

    def report(self, forager: int, row: Row) -> None:
        self.brain.report(forager, row)


def record_last(run: Run, episodes: int, with_memory: bool = False) -> Trace:
    """Take a new run to its end, and record its last episodes."""
    assert isinstance(run.world, PatchWorld) and run.params.foragers == 1
    brain, length = run.team, run.params.max_steps_per_episode
    run.advance(cycles=(run.params.episodes - episodes) * length)
    memory = np.zeros(0, np.float32)
    if with_memory and isinstance(brain, RecurrentBrain):
        memory = brain.hidden(0)
    shape = episodes, length
    trace = Trace(
        actions=np.zeros(shape, np.int8),
        rewards=np.zeros(shape),
        memory=np.zeros((*shape, len(memory)), np.float32),
        **{name: np.zeros((*shape, PATCHES)) for name in ("means", "elapsed", "intervals", "cues")},
    )
    at = Cursor()
    at.episode = -1 if run.cycles else 0  # the next cycle closes the last unrecorded episode
    run.team = Recorder(brain, run.world.patches, memory, trace, at)
    run.advance()
    run.team = brain
    return trace
