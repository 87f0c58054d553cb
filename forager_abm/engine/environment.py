"""A world with an episode's bookkeeping. Runs, training and Gymnasium all step one of these."""

from typing import Any

import numpy as np

from forager_abm.core.contract import Row
from forager_abm.jit import compiled
from forager_abm.jit.portable import checked_outcome, is_whole


class IllegalActionError(ValueError):
    """Its arguments are the forager and the action."""


class IllegalStateError(ValueError):
    def __str__(self) -> str:
        state, count = self.args
        return f"the world's state gave {state}, which is not a whole number from 0 to {count - 1}"


def refuse_a_result(reported: Any) -> None:
    """A `report` that returns its columns would leave them all 0."""
    if isinstance(reported, dict):
        raise ValueError('report returns nothing. For columns, fill them in as row["name"] = ...')


@compiled
class Environment:
    def __init__(self, world: Any, senses: Any, active: np.ndarray, max_steps: int) -> None:
        foragers = len(active)
        self.world, self.senses, self.max_steps = world, senses, max_steps
        self.state_count = int(world.states) if hasattr(world, "state") else 0
        self.action_count = len(world.actions)
        self.active = active  # who has chosen an action in this step
        self.actions = self.blank_actions()
        self.rewards = np.zeros(foragers)  # for the last action
        self.terminated = np.zeros(foragers, np.bool_)
        self.episode_rewards = np.zeros(foragers)
        self.steps = np.zeros(foragers, np.int64)
        self.clock, self.foragers_left = 0, foragers
        self.sizes = 0, 0, 0, 0  # what the brains were told: states, actions, features and foragers

    def blank_actions(self) -> np.ndarray:
        return np.zeros(len(self.active), np.int64)

    def reset(self) -> None:
        self.world.reset()
        for forager in range(len(self.active)):
            self.active[forager] = self.terminated[forager] = False
            self.rewards[forager] = self.episode_rewards[forager] = 0.0
            self.steps[forager] = 0
        self.clock, self.foragers_left = 0, len(self.active)

    def state(self, forager: int) -> int:
        if not hasattr(self.world, "state"):
            return 0
        state = self.world.state(forager)
        if not is_whole(state) or not 0 <= state < self.state_count:
            raise IllegalStateError(state, self.state_count)
        return int(state)

    def features(self, forager: int) -> np.ndarray:
        return self.senses.of(self.world, forager)

    def choose(self, forager: int, action: Any) -> None:
        """Note a forager's action for the coming step."""
        if not is_whole(action) or not 0 <= action < self.action_count:
            raise IllegalActionError(forager, action)
        self.actions[forager] = action
        self.active[forager] = True

    def action(self, forager: int) -> Any:
        return int(self.actions[forager])

    def step(self, players: Any, turn: Any) -> None:
        """The order of every step: the foragers choose, the world moves, and they learn.

        The `players` are a `Cycle`, Mesa's agents, training's policy or Gymnasium's caller.
        `turn` is whatever they want to be told.
        """
        self.active.fill(False)
        players.choose_actions(turn)
        outcome = self.world.step(self.actions)
        rewards, terminated = checked_outcome(outcome, len(self.active), self.clock < 2)
        self.record(rewards, terminated)
        players.take_outcomes(turn)

    def record(self, rewards: np.ndarray, terminated: np.ndarray) -> None:
        """The outcomes of those who sit out are not counted."""
        for forager in range(len(self.active)):
            if self.active[forager]:
                self.rewards[forager] = reward = rewards[forager]
                self.episode_rewards[forager] += reward
                self.steps[forager] += 1
                if terminated[forager]:
                    self.terminated[forager] = True
                    self.foragers_left -= 1
        self.clock += 1

    def is_over(self) -> bool:
        if self.foragers_left == 0 or self.clock >= self.max_steps:
            return True
        if hasattr(self.world, "is_over"):
            return bool(self.world.is_over())
        return False

    def report(self, forager: int, row: Row) -> None:
        if np.isnan(self.episode_rewards[forager]):
            raise ValueError("the world gave a reward that is not a number")
        row["steps"] = self.steps[forager]
        row["reward"] = self.episode_rewards[forager]
        if hasattr(self.world, "report"):
            refuse_a_result(self.world.report(forager, row))

    def legal_actions(self) -> str:
        return f"an action is a whole number from 0 to {self.action_count - 1}"


@compiled
class ContinuousEnvironment(Environment):
    """An action is a vector, with a number for each of the world's `actions`, clipped to ±1."""

    def blank_actions(self) -> np.ndarray:
        return np.zeros((len(self.active), self.action_count))

    def choose(self, forager: int, action: Any) -> None:
        if is_whole(action) or len(action) != self.action_count:
            raise IllegalActionError(forager, action)
        for part in range(self.action_count):
            if np.isnan(action[part]):
                raise IllegalActionError(forager, action)
            self.actions[forager, part] = min(max(action[part], -1.0), 1.0)
        self.active[forager] = True

    def action(self, forager: int) -> Any:
        return self.actions[forager].copy()

    def legal_actions(self) -> str:
        return f"an action is a vector of {self.action_count} numbers"
