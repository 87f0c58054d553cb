"""What machine code does for a learner: one agent's decision in one call, or a whole crowd's."""

from math import isnan
from typing import Any

import numpy as np

from forager_abm.core.contract import Observation, Transition
from forager_abm.jit import compiled
from forager_abm.learning.arguments import MAX_REWARD
from forager_abm.learning.roster import NO_ACTION, AgentRecord
from forager_abm.learning.schedules import SCHEDULED


@compiled
class BrainCalls:
    """Makes a whole decision in one call, since each call into machine code takes time."""

    def __init__(self, brain: Any) -> None:
        self.brain = brain

    def decide(
        self,
        forager: int,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        features: np.ndarray,
        testing: bool,
    ) -> Any:
        """Learn what came of this forager's last action, and choose its next."""
        if action != NO_ACTION:
            self.learn(forager, state, action, reward, next_state, features, False)
        return self.brain.act(Observation(forager, next_state, features, testing))

    def learn(
        self,
        forager: int,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        features: np.ndarray,
        terminated: bool,
    ) -> None:
        if hasattr(self.brain, "learn"):
            self.brain.learn(
                Transition(forager, state, action, reward, next_state, features, terminated)
            )

    def follow(self, alpha: float, epsilon: float, temperature: float) -> None:
        """Take the schedules' values. NaN stands for no schedule."""
        if hasattr(self.brain, "set_alpha") and not isnan(alpha):
            self.brain.set_alpha(alpha)
        if hasattr(self.brain, "set_epsilon") and not isnan(epsilon):
            self.brain.set_epsilon(epsilon)
        if hasattr(self.brain, "set_temperature") and not isnan(temperature):
            self.brain.set_temperature(temperature)

    def has_full_batch(self) -> Any:
        if hasattr(self.brain, "is_full"):
            return self.brain.is_full()
        return False

    def forget(self, forager: int) -> None:
        self.brain.forget(forager)

    def end_episode(self) -> None:
        self.brain.end_episode()


@compiled
class CrowdCalls:
    """Unless it says otherwise, an array has an entry for each agent."""

    def __init__(self, records: list[AgentRecord], adapters: list[Any]) -> None:
        self.brains = [BrainCalls(adapter.in_python()) for adapter in adapters]
        self.decisions = np.array([adapter.decisions for adapter in adapters])  # for each brain
        numbers = {adapter: number for number, adapter in enumerate(adapters)}
        self.brain_of = np.array([numbers[record.adapter] for record in records])
        self.foragers = np.array([record.forager for record in records])
        self.states = np.array([record.state for record in records])
        self.actions = np.array([record.action for record in records])
        self.rewards = np.array([record.reward for record in records], np.float64)
        self.rewarded = np.array([record.rewarded for record in records])
        self.next_states, self.chosen = np.zeros_like(self.states), np.zeros_like(self.states)
        self.features = np.zeros((len(records), adapters[0].setup.features))
        self.clock_of = np.zeros_like(self.states)
        self.scheduled = np.full((len(records), len(SCHEDULED)), np.nan)  # for each clock

    def decide(self, start: int, stop: int, testing: bool, learning: bool) -> int:
        """Gives where it stopped, which is early if a network's batch is full."""
        for agent in range(start, stop):
            brain = self.brains[self.brain_of[agent]]
            if learning:
                values = self.scheduled[self.clock_of[agent]]
                brain.follow(float(values[0]), float(values[1]), float(values[2]))
                self.decisions[self.brain_of[agent]] += 1
            self.chosen[agent] = action = brain.decide(
                int(self.foragers[agent]),
                int(self.states[agent]),
                int(self.actions[agent]),
                float(self.rewards[agent]),
                int(self.next_states[agent]),
                self.features[agent],
                testing,
            )
            self.states[agent] = self.next_states[agent]
            self.actions[agent] = action if learning else NO_ACTION
            self.rewards[agent], self.rewarded[agent] = 0.0, False
            if brain.has_full_batch():
                return agent + 1
        return stop

    def reward(self, amounts: np.ndarray, total: float) -> float:
        """Gives the total with these added in turn, or NaN if one is refused, and adds none."""
        for agent in range(len(amounts)):
            if not abs(amounts[agent]) <= MAX_REWARD:
                return np.nan
        for agent in range(len(amounts)):
            self.rewards[agent] += amounts[agent]
            self.rewarded[agent] = True
            total += amounts[agent]
        return total
