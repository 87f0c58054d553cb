"""The adapter for `ppo` and `recurrent`, which act step by step and learn a batch at a time."""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from forager_abm.core.checkpoints import Checkpoint
from forager_abm.core.contract import BrainSetup
from forager_abm.learning.adapter import BrainAdapter
from forager_abm.learning.collecting import BatchCollector, ChoicesCollector, NormalCollector
from forager_abm.learning.roster import AgentRecord
from forager_abm.learning.spaces import Actions, Bounded, MultipleChoice
from forager_abm.params.declaring import Params
from forager_abm.training.ppo import PPO, Experience
from forager_abm.training.threads import inside_a_model
from forager_abm.usercode.guard import Guard

SLOWEST_PACE = 0.05
READ_AT_EACH_UPDATE = {"learning_rate", "half_pace_at", "entropy", "clip", "value_weight", "epochs"}
READ_AT_EACH_UPDATE |= {"minibatches", "gae_lambda", "max_grad_norm", "sequence_length"}


class PPOAdapter(BrainAdapter):
    def __init__(self, cls: type, setup: BrainSetup, guard: Guard, actions: Actions) -> None:
        self.settings, self.actions = setup.params.checked, actions
        self.is_vector = isinstance(actions, MultipleChoice | Bounded)
        outputs = actions.sizes if isinstance(actions, MultipleChoice) else actions.count
        with inside_a_model():
            self.trainer = PPO(
                self.settings, setup.features, outputs, setup.rng, isinstance(actions, Bounded)
            )
        super().__init__(cls, setup, guard)

    def make(self, setup: BrainSetup) -> BatchCollector:
        settings, weights = self.settings, self.trainer.weights()
        saved = Checkpoint("", settings.brain, {"params": dict(settings)}, weights)
        params: Any = SimpleNamespace(checkpoint=saved)
        world = SimpleNamespace(continuous=isinstance(self.actions, Bounded))
        actor = self.cls(replace(setup, params=params, world=world))
        arguments = actor, setup, settings.batch_size, settings.gamma
        if isinstance(self.actions, MultipleChoice):
            return ChoicesCollector(self.actions.sizes, *arguments)
        return (
            NormalCollector(weights, *arguments) if world.continuous else BatchCollector(*arguments)
        )

    def set_greedy(self, greedy: bool) -> None:
        """PPO can learn only from actions that it has drawn."""
        self.modes = (True, False), (greedy, not greedy)
        self.in_python().greedy = greedy

    def decide(
        self,
        record: AgentRecord,
        state: int,
        features: np.ndarray,
        mask: np.ndarray | None,
        learning: bool,
    ) -> Any:
        action = super().decide(record, state, features, None if self.is_vector else mask, learning)
        if self.has_full_batch():
            self.improve()
        return self.chosen(record.forager, action) if self.is_vector else action

    def learn(
        self, record: AgentRecord, state: int, features: np.ndarray, terminated: bool
    ) -> None:
        super().learn(record, state, features, terminated)
        if self.has_full_batch():
            self.improve()

    def chosen(self, foragers: Any, numbers: np.ndarray) -> np.ndarray:
        return (self.brain.drawn[foragers] if self.is_vector else numbers).copy()

    def changeable(self, params: Params) -> set[str]:
        return READ_AT_EACH_UPDATE

    def _brain_edits(self, params: Any, names: set[str], new_guard: Callable[[], Guard]) -> Any:
        def edit() -> None:
            self.settings = self.trainer.settings = params

        return [edit]

    def has_full_batch(self) -> bool:
        return self.brain.is_full()  # type: ignore[no-any-return]

    def improve(self) -> None:
        collector = self.in_python()
        experience = experience_of(collector, self.settings.sequence_length)
        pace = share_left(collector.scales.count, self.settings.half_pace_at)
        with inside_a_model():
            self.trainer.learn(experience, pace)
        collector.load(self.trainer.weights())
        collector.begin_batch()


def share_left(steps: int, half_pace_at: int) -> float:
    """The share of the learning rate to use. It never reaches 0, as the model may yet change."""
    return max(SLOWEST_PACE, half_pace_at / (half_pace_at + steps))


def experience_of(collector: BatchCollector, longest: int) -> Experience:
    """Sorts the agents' steps, which came mixed, into columns that each hold one agent's."""
    steps, scales, count = collector.steps, collector.scales, collector.filled[0]
    step, sequence = places_of(steps.lives[:count], longest)
    firsts = np.flatnonzero(step == 0)
    shape = step.max() + 1, sequence.max() + 1

    def in_columns(rows: np.ndarray, padding: float = 0) -> np.ndarray:
        columns = np.full(shape + rows.shape[1:], padding, rows.dtype)
        columns[step, sequence] = rows[:count]
        return columns

    inputs = np.zeros((shape[0] + 1, shape[1], steps.features.shape[1]), np.float32)
    inputs[step + 1, sequence] = scales.of(collector.next_features[:count])
    inputs[0, sequence[firsts]] = scales.of(steps.features[firsts])
    memory = np.zeros((shape[1], steps.memories.shape[1]), np.float32)
    memory[sequence[firsts]] = steps.memories[firsts]
    rewards = collector.rewards / scales.reward_unit(
        collector.rewards[:count], steps.returns[:count]
    )
    return Experience(
        inputs,
        in_columns(collector.actions),
        in_columns(rewards.astype(np.float32)),
        in_columns(collector.terminated),
        in_columns(np.ones(len(step), np.bool_)),
        np.stack(np.split(memory, 2, axis=1))[None] if memory.size else None,
        None if steps.allowed[:count].all() else in_columns(steps.allowed, padding=True),
    )


def places_of(lives: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its step in a sequence, and which sequence that is."""
    order = np.argsort(lives, kind="stable")
    in_order = lives[order]
    steps = (np.arange(len(lives)) - np.searchsorted(in_order, in_order)) % longest
    step, sequence = np.empty_like(order), np.empty_like(order)
    step[order], sequence[order] = steps, np.cumsum(steps == 0) - 1
    return step, sequence
