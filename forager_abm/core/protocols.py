"""What worlds and brains say to each other. Neither knows any more of the other."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from forager_abm.records import columns

ACTIONS = 4
"""Up, right, down, left on the grid. Push patch 0, 1 or 2, or wait, on the patches."""

PATCHES = 3
WAIT = 3
# Where each number stands in the features of the patch task, after the three cues.
OBS_STD, LAST_ACTION, LAST_REWARD, TIME = 3, 4, 5, 6

type Row = Any
"""One `EPISODE_ROW` of the logbook."""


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
    action: int
    reward: float
    next_state: int
    next_features: np.ndarray
    terminal: bool  # a true ending, worth 0 afterwards; the grid's step limit is not one


class Setup(NamedTuple):
    """What a user's brain is told when it is made."""

    states: int
    actions: int
    features: int
    rng: np.random.Generator  # draw from this alone, and a seed repeats the run
    params: Any  # the run's parameters, such as `params.alpha`


class Brain(Protocol):
    """Chooses actions, and learns from them, for one or more foragers."""

    def act(self, observation: Observation) -> int:
        """Choose an action, from 0 to 3."""

    def learn(self, move: Transition) -> None:
        """Take in what came of it."""

    def end_episode(self) -> None:
        """Get ready for the next episode."""

    def report(self, forager: int, row: Row) -> None:
        """Fill in this brain's part of a forager's `EPISODE_ROW`."""


EPISODE_ROW = columns(
    cycle=np.int64,  # the cycle that logged it
    steps=np.int64,
    reward=np.float64,
    episode_epsilon=np.float64,
    q_size=np.int64,
    pushes=np.int64,
    episode_obs_std=np.float64,
    found=np.bool_,
    greedy_is_optimal=np.bool_,
)


def without_learning[T: type](brain: T) -> T:
    """Complete a brain that only acts: whichever other methods it lacks do nothing."""
    for method in (Brain.learn, Brain.end_episode, Brain.report):
        if not hasattr(brain, method.__name__):
            setattr(brain, method.__name__, method)
    return brain
