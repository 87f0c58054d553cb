"""Hundreds of worlds side by side, under the same rules as the Mesa models."""

from typing import Any

import numpy as np

from forager_abm.brains.policy import encode
from forager_abm.core.contract import Settings, is_continuous
from forager_abm.core.draws import weighted
from forager_abm.engine.making import feature_count, make_environment
from forager_abm.jit import compiled
from forager_abm.training.params import Training

MAX_INPUTS = 1_000_000_000  # numbers in one rollout


@compiled
class Rollout:
    """Steps the worlds, and keeps what happened as [step, sequence]: a sequence for each forager.

    A world whose episode ends waits for the next rollout. So no sequence holds two episodes, and
    the observation after a cut-off episode is there to be valued.
    """

    def __init__(self, settings: Training, rng: np.random.Generator) -> None:
        worlds, length, self.rng = settings.worlds, settings.rollout_length, rng
        self.foragers, count = settings.foragers, settings.sequences
        shared = Settings(settings.task_params())
        self.envs = [
            make_environment(shared.checked, rng, self.foragers, shared) for _ in range(worlds)
        ]
        for index, env in enumerate(self.envs if settings.stagger else ()):
            env.clock = index * settings.max_steps_per_episode // worlds
            if hasattr(env.world, "clock"):
                env.world.clock = env.clock
        self.action_count = self.envs[0].action_count
        inputs = feature_count(self.envs[0]) + self.action_count * settings.one_hot_action
        if length * count * inputs > MAX_INPUTS:
            raise ValueError(
                f"{inputs:,} inputs for each of {length * count:,} steps are past the limit "
                f"of {MAX_INPUTS:,}: give the world fewer features, or use fewer worlds"
            )
        self.inputs = np.zeros((length + 1, count, inputs), np.float32)
        self.actions = self.blank_actions(length, count)
        self.rewards = np.zeros((length, count), np.float32)
        self.terminated = np.zeros((length, count), np.bool_)
        self.live = np.zeros((length, count), np.bool_)  # False while a forager waits
        self.over = np.zeros(worlds, np.bool_)
        self.episode_rewards = np.full(count, np.nan)  # of the whole episodes that have just ended

    def begin(self) -> None:
        """Begin a new episode where one is over, and write down what every forager senses."""
        self.live.fill(False)
        self.episode_rewards.fill(np.nan)
        for world in range(len(self.envs)):
            if self.over[world]:
                self.envs[world].reset()
            self.over[world] = False
            for forager in range(self.foragers):
                self.observe(world, forager, 0)

    def step(self, policies: np.ndarray, step: int) -> None:
        """In each world that is not waiting, draw everyone's action and carry them out."""
        for world in range(len(self.envs)):
            if not self.over[world]:
                self.envs[world].step(self, (world, step, policies))

    def choose_actions(self, turn: tuple[int, int, np.ndarray]) -> None:
        world, step, policies = turn
        env, first = self.envs[world], world * self.foragers
        for forager in range(self.foragers):
            if not env.terminated[forager]:
                self.actions[step, first + forager] = self.draw(policies[first + forager])
                env.choose(forager, self.actions[step, first + forager])

    def take_outcomes(self, turn: tuple[int, int, np.ndarray]) -> None:
        world, step, _ = turn
        env, first = self.envs[world], world * self.foragers
        for forager in range(self.foragers):
            if env.active[forager]:
                self.live[step, first + forager] = True
                self.rewards[step, first + forager] = env.rewards[forager]
                self.terminated[step, first + forager] = env.terminated[forager]
                self.observe(world, forager, step + 1)
        self.over[world] = env.is_over()
        if self.over[world] and env.steps.max() == env.clock:  # a staggered episode is not whole
            for forager in range(self.foragers):
                self.episode_rewards[first + forager] = env.episode_rewards[forager]

    def observe(self, world: int, forager: int, step: int) -> None:
        env, inputs = self.envs[world], self.inputs[step, world * self.foragers + forager]
        encode(env.features(forager), self.last_action(env, forager), inputs)

    # What depends on the kind of action:

    def blank_actions(self, length: int, count: int) -> np.ndarray:
        return np.zeros((length, count), np.int64)

    def random_policy(self) -> np.ndarray:
        return np.full(self.action_count, 1 / self.action_count, np.float32)

    def draw(self, policy: np.ndarray) -> Any:
        return weighted(policy, self.rng)

    def last_action(self, env: Any, forager: int) -> int:
        return env.actions[forager] if env.steps[forager] else 0


@compiled
class ContinuousRollout(Rollout):
    """A policy is the means of a vector of actions, and then their deviations."""

    def blank_actions(self, length: int, count: int) -> np.ndarray:
        self.drawn = np.zeros(self.action_count, np.float32)
        return np.zeros((length, count, self.action_count), np.float32)

    def random_policy(self) -> np.ndarray:
        return np.repeat(np.array([0, 1], np.float32), self.action_count)

    def draw(self, policy: np.ndarray) -> Any:
        for part in range(self.action_count):
            mean, deviation = float(policy[part]), float(policy[self.action_count + part])
            self.drawn[part] = mean + deviation * self.rng.standard_normal()
        return self.drawn

    def last_action(self, env: Any, forager: int) -> int:
        return 0


def make_rollout(settings: Training, rng: np.random.Generator) -> Rollout:
    return (ContinuousRollout if is_continuous(settings.world_class) else Rollout)(settings, rng)
