"""A world whose actions come from outside, in the terms that Gymnasium and PettingZoo share."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from forager_abm.core.params import WORLDS, of_world
from forager_abm.core.params.runs import RunParams
from forager_abm.core.protocols import ACTIONS
from forager_abm.worlds import GridWorld, make_world

METADATA = {"name": "forager_v0", "render_modes": ["ansi"], "render_fps": 10}


class Outcome(NamedTuple):
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


class Stage:
    """The grid shows a cell's number, and the patches show their seven features."""

    def __init__(self, world: str, render_mode: str | None, parameters: dict[str, Any]) -> None:
        self.params = of_world(world, WORLDS)(**parameters)
        for_brains = RunParams.model_fields.keys() - {"foragers", "max_steps_per_episode"}
        if unused := sorted(for_brains & parameters.keys()):
            raise ValueError(f"an environment has no brain, so it takes no {', '.join(unused)}")
        if render_mode not in (None, "ansi"):
            raise ValueError(f"render_mode must be ansi or None, not {render_mode!r}")
        self.reset(np.random.default_rng())

    def reset(self, rng: np.random.Generator) -> None:
        self.world = make_world(self.params, rng)

    def observation_space(self) -> spaces.Space:
        if isinstance(self.world, GridWorld):
            return spaces.Discrete(self.world.state_count())
        largest = np.finfo(np.float32).max  # cues are not clipped
        return spaces.Box(-largest, largest, self.world.features.shape[1:], np.float32)

    def observe(self, forager: int) -> Any:
        seen = self.world.observe(forager, False)
        return seen.state if isinstance(self.world, GridWorld) else seen.features.astype(np.float32)

    def step(self, actions: dict[int, Any]) -> dict[int, Outcome]:
        world = self.world
        if world.is_over():
            raise ResetNeeded("the episode is over: call reset()")
        for forager, action in actions.items():
            if np.ndim(action) or action not in range(ACTIONS):
                raise ValueError(f"an action is 0, 1, 2 or 3, not {action!r}")
            world.bodies[forager].action = int(action)
        world.resolve()
        bodies, over = {forager: world.bodies[forager] for forager in actions}, world.is_over()
        return {
            forager: Outcome(self.observe(forager), body.reward, body.done, over > body.done, {})
            for forager, body in bodies.items()
        }

    def render(self) -> str:
        if not isinstance(self.world, GridWorld):
            return " ".join(f"{cue:5.2f}" for cue in self.world.patches["cue"])
        letters = self.world.terrain.copy()
        letters[self.world.bodies["state"]] = ord("@")
        rows = letters.reshape(-1, dict(self.params)["map"].width)
        return "\n".join(row.tobytes().decode() for row in rows)
