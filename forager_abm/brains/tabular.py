"""What the brains with a Q-table have in common. Each adds its own `learn`."""

from typing import Any, ClassVar

import numpy as np

from forager_abm.brains.choosing import epsilon_greedy, greedy
from forager_abm.brains.schedule import DECAY, TWO_PHASE, Schedule
from forager_abm.core.compiling import compiled
from forager_abm.core.protocols import BrainSetup, Observation, Row, Transition


def bellman_update(
    value: float, reward: float, next_value: float, alpha: float, gamma: float
) -> float:
    """Q(s, a) ← Q(s, a) + α [r + γ Q(s', a') − Q(s, a)]"""
    td_error = reward + gamma * next_value - value
    return value + alpha * td_error


@compiled
class TabularBrain:
    needs = ("state", "discrete")
    columns: ClassVar = {"episode_epsilon": float, "q_size": int}
    looks_ahead_to = "max Q(s′,·)"  # how the app writes `next_value`

    def __init__(self, setup: BrainSetup) -> None:
        self.q = np.zeros((setup.states, setup.actions))
        self.visits = np.zeros((setup.states, setup.actions), np.int64)
        self.q_size = 0  # pairs of state and action ever visited
        self.gamma, self.schedule = setup.params.gamma, Schedule(setup.params)
        self.random_ties, self.rng = setup.params.ties == "random", setup.rng
        # The last update, for the app to explain:
        self.explored, self.old_value, self.next_value, self.new_value = False, 0.0, 0.0, 0.0

    @property
    def alpha(self) -> float:
        return self.schedule.alpha

    @property
    def epsilon(self) -> float:
        return self.schedule.epsilon

    def act(self, observation: Observation) -> int:
        if observation.testing:
            return greedy(self.q[observation.state], self.random_ties, self.rng)
        action, self.explored = self.choose(observation.state)
        return action

    def choose(self, state: int) -> tuple[int, bool]:
        return epsilon_greedy(self.q[state], self.schedule.epsilon, self.random_ties, self.rng)

    def update(self, transition: Transition, next_value: float) -> None:
        """Move the value of the action just taken toward its target."""
        state, action = transition.state, transition.action
        self.old_value, self.next_value = float(self.q[state, action]), next_value
        self.q[state, action] = self.new_value = bellman_update(
            self.old_value, transition.reward, next_value, self.schedule.alpha, self.gamma
        )
        visits = self.visits[state, action]
        self.visits[state, action] = visits + 1
        if visits == 0:
            self.q_size += 1

    def end_episode(self) -> None:
        self.schedule.end_episode()

    def end_test(self) -> None:
        """A test moves no schedule on."""

    def report(self, forager: int, row: Row) -> None:
        row["episode_epsilon"] = self.schedule.epsilon
        row["q_size"] = self.q_size

    @staticmethod
    def console(row: Row) -> str:
        return f"Eps: {round(row['episode_epsilon'], 3)} | Q-size: {row['q_size']}"

    @classmethod
    def parameters_in_use(cls, params: Any) -> tuple[str, ...]:
        return "gamma", "ties", "schedule", *(DECAY if params.schedule == "decay" else TWO_PHASE)

    def state_dict(self) -> dict[str, Any]:
        progress = {"episodes_done": self.schedule.episodes_done, "epsilon": self.epsilon}
        return {"visits": self.visits, "progress": progress}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.visits[:] = saved.get("visits", self.q != 0)
        self.q_size = int(np.count_nonzero(self.visits))
        self.schedule.episodes_done = saved["progress"].get("episodes_done", 0)
        self.schedule.epsilon = saved["progress"].get("epsilon", self.epsilon)
        self.schedule.follow_phase()
