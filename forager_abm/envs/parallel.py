"""Several foragers as a PettingZoo parallel environment. Needs the `pettingzoo` extra."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import ParallelEnv

from forager_abm.envs.adapter import METADATA, Adapter, StepResult


class ForagersEnv(ParallelEnv):
    """Agents are `forager_0`, `forager_1` and so on. One that terminates leaves the episode."""

    metadata = METADATA

    def __init__(self, world: Any, render_mode: str | None = None, **parameters: Any) -> None:
        self.adapter, self.render_mode = Adapter(world, render_mode, parameters), render_mode
        self.index = {f"forager_{index}": index for index in range(self.adapter.params.foragers)}
        self.possible_agents = list(self.index)
        self.agents: list[str] = []
        self.observation_spaces = {agent: self.adapter.observation_space() for agent in self.index}
        self.action_spaces = {agent: self.adapter.action_space() for agent in self.index}
        self.state_space = self.adapter.joint_space()
        self.latest: dict[str, Any] = {}  # each one's observation

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        self.adapter.reset(
            self.adapter.rng if seed is None else np.random.default_rng(seed), self._known(options)
        )
        self.agents = self.possible_agents.copy()
        observations = {agent: self.adapter.observe(index) for agent, index in self.index.items()}
        self.latest = {agent: seen.copy() for agent, seen in observations.items()}
        return observations, {agent: {} for agent in self.agents}

    def _known(self, options: Any) -> dict[str, Any]:
        """PettingZoo's own test resets with {"options": 1}, which must be let pass."""
        return {name: value for name, value in (options or {}).items() if name != "options"}

    def step(self, actions: dict[str, Any]) -> Any:
        if idle := [agent for agent in self.agents if agent not in actions]:
            raise ValueError(f"no action was given for {', '.join(idle)}")
        chosen = {self.index[agent]: actions[agent] for agent in self.agents}
        outcomes = dict(zip(self.agents, self.adapter.step(chosen).values(), strict=True))
        self.latest |= {agent: got.observation.copy() for agent, got in outcomes.items()}
        self.agents = [
            name for name, got in outcomes.items() if not (got.terminated or got.truncated)
        ]
        return tuple(
            {agent: getattr(outcome, part) for agent, outcome in outcomes.items()}
            for part in StepResult._fields
        )

    def state(self) -> np.ndarray:
        """Every forager's latest observation in one vector, for a critic that sees them all."""
        if not self.latest:
            raise ResetNeeded("there is no state yet: call reset()")
        return np.hstack(list(self.latest.values()))

    def render(self) -> Any:
        return self.adapter.render()


parallel_env = ForagersEnv
