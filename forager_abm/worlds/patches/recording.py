"""Every step of a lone forager on the patches, written down for analysis."""

from typing import Any, NamedTuple

import numpy as np

from forager_abm.core.compiling import compiled
from forager_abm.core.protocols import Observation, Row, Transition
from forager_abm.core.run import Run
from forager_abm.worlds.patches.rules import PATCHES, readiness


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


@compiled
class Recorder:
    """Stands in for the team, and passes everything on to it."""

    def __init__(self, run: Run, episodes: int, memory: np.ndarray) -> None:
        self.team, self.world, self.live_memory = run.cycle.team, run.world, memory
        shape = episodes, run.params.max_steps_per_episode
        self.actions, self.rewards = np.zeros(shape, np.int8), np.zeros(shape)
        self.means, self.elapsed, self.intervals, self.cues = np.zeros((4, *shape, PATCHES))
        self.memory = np.zeros((*shape, len(memory)), np.float32)
        self.episode = -1 if run.cycles else 0  # the next cycle closes the last unrecorded episode
        self.step = 0

    def act(self, observation: Observation) -> Any:
        action = self.team.act(observation)
        world, episode, step = self.world, self.episode, self.step
        for patch in range(PATCHES):
            self.means[episode, step, patch] = world.means[patch]
            self.elapsed[episode, step, patch] = world.elapsed[patch]
            self.intervals[episode, step, patch] = world.intervals[patch]
            self.cues[episode, step, patch] = world.cues[patch]
        np.copyto(self.memory[episode, step], self.live_memory)
        return action

    def learn(self, transition: Transition) -> None:
        self.actions[self.episode, self.step] = transition.action
        self.rewards[self.episode, self.step] = transition.reward
        self.step += 1
        self.team.learn(transition)

    def end_episode(self) -> None:
        self.episode, self.step = self.episode + 1, 0
        self.team.end_episode()

    def report(self, forager: int, row: Row) -> None:
        self.team.report(forager, row)


def record_last(run: Run, episodes: int, with_memory: bool = False) -> Trace:
    """Take a lone forager's new run to its end, and record its last episodes."""
    run.advance(cycles=(run.params.episodes - episodes) * run.params.max_steps_per_episode)
    (brain,) = run.brains
    has_memory = with_memory and hasattr(brain, "memory")
    recorder = Recorder(run, episodes, brain.memory(0) if has_memory else np.zeros(0, np.float32))
    run.cycle.team = recorder
    run.advance()
    run.cycle.team = recorder.team
    return Trace(*(getattr(recorder, name) for name in Trace._fields))
