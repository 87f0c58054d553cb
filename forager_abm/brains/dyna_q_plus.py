"""Dyna-Q+ (Sutton and Barto, section 8.3)."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from forager_abm.brains.choosing import CLOSED
from forager_abm.brains.dyna_q import DynaQ
from forager_abm.brains.explaining import bellman_lines
from forager_abm.core.contract import BrainSetup, Transition
from forager_abm.jit import compiled
from forager_abm.params.declaring import Control

Kappa = Annotated[
    float,
    Field(ge=0, description="κ: planning adds κ √(steps since a move was tried) to its reward."),
    Control("Bonus (κ)", "RL", (0, 0.05, 0.0005)),
]


@compiled
class DynaQPlus(DynaQ):
    """Dyna-Q with a bonus for moves not tried for a long time, in case the world has changed."""

    def __init__(self, setup: BrainSetup, kappa: Kappa = 0.001, **keywords: Any) -> None:
        super().__init__(setup, **keywords)
        self.kappa, self.clock = kappa, 0
        self.last_tried = np.zeros(self.q.shape, np.int64)

    def remember(self, transition: Transition) -> None:
        state = transition.state
        if not self.outcomes[state, transition.action]["known"]:
            values = self.values(state)
            for action in range(len(values)):  # until it is tried, a move is taken to stay put
                if not self.outcomes[state, action]["known"] and values[action] != CLOSED:
                    self.entry(state, action)["next_state"] = state
        super().remember(transition)
        self.clock += 1
        self.last_tried[state, transition.action] = self.clock

    def planned_reward(self, state: int, action: int) -> float:
        bonus = self.kappa * math.sqrt(self.clock - self.last_tried[state, action])
        return super().planned_reward(state, action) + bonus

    def explain(self, transition: Transition) -> list[str]:
        remark = (
            f"Then {self.planning_steps} replays, with a bonus of {self.kappa:g} √(steps untried)."
        )
        return bellman_lines(self, transition, remark)

    @classmethod
    def parameters_in_use(cls, params: Any) -> tuple[str, ...]:
        return *super().parameters_in_use(params), *["kappa"] * (params.planning_steps > 0)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"last_tried": self.last_tried}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        super().load_state_dict(saved)
        self.last_tried[:] = saved.get("last_tried", 0)
        self.clock = int(self.last_tried.max())
