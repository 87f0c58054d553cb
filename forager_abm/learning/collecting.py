"""Lets a network act, and keeps each step for PPO to learn from.

Saved learners name the attributes of these classes, so those cannot be renamed.
"""

from typing import Any

import numpy as np

from forager_abm.brains.choosing import first_best
from forager_abm.brains.policy import encode
from forager_abm.brains.replay import copy
from forager_abm.core.contract import BrainSetup, Observation, Transition
from forager_abm.core.draws import weighted
from forager_abm.jit import compiled

STEPS_PER_AGENT = 4  # at least, in a batch: most of its actions must be the latest policy's
FIRST_BATCH, MOST_DEVIATIONS = 256, 10.0


@compiled
class Normalizer:
    """Running means and spreads, to bring features and rewards of any size near 1."""

    def __init__(self, features: int) -> None:
        self.count, self.mean, self.square = 0, np.zeros(features), np.zeros(features)
        self.least, self.most = np.full(features, np.inf), np.full(features, -np.inf)
        self.factor = np.ones(features)
        self.return_square = self.largest_reward = 0.0

    def apply(self, features: np.ndarray, scaled: np.ndarray) -> None:
        for index in range(len(features)):
            scaled[index] = deviations(features[index], self.mean[index], self.factor[index])

    def of(self, features: np.ndarray) -> np.ndarray:
        """The same, for a whole batch."""
        return deviations(features, self.mean, self.factor).astype(np.float32)

    def reward_unit(self, rewards: np.ndarray, returns: np.ndarray) -> float:
        """The usual size of a discounted return, with this batch's counted in."""
        share = len(returns) / (self.count + len(returns))
        self.return_square += share * (float(np.mean(returns**2)) - self.return_square)
        self.largest_reward = max(self.largest_reward, float(np.abs(rewards).max()))
        return max(self.return_square**0.5, self.largest_reward / 2) or 1.0  # type: ignore[no-any-return]

    def follow(self, features: np.ndarray) -> None:
        self.count += len(features)
        share, moved = len(features) / self.count, features.mean(axis=0) - self.mean
        self.mean += share * moved
        self.square += share * (features.var(axis=0) + (1 - share) * moved**2 - self.square)
        self.least = np.minimum(self.least, features.min(axis=0))
        self.most = np.maximum(self.most, features.max(axis=0))
        # A flag that is seldom raised has a tiny deviation, so its range counts too.
        spread = np.maximum(np.sqrt(self.square), (self.most - self.least) / 4)
        self.factor = 1 / np.where(self.most > self.least, spread, 1.0)


@compiled
class StepRows:
    """A row for each step, in the order in which their outcomes came."""

    def __init__(self, rows: int, setup: BrainSetup, memory: int) -> None:
        self.features = np.zeros((rows, setup.features))
        self.allowed = np.ones((rows, setup.actions), np.bool_)
        self.memories = np.zeros((rows, memory), np.float32)  # before the step
        self.lives = np.zeros(rows, np.int64)  # steps that follow one another have the same number
        self.returns = np.zeros(rows)  # discounted, up to and with this step


@compiled
class BatchCollector:
    grows_at_the_end = ("steps", "actions", "rewards", "next_features", "terminated")

    def __init__(self, actor: Any, setup: BrainSetup, batch_size: int, gamma: float) -> None:
        self.actor, self.gamma, self.scales = actor, gamma, Normalizer(setup.features)
        self.allowed = np.ones((1, setup.actions), np.bool_)
        self.scaled = np.zeros(setup.features)
        rows, memory = max(batch_size, STEPS_PER_AGENT * setup.foragers), actor.memories[0].size
        self.last = StepRows(setup.foragers, setup, memory)  # each forager's, awaiting its outcome
        self.steps = StepRows(rows, setup, memory)
        self.actions, self.rewards = np.zeros(rows, np.int64), np.zeros(rows)
        self.next_features = np.zeros((rows, setup.features))
        self.terminated = np.zeros(rows, np.bool_)
        # Counts of rows, in arrays, which Python can read while machine code has the rest.
        self.filled, self.wanted = np.zeros(1, np.int64), np.full(1, min(FIRST_BATCH, batch_size))
        self.life_count, self.greedy = 0, False

    def act(self, observation: Observation) -> Any:
        forager, last = observation.forager, self.last
        if last.lives[forager] == 0:
            self.life_count += 1
            last.lives[forager] = self.life_count
        copy(observation.features, last.features[forager])
        copy(self.allowed[0], last.allowed[forager])
        copy(self.allowed[0], self.actor.policy.allowed)
        memory, units = self.actor.memories[forager], self.actor.policy.memory_units
        copy(memory[0], last.memories[forager, :units])
        copy(memory[1], last.memories[forager, units:])
        self.scales.apply(observation.features, self.scaled)
        return self.choose(forager)

    def choose(self, forager: int) -> Any:
        drawn = self.actor.act(Observation(forager, 0, self.scaled, False))
        return first_best(self.actor.probs[forager]) if self.greedy else drawn

    def learn(self, transition: Transition) -> None:
        forager, row, last, steps = transition.forager, self.filled[0], self.last, self.steps
        copy(last.features[forager], steps.features[row])
        copy(last.allowed[forager], steps.allowed[row])
        copy(last.memories[forager], steps.memories[row])
        last.returns[forager] = self.gamma * last.returns[forager] + transition.reward
        steps.lives[row], steps.returns[row] = last.lives[forager], last.returns[forager]
        self.actions[row], self.rewards[row] = transition.action, transition.reward
        copy(transition.next_features, self.next_features[row])
        self.terminated[row] = transition.terminated
        self.filled[0] += 1

    def is_full(self) -> Any:
        return self.filled[0] >= self.wanted[0]

    def load(self, weights: dict[str, np.ndarray]) -> None:
        """Follow a network that has learnt more."""
        self.actor.policy.load(weights)

    def begin_batch(self) -> None:
        """The first batches are small, since so little is known that a few steps teach much."""
        self.scales.follow(self.steps.features[: self.filled[0]])
        least = max(FIRST_BATCH, STEPS_PER_AGENT * len(self.last.lives))
        self.wanted[0] = min(max(least, self.scales.count // 16), len(self.rewards))
        self.filled[0] = 0

    def forget(self, forager: int) -> None:
        self.last.lives[forager], self.last.returns[forager] = 0, 0.0
        self.actor.memories[forager].fill(0)


@compiled
class VectorCollector(BatchCollector):
    """For an action with several parts. `act` gives 0, and leaves the parts in `drawn`."""

    def make_room(self, parts: int, dtype: type) -> None:
        self.actions = np.zeros((len(self.rewards), parts), dtype)
        self.drawn: np.ndarray = np.zeros((len(self.last.lives), parts), dtype)
        self.outputs = np.zeros(self.allowed.shape[1])

    def think(self, forager: int) -> None:
        inputs = self.actor.inputs[forager]
        encode(self.scaled, 0, inputs)
        self.actor.policy.think(inputs, self.actor.memories[forager], self.outputs)

    def learn(self, transition: Transition) -> None:
        super().learn(transition)
        copy(self.drawn[transition.forager], self.actions[self.filled[0] - 1])


@compiled
class ChoicesCollector(VectorCollector):
    """One softmax serves all the parts: within a part, the chances are in the right proportion."""

    def __init__(self, sizes: tuple[int, ...], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.make_room(len(sizes), np.int64)
        self.starts = np.cumsum([0, *sizes])

    def choose(self, forager: int) -> Any:
        self.think(forager)
        for part in range(len(self.starts) - 1):
            chances = self.outputs[self.starts[part] : self.starts[part + 1]]
            chances /= chances.sum()
            choice = first_best(chances) if self.greedy else weighted(chances, self.actor.rng)
            self.drawn[forager, part] = choice
        return 0


@compiled
class NormalCollector(VectorCollector):
    """Each part is drawn from a normal distribution, about the network's output."""

    def __init__(self, weights: dict[str, np.ndarray], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.make_room(self.allowed.shape[1], np.float32)
        self.load(weights)

    def choose(self, forager: int) -> Any:
        self.think(forager)
        for part in range(len(self.outputs)):
            noise = 0.0 if self.greedy else self.actor.rng.standard_normal()
            self.drawn[forager, part] = self.outputs[part] + self.spreads[part] * noise
        return 0

    def load(self, weights: dict[str, np.ndarray]) -> None:
        super().load(weights)
        self.spreads = np.exp(weights["policy.log_deviation"].astype(float))


def deviations(feature: Any, mean: Any, factor: Any) -> Any:
    """Of one number, or of whole arrays."""
    return np.minimum(np.maximum((feature - mean) * factor, -MOST_DEVIATIONS), MOST_DEVIATIONS)
