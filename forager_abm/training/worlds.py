"""Hundreds of worlds side by side, under the same rules as the Mesa models."""

import numpy as np

from forager_abm.brains.recurrent import encode
from forager_abm.core.chance import weighted
from forager_abm.core.compiling import compiled
from forager_abm.core.making import feature_count, make_environment
from forager_abm.core.protocols import Settings
from forager_abm.training.params import Training

MAX_INPUTS = 1_000_000_000  # numbers in one rollout


@compiled
class Rollout:
    """Steps the worlds, and keeps what happened in each as [step, world].

    A world whose episode ends waits for the next rollout. So no sequence holds two episodes, and
    the observation after a cut-off episode is there to be valued.
    """

    def __init__(self, settings: Training, rng: np.random.Generator) -> None:
        count, length, self.rng = settings.worlds, settings.rollout_length, rng
        shared = Settings(settings.task_params())
        self.envs = [make_environment(shared.checked, rng, 1, shared) for _ in range(count)]
        for index, env in enumerate(self.envs if settings.stagger else ()):
            env.clock = index * settings.max_steps_per_episode // count
            if hasattr(env.world, "clock"):
                env.world.clock = env.clock
        self.action_count = self.envs[0].action_count
        inputs = feature_count(self.envs[0]) + self.action_count * settings.one_hot_action
        if settings.batch_steps * inputs > MAX_INPUTS:
            raise ValueError(
                f"{inputs:,} inputs for each of {settings.batch_steps:,} steps are past the limit "
                f"of {MAX_INPUTS:,}: give the world fewer features, or use fewer worlds"
            )
        self.inputs = np.zeros((length + 1, count, inputs), np.float32)
        self.actions = np.zeros((length, count), np.int64)
        self.rewards = np.zeros((length, count), np.float32)
        self.terminated = np.zeros((length, count), np.bool_)
        self.live = np.zeros((length, count), np.bool_)  # False while a world waits
        self.over = np.zeros(count, np.bool_)
        self.episode_rewards = np.full(count, np.nan)  # of the whole episodes that have just ended

    def begin(self) -> None:
        """Begin a new episode where one is over, and write down what every world shows."""
        for index in range(len(self.envs)):
            if self.over[index]:
                self.envs[index].reset()
            self.over[index], self.episode_rewards[index] = False, np.nan
            self.observe(index, 0)

    def step(self, probs: np.ndarray, step: int) -> None:
        """In each world that is not waiting, sample an action and carry it out."""
        for index in range(len(self.envs)):
            env = self.envs[index]
            self.live[step, index] = not self.over[index]
            if not self.over[index]:
                env.choose(0, weighted(probs[index], self.rng))
                env.step()
                self.over[index] = env.is_over()
                if self.over[index] and env.steps[0] == env.clock:  # a staggered one is not whole
                    self.episode_rewards[index] = env.episode_rewards[0]
            self.actions[step, index] = env.actions[0]
            self.rewards[step, index] = env.rewards[0]
            self.terminated[step, index] = env.terminated[0]
            self.observe(index, step + 1)

    def observe(self, index: int, step: int) -> None:
        env = self.envs[index]
        last_action = env.actions[0] if env.steps[0] else 0
        encode(env.features(0), last_action, self.inputs[step, index])
