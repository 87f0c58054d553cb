"""A lone forager as a Gymnasium environment."""

from typing import Any

import gymnasium

from forager_abm.envs.stage import METADATA, Stage
from forager_abm.core.protocols import ACTIONS


class ForagerEnv(gymnasium.Env):
    """Takes the world's parameters as keywords. Every episode has its full step limit."""

    metadata = METADATA

    def __init__(self, world: str, render_mode: str | None = None, **parameters: Any) -> None:
        if parameters.setdefault("foragers", 1) != 1:
            raise ValueError("foragers: for several, use forager_abm.envs.parallel.parallel_env")
        self.stage, self.render_mode = Stage(world, render_mode, parameters), render_mode
        self.observation_space = self.stage.observation_space()
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.stage.reset(self.np_random)
        return self.stage.observe(0), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return tuple(self.stage.step({0: action})[0])  # type: ignore[return-value]

    def render(self) -> Any:
        return self.stage.render() if self.render_mode else None
