"""Eligibility traces: how much of the credit for a surprise goes to each recent move.

The book keeps a trace for every state and action, and goes through them all in each step. Here only
those that have not faded are listed, so a step costs no more in a larger world.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from forager_abm.brains.explaining import bellman_lines, term
from forager_abm.brains.tabular import TabularBrain, paths_followed
from forager_abm.core.contract import BrainSetup, Transition
from forager_abm.jit import compiled, exact_kernel
from forager_abm.jit.portable import all_at_once
from forager_abm.params.declaring import SHARE, Control

# A trace is dropped at this strength. It is tiny because, while the other values are all 0, even
# the smallest update decides which action is best.
FADED = 1e-30
MAX_TRACES = 1000  # beyond these the oldest is dropped

TraceDecay = Annotated[
    float,
    Field(ge=0, le=1, description="λ: traces fade by gamma times this in each step."),
    Control("Trace Decay (λ)", "RL", SHARE),
]


@compiled
class WithTraces(TabularBrain):
    """Replacing traces: a move that is made again goes back to 1, and no higher."""

    grows_at_the_end = ("trace_moves", "trace_strengths")  # when a Learner meets more states

    def __init__(self, setup: BrainSetup, trace_decay: TraceDecay = 0.9, **keywords: Any) -> None:
        super().__init__(setup, **keywords)
        self.trace_decay, paths = trace_decay, paths_followed(self, setup)
        room = min(self.q.size + 1, MAX_TRACES)  # a move has one trace at most
        # For each path, the oldest first: a move, as state * actions + action, and its trace.
        self.trace_moves = np.zeros((paths, room), np.uint32)
        self.trace_strengths = np.zeros((paths, room))
        self.trace_counts = np.zeros(paths, np.int64)
        self.has_ended = np.zeros(paths, np.bool_)

    def update(self, transition: Transition, next_value: float) -> None:
        """The move just made has the usual update, and each earlier one a share of that."""
        super().update(transition, next_value)
        change, fade = self.new_value - self.old_value, self.gamma * self.trace_decay
        path = transition.forager % len(self.trace_counts)
        moves, strengths = self.trace_moves[path], self.trace_strengths[path]
        count = 0 if self.has_ended[path] else int(self.trace_counts[path])
        move = transition.state * self.q.shape[1] + transition.action
        self.trace_counts[path] = pass_back(self.q, moves, strengths, count, move, change, fade)
        self.has_ended[path] = transition.terminated

    def cut_traces(self, forager: int) -> None:
        self.trace_counts[forager % len(self.trace_counts)] = 0

    @property
    def traces(self) -> np.ndarray:
        """The book's table z, as it was in the last update. Of several foragers', the largest."""
        table = np.zeros(self.q.size)
        is_kept = np.arange(self.trace_moves.shape[1]) < self.trace_counts[:, None]
        np.maximum.at(table, self.trace_moves[is_kept], self.trace_strengths[is_kept])
        return table.reshape(self.q.shape)

    def end_episode(self) -> None:
        super().end_episode()
        self.has_ended.fill(True)

    def explain(self, transition: Transition) -> list[str]:
        earlier = self.trace_counts[transition.forager % len(self.trace_counts)] - 1
        change = term(self.new_value - self.old_value)
        remark = f"Earlier moves: {earlier}. Each gains its trace × {change}."
        return bellman_lines(self, transition, remark if earlier > 0 else "No earlier traces.")

    @classmethod
    def step_cost(cls, params: Any) -> float:
        return 8

    @classmethod
    def parameters_in_use(cls, params: Any) -> tuple[str, ...]:
        return *super().parameters_in_use(params), "trace_decay"


@exact_kernel(lambda q, moves, strengths, count, *_: count / 12)
def pass_back(
    q: np.ndarray,
    moves: np.ndarray,
    strengths: np.ndarray,
    count: int,
    move: int,
    change: float,
    fade: float,
) -> int:
    """z ← γ λ z and Q ← Q + α δ z, then z(s, a) ← 1. Gives how many traces are left."""
    values, latest, repeat = q.reshape(-1), np.uint64(move), -1
    if count == len(moves):
        count = drop(0, moves, strengths, count)
    for index in all_at_once(count):
        strengths[index] *= fade
        repeat += np.sum((moves[index] == latest) * (index + 1))  # an `if` would be slower
    if repeat >= 0:  # the new trace replaces that one
        count = drop(repeat, moves, strengths, count)
    while count and strengths[0] <= FADED:
        count = drop(0, moves, strengths, count)
    for index in all_at_once(count):
        values[moves[index]] += change * strengths[index]
    moves[count], strengths[count] = latest, 1.0
    return count + 1


def drop(index: int, moves: np.ndarray, strengths: np.ndarray, count: int) -> int:
    for earlier in all_at_once(np.uint64(index), np.uint64(count - 1)):  # unsigned is quicker
        later = earlier + np.uint64(1)
        moves[earlier], strengths[earlier] = moves[later], strengths[later]
    return count - 1
