"""A lone forager as a Gymnasium environment."""

from typing import Any

import gymnasium

from forager_abm.envs.adapter import METADATA, Adapter
from forager_abm.solver.value_iteration import NoOptimumError


class ForagerEnv(gymnasium.Env):
    """Takes the world's parameters as keywords. Every episode has its full step limit."""

    metadata = METADATA

    def __init__(self, world: Any, render_mode: str | None = None, **parameters: Any) -> None:
        if parameters.setdefault("foragers", 1) != 1:
            raise ValueError("foragers: for several, use forager_abm.envs.parallel.parallel_env")
        self.adapter, self.render_mode = Adapter(world, render_mode, parameters), render_mode
        self.observation_space = self.adapter.observation_space()
        self.action_space = self.adapter.action_space()
        self._table: tuple[Any, Any] = None, None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """`options` are parameters of the world, for this episode only."""
        super().reset(seed=seed)
        self.adapter.reset(self.np_random, options)
        return self.adapter.observe(0), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return tuple(self.adapter.step({0: action})[0])  # type: ignore[return-value]

    def render(self) -> Any:
        return self.adapter.render()

    @property
    def P(self) -> dict[int, Any]:
        """`P[state][action]` lists (probability, next_state, reward, terminated)."""
        if self._table[0] is not self.adapter.current:
            try:
                self._table = self.adapter.current, self.adapter.transitions()
            except NoOptimumError as error:
                raise NoTableError(str(error)) from None
        return self._table[1]  # type: ignore[no-any-return]


class NoTableError(AttributeError, ValueError):
    """`hasattr(env, "P")` is false for a world that has no transition table."""
