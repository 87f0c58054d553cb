"""What the brains that learn Q-values have in common, be it in a table or in a network."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from forager_abm.brains.choosing import (
    CLOSED,
    epsilon_greedy,
    epsilon_greedy_chances,
    softmax,
    softmax_chances,
)
from forager_abm.brains.schedule import DECAY, TWO_PHASE, Schedule
from forager_abm.core.contract import BrainSetup, Row
from forager_abm.jit import compiled
from forager_abm.params.declaring import Control, Tidied

Exploration = Annotated[
    Literal["epsilon-greedy", "softmax"],
    Tidied,
    Field(description="At random with chance epsilon, or with a leaning to the better actions."),
    Control("Exploration", "RL"),
]
Temperature = Annotated[
    float,
    Field(gt=0, description="Softmax's chances go as exp(Q / temperature): higher is more even."),
    Control("Temperature (τ)", "RL", (0.05, 20, 0.05)),
]


@compiled
class ValueBrain:
    columns: ClassVar = {"episode_epsilon": float, "q_size": int}
    looks_ahead_to = "max Q(s′,·)"  # how the app writes `next_value`

    def __init__(
        self,
        setup: BrainSetup,
        exploration: Exploration = "epsilon-greedy",
        temperature: Temperature = 1.0,
    ) -> None:
        self.visits = np.zeros((setup.states, setup.actions), np.int64)
        self.q_size = 0  # pairs of state and action ever visited
        self.gamma, self.schedule = setup.params.gamma, Schedule(setup.params)
        self.is_softmax, self.temperature = exploration == "softmax", temperature
        self.random_ties, self.rng = setup.params.ties == "random", setup.rng
        # The last update, for the app to explain:
        self.explored, self.old_value, self.next_value, self.new_value = False, 0.0, 0.0, 0.0

    @property
    def alpha(self) -> float:
        return self.schedule.alpha

    @property
    def epsilon(self) -> float:
        return 0.0 if self.is_softmax else self.schedule.epsilon

    def set_alpha(self, alpha: float) -> None:
        self.schedule.alpha = alpha

    def set_epsilon(self, epsilon: float) -> None:
        self.schedule.epsilon = epsilon

    def set_temperature(self, temperature: float) -> None:
        self.temperature = temperature

    def choose(self, values: np.ndarray) -> tuple[int, bool]:
        """An action, and whether it explores."""
        if self.is_softmax:
            return softmax(values, self.temperature, self.rng)
        return epsilon_greedy(values, self.schedule.epsilon, self.random_ties, self.rng)

    def chances(self, values: np.ndarray) -> np.ndarray:
        """How likely `choose` is to take each action."""
        if self.is_softmax:
            return softmax_chances(values, self.temperature)
        return epsilon_greedy_chances(values, self.schedule.epsilon, self.random_ties)

    def if_allowed(self, state: int, values: np.ndarray) -> np.ndarray:
        """A `Learner` may close some actions, in a table `allowed`. A world never does."""
        if hasattr(self, "allowed"):
            return np.where(self.allowed[state], values, CLOSED)
        return values

    def count_visit(self, state: int, action: int) -> None:
        visits = self.visits[state, action]
        self.visits[state, action] = visits + 1
        if visits == 0:
            self.q_size += 1

    def end_episode(self) -> None:
        self.schedule.end_episode()

    def end_test(self) -> None:
        """A test episode does not advance the schedule."""

    def report(self, forager: int, row: Row) -> None:
        row["episode_epsilon"] = self.epsilon
        row["q_size"] = self.q_size

    @staticmethod
    def console(row: Row) -> str:
        return f"Eps: {round(row['episode_epsilon'], 3)} | Q-size: {row['q_size']}"

    @classmethod
    def parameters_in_use(cls, params: Any) -> tuple[str, ...]:
        scheduled: tuple[str, ...] = DECAY if params.schedule == "decay" else TWO_PHASE
        if params.exploration == "softmax":
            scheduled = *(name for name in scheduled if "epsilon" not in name), "temperature"
        return "gamma", "ties", "schedule", "exploration", *scheduled

    def state_dict(self) -> dict[str, Any]:
        progress = {"episodes_done": self.schedule.episodes_done, "epsilon": self.schedule.epsilon}
        return {"visits": self.visits, "progress": progress}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.visits[:] = saved["visits"] if "visits" in saved else saved["q"] != 0
        self.q_size = int(np.count_nonzero(self.visits))
        self.schedule.episodes_done = saved["progress"].get("episodes_done", 0)
        self.schedule.epsilon = saved["progress"].get("epsilon", self.schedule.epsilon)
        self.schedule.follow_phase()
