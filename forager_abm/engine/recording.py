"""Writes down every step of a run, which is the same run for it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from forager_abm.core.contract import Observation, Row, Transition
from forager_abm.engine import interrupts
from forager_abm.jit import compiled

if TYPE_CHECKING:
    from forager_abm.engine.run import Run

type Steps = dict[str, np.ndarray]
"""By name, arrays with a row for each step of each forager."""

BUFFER_BYTES = 4_000_000


@compiled
class Probe:
    """Notes a forager's row of an array whenever it acts, and has the next probe do the same."""

    def __init__(self, source: np.ndarray, first_column: int, rest: Any) -> None:
        self.source, self.first_column = source, first_column
        if rest:
            self.rest = rest

    def note(self, forager: int, notes: np.ndarray) -> None:
        for column in range(self.source.shape[1]):
            notes[self.first_column + column] = self.source[forager, column]
        if hasattr(self, "rest"):
            self.rest.note(forager, notes)


@compiled
class Recorder:
    """Stands in for the team, and passes everything on to it.

    Compiled code cannot make a table grow, so it fills a buffer, which `drain` hands to `keep`.
    """

    def __init__(
        self, run: Run, watched: dict[str, np.ndarray], keep: Callable[[Steps], None]
    ) -> None:
        """`watched` are live arrays with a row for each forager. The first may be "features"."""
        self.team, self.env, self.keep = run.cycle.team, run.env, keep
        self.episode, self.places, width, probe = run.episodes_done + 1, {}, 0, None
        self.idle_steps = getattr(run.world, "idle_first_steps", 0) * (self.episode == 1)
        for name, array in watched.items():
            self.places[name] = slice(width, width + array.shape[1]), array.dtype
            probe = probe if name == "features" else Probe(array, width, probe)
            width += array.shape[1]
        if probe:
            self.probe = probe
        self.features = watched["features"].shape[1] if "features" in watched else 0
        self.notes = np.full((run.params.foragers, width), np.nan)

        action = (run.env.actions.dtype, run.env.actions.shape[1:])
        whole = dict.fromkeys(("episode", "step", "forager", "state"), np.int64)
        step = whole | {"action": action, "reward": float, "next_state": int, "terminated": bool}
        room = max(BUFFER_BYTES // (64 + 8 * width), 16 * run.params.foragers)
        self.steps = np.zeros(room, np.dtype(list(step.items()), align=True))  # type: ignore[arg-type]
        self.kept_notes = np.zeros((room, width))
        self.count = np.zeros(1, np.int64)  # an array, so that a drain reaches compiled code
        if run.env.actions.ndim > 1:
            self.is_continuous = True

    def act(self, observation: Observation) -> Any:
        action, notes = self.team.act(observation), self.notes[observation.forager]
        for index in range(self.features):
            notes[index] = observation.features[index]
        if hasattr(self, "probe"):
            self.probe.note(observation.forager, notes)
        return action

    def learn(self, transition: Transition) -> None:
        forager, step = transition.forager, self.steps[self.count[0]]
        step["episode"], step["step"] = self.episode, self.env.steps[forager] - self.idle_steps
        step["forager"], step["state"], step["reward"] = (
            forager,
            transition.state,
            transition.reward,
        )
        step["next_state"], step["terminated"] = transition.next_state, transition.terminated
        if hasattr(self, "is_continuous"):
            for part in range(len(transition.action)):
                step["action"][part] = transition.action[part]
        else:
            step["action"] = transition.action
        np.copyto(self.kept_notes[self.count[0]], self.notes[forager])
        self.count[0] += 1
        self.team.learn(transition)

    def end_episode(self) -> None:
        self.episode, self.idle_steps = self.episode + 1, 0
        self.team.end_episode()

    def report(self, forager: int, row: Row) -> None:
        self.team.report(forager, row)

    def make_room(self) -> int:
        """For one cycle at least. Gives how many will fit."""
        if 2 * self.count[0] > len(self.steps):
            self.drain()
        return int(len(self.steps) - self.count[0]) // len(self.notes)

    def drain(self) -> None:
        steps, notes = self.steps[: self.count[0]], self.kept_notes[: self.count[0]]
        plain = {name: steps[name].copy() for name in steps.dtype.names or ()}
        noted = {name: notes[:, at].astype(kind) for name, (at, kind) in self.places.items()}
        with interrupts.held():  # or a batch could be kept twice
            self.keep(plain | noted)
            self.count[0] = 0


def record(run: Run, keep: Callable[[Steps], None], **watched: np.ndarray) -> Recorder:
    """Record a run from now on. `keep` is given the steps in batches, and the last at a `drain`."""
    if run.recorder:
        raise ValueError("the steps are being recorded already")
    run.cycle.team = run.recorder = Recorder(run, watched, keep)
    return run.recorder


def joined(batches: list[Steps]) -> Steps:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
