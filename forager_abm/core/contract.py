"""What worlds and brains are given, and what is asked of them. Both are plain classes."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from forager_abm.jit import compiled

type Row = Any
"""A forager's row of the history, to be filled in as `row["name"] = value`."""


@compiled
class Settings:
    """A run's parameters as they are now, such as `setup.params.alpha`."""

    def __init__(self, params: Any) -> None:
        self.follow(params)

    def follow(self, params: Any) -> None:
        vars(self).update(params.values, world=params.world, checked=params)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(checked := vars(self).get("checked"), name):
            raise AttributeError(f"there is no parameter {name}")
        return getattr(checked, name)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{name} belongs to the run: keep a copy of your own to change")


@compiled
@dataclass
class WorldSetup:
    """What a world is told when it is made."""

    foragers: int
    rng: np.random.Generator
    params: Settings
    active: np.ndarray  # for each forager, whether it takes part in the step that is under way


@compiled
@dataclass
class BrainSetup:
    """What a brain is told when it is made."""

    states: int  # 0 in a world that has only features
    actions: int
    features: int
    foragers: int
    rng: np.random.Generator
    params: Settings
    world: Any = None  # only a baseline, which may cheat, should look


class Observation(NamedTuple):
    """What a forager senses before it acts."""

    forager: int  # who is asking, for a brain that several share
    state: int  # a row number, for tables
    features: np.ndarray  # a vector, for networks
    testing: bool  # training is over: do your best, and do not explore


class Transition(NamedTuple):
    """What came of one action."""

    forager: int
    state: int
    action: Any
    reward: float
    next_state: int
    next_features: np.ndarray
    terminated: bool  # a true ending, worth 0 afterwards; the step limit is not one

    @property
    def terminal(self) -> bool:
        return self.terminated


class World(Protocol):
    """All that a world must have. docs/extending.md lists what it may add."""

    actions: tuple[str, ...]
    states: int

    def reset(self) -> None:
        """Begin an episode."""

    def state(self, forager: int) -> int:
        """What this forager senses, from 0 to `states` - 1. A world may give `features` instead."""

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Carry out everyone's action. Gives each one's reward, and whether it has terminated."""


class Brain(Protocol):
    """Chooses actions for one or more foragers. Only `act` is required."""

    def act(self, observation: Observation) -> int:
        """Choose an action, counting from 0."""

    def learn(self, transition: Transition) -> None:
        """Take in what came of it."""

    def end_episode(self) -> None:
        """Get ready for the next episode."""
