"""A world whose actions come from outside, in the terms that Gymnasium and PettingZoo share."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from forager_abm.core.contract import is_continuous
from forager_abm.engine.environment import Environment, IllegalActionError
from forager_abm.engine.making import feature_count, make_environment
from forager_abm.params.composing import params_class
from forager_abm.params.keywords import keywords_of
from forager_abm.params.runs import RunParams
from forager_abm.solver.tables import as_gymnasium, transition_table
from forager_abm.usercode.guard import Guard
from forager_abm.usercode.loading import find_world

METADATA = {"name": "forager_v0", "render_modes": ["ansi", "rgb_array"], "render_fps": 10}


class StepResult(NamedTuple):
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


class Adapter:
    """An observation is the world's state or, as `observation` or the world says, its features."""

    env: Environment
    guard: Guard

    def __init__(self, world: Any, render_mode: str | None, parameters: dict[str, Any]) -> None:
        if render_mode not in (None, *METADATA["render_modes"]):  # type: ignore[misc]
            raise ValueError(f"render_mode must be ansi, rgb_array or None, not {render_mode!r}")
        world = find_world(world)
        usual = getattr(world, "observation", "state" if hasattr(world, "state") else "features")
        observation = parameters.pop("observation", usual)
        if observation not in ("features", *["state"] * hasattr(world, "state")):
            raise ValueError(
                f"observation must be features or a world's state, not {observation!r}"
            )
        self.render_mode, self.shows_state = render_mode, observation == "state"
        self.kind, self.given = params_class(world, RunParams), parameters
        self.params = self._checked(parameters)
        self.rng: Any = None
        self.reset(np.random.default_rng(), {})

    def _checked(self, parameters: dict[str, Any]) -> RunParams:
        own = {"foragers", *self.kind.task_names, *keywords_of(self.kind.world_class)}
        if unused := sorted(parameters.keys() & RunParams.model_fields.keys() - own):
            raise ValueError(f"an environment has no brain, so it takes no {', '.join(unused)}")
        return self.kind.of(parameters | {"brain": ("random",)})  # type: ignore[no-any-return]

    def reset(self, rng: np.random.Generator, options: dict[str, Any] | None) -> None:
        """`options` are parameters of the world, for this episode only."""
        params = self._checked(self.given | options) if options else self.params
        if rng is self.rng and params is self.current:  # the world lives on, as in a run
            with self.guard:
                self.env.reset()
            return
        guard = Guard(params.world_class, (), int(rng.bit_generator.seed_seq.generate_state(1)[0]))  # type: ignore[attr-defined]
        with guard:
            env = make_environment(params, rng, params.foragers)
        if self.rng and _sizes(env) != _sizes(self.env):
            raise ValueError("options cannot change the foragers, the observations or the actions")
        self.env, self.guard, self.rng = env, guard, rng
        self.current: RunParams = params

    def observation_space(self) -> spaces.Space:
        if self.shows_state:
            return spaces.Discrete(self.env.state_count)
        largest = np.finfo(np.float32).max
        return spaces.Box(-largest, largest, (feature_count(self.env),), np.float32)

    def action_space(self) -> spaces.Space:
        if is_continuous(self.env.world):
            return spaces.Box(-1, 1, (self.env.action_count,), np.float32)
        return spaces.Discrete(self.env.action_count)

    def observe(self, forager: int) -> Any:
        if self.shows_state:
            return np.int64(self.env.state(forager))
        return np.array(self.env.features(forager), np.float32)

    def joint_space(self) -> spaces.Space:
        own, foragers = self.observation_space(), len(self.env.active)
        if isinstance(own, spaces.Box):
            return spaces.Box(np.tile(own.low, foragers), np.tile(own.high, foragers))
        return spaces.MultiDiscrete([self.env.state_count] * foragers)

    def step(self, actions: dict[int, Any]) -> dict[int, StepResult]:
        env = self.env
        with self.guard.for_one_step():
            if env.is_over():
                raise ResetNeeded("the episode is over: call reset()")
            env.step(self, actions)
            return self.outcomes

    def choose_actions(self, actions: dict[int, Any]) -> None:
        for forager, action in actions.items():
            try:
                self.env.choose(forager, action[()] if isinstance(action, np.ndarray) else action)
            except IllegalActionError:
                raise ValueError(f"{self.env.legal_actions()}, not {action!r}") from None

    def take_outcomes(self, actions: dict[int, Any]) -> None:
        self.outcomes = {forager: self._outcome(forager, self.env.is_over()) for forager in actions}

    def _outcome(self, forager: int, is_over: bool) -> StepResult:
        terminated = bool(self.env.terminated[forager])
        truncated = is_over and not terminated
        return StepResult(
            self.observe(forager), float(self.env.rewards[forager]), terminated, truncated, {}
        )

    def transitions(self) -> dict[int, Any]:
        with Guard(self.current.world_class, (), 0):
            env = make_environment(self.current, np.random.default_rng(0))
            return as_gymnasium(transition_table(env.world), env.state(0))

    def render(self) -> Any:
        world = self.env.world
        if self.render_mode == "ansi":
            seen = (str(self.observe(forager)) for forager in range(len(self.env.active)))
            return world.text() if hasattr(type(world), "text") else "\n".join(seen)
        if self.render_mode == "rgb_array":
            from forager_abm.engine.picturing import picture_of
            from forager_abm.plots.shapes import pixels

            return pixels(picture_of(self.env))
        return None


def _sizes(env: Any) -> tuple[int, ...]:
    return len(env.active), env.state_count, env.action_count, feature_count(env)
