"""The whole contract of a world and of a brain: what each is given, and all that it may have.

Both are plain classes, which inherit from nothing here. The built-in ones have no other members
that any code asks for.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from forager_abm.core.picture import Picture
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
        vars(self).pop("compile", None)  # its value would be built into the machine code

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
    """What a world must have."""

    actions: tuple[str, ...]  # their names
    states: int  # how many there are

    def reset(self) -> None:
        """Begin an episode."""

    def state(self, forager: int) -> int:
        """What this forager senses, from 0 to `states` - 1. A world may give `features` instead."""

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Carry out everyone's action. Gives each one's reward, and whether it has terminated."""


class Brain(Protocol):
    """What a brain must have. It chooses actions for one or more foragers."""

    def act(self, observation: Observation) -> int:
        """Choose an action, counting from 0."""


class WorldOrBrainExtras(Protocol):
    """What either may add."""

    columns: dict[str, type]  # more columns for the history
    draws_globally: bool  # False if it never draws from `random`, `np.random` or torch
    kept_in_a_change: tuple[str, ...]  # attributes that a change in mid-run leaves to `retune`

    def report(self, forager: int, row: Row) -> None:
        """Fill in its `columns`, as an episode ends."""

    @staticmethod
    def console(row: Row) -> str:
        """Its part of the line that `forager run` prints for an episode."""

    @classmethod
    def step_cost(cls, params: Any) -> float:
        """How many of Q-learning's steps one takes in Python. Costly runs are compiled sooner."""

    def retune(self, fresh: Any, changed: set[str]) -> None:
        """Finish a change in mid-run. `fresh` is an instance that was made with the new values."""


class WorldExtras(Protocol):
    """What a world may add."""

    continuous: bool  # an action is a vector, and `actions` names its parts
    defaults: dict[str, Any]  # its own default for any parameter
    parameters: type  # a subclass of `Task`, where keywords cannot say enough
    figures: dict[str, Any]  # for a run's summary: functions of a forager's rows
    idle_first_steps: int  # steps that are counted before the very first move, as in GAMA
    observation: str  # "state" or "features": what Gymnasium gets unless told otherwise
    page: type  # a subclass of `ui.view.View`
    clock: int  # its count of an episode's steps. Training sets it, to stagger the episodes
    training_defaults: dict[str, Any]  # its own default for any setting of `train`
    training_alone: dict[str, Any]  # those that differ for a lone forager
    training_reference: dict[str, Any]  # its `reference` preset
    followed_by_the_table: tuple[str, ...]  # methods that `transition_table` calls

    def features(self, forager: int) -> np.ndarray:
        """What this forager senses, as a vector for a network."""

    def is_over(self) -> bool:
        """Whether to cut the episode off now."""

    def check(self, params: Any) -> None:
        """Raise a ValueError if the new world makes no sense."""

    def picture(self) -> Picture:
        """How it looks now."""

    def text(self) -> str:
        """The same in letters, for Gymnasium's `ansi` mode."""

    def state_names(self) -> dict[str, np.ndarray]:
        """Columns with an entry for each state, such as x and y. They label tables."""

    def outcomes(self, state: int, action: int) -> list[tuple[float, int, float, bool]]:
        """For the solver, each (probability, next_state, reward, terminated)."""

    def transition_table(self, forager: int) -> Any:
        """All the outcomes at once, as a `TransitionTable`, which is quicker in a large world."""

    def solve_from(self) -> np.ndarray:
        """The states to solve, with all that they lead to. Without it, the start."""

    def present(self, solution: Any) -> Any:
        """A `Solution`, with its path and its policy in the world's own terms."""


class BrainExtras(Protocol):
    """What a brain may add."""

    needs: tuple[str, ...]  # of a world: any of the keys of `NEEDS`, and "checkpoint"
    shared: bool  # one instance serves every forager
    q: np.ndarray  # its Q-table, as [state, action]
    visits: np.ndarray  # how often each entry of `q` was updated. Pictures grey out the rest
    random_ties: bool  # its greedy policy may take any of the best actions, and not just the first
    epsilon: float  # for monitors and a `Learner`'s history
    q_size: int  # the entries of `q` that were ever updated, for monitors
    explored: bool  # whether its last action was an exploring one, for the app's Last move
    traces: np.ndarray  # eligibility traces, shaped as `q`, for the app's Overlays
    allowed: np.ndarray  # set by a `Learner`: for each state, the actions that are open
    grows_at_the_end: tuple[str, ...]  # in a `Learner`: arrays that may be extended with more rows
    saved_with: tuple[str, ...]  # parameters that its checkpoint brings, such as a network's size
    trained_as: str  # "ppo" or "recurrent", if it acts from the weights that `train` makes
    probs: np.ndarray  # a network's latest chance of each action, as [forager, action]
    memories: np.ndarray  # a network's memory, as [forager, output or cell, unit]

    def learn(self, transition: Transition) -> None:
        """Take in what came of an action."""

    def end_episode(self) -> None:
        """Get ready for the next episode."""

    def end_test(self) -> None:
        """The same after a test episode. Without it, `end_episode` is called."""

    def probabilities(self, observation: Observation) -> np.ndarray:
        """The chance that `act` takes each action. With it, a brain can be fitted to choices."""

    def follow(self, transition: Transition, next_action: int) -> None:
        """In a fit, where `act` is never called: the move that it is about to `learn` from.

        `next_action` is the subject's next in this episode, or -1.
        """

    def forget(self, forager: int) -> None:
        """In a `Learner`: this number is about to pass to another agent."""

    def set_alpha(self, alpha: float) -> None:
        """In a `Learner`: take a schedule's value, before a decision."""

    def set_epsilon(self, epsilon: float) -> None:
        """The same."""

    def set_temperature(self, temperature: float) -> None:
        """The same."""

    def is_full(self) -> bool:
        """In a `Learner`: whether it has gathered a batch for PPO to learn from."""

    def memory(self, forager: int) -> np.ndarray:
        """What a recurrent network held in mind when this forager last acted."""

    def explain(self, transition: Transition) -> list[str]:
        """For the app's Last move: a formula, the same with this update's numbers, any remark."""

    def explain_cut_off(self, transition: Transition) -> list[str]:
        """The same at a cut-off, for a brain that will only learn from it in `end_episode`."""

    def state_dict(self) -> dict[str, Any]:
        """What `save_brain` keeps besides `q`: arrays, and numbers under "progress"."""

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Take that up again."""

    @classmethod
    def parameters_in_use(cls, params: Any) -> tuple[str, ...]:
        """Those that matter with these values. The app hides the rest."""


# What a brain may list in its `needs`, and how a message puts it.
NEEDS = {
    "state": "a state(forager) method",
    "features": "features",
    "discrete": "a list of actions to choose from",
    "outcomes": "an outcomes(state, action) method",
}


def is_built_in(cls: type) -> bool:
    return (cls.__module__ or "").startswith("forager_abm.")


def declared(cls: type, name: str) -> dict[str, Any]:
    """A dictionary in a class's body, together with those of its bases."""
    merged: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if isinstance(own := vars(base).get(name), dict):
            merged |= own
    return merged


def has_transitions(world: Any) -> bool:
    return hasattr(world, "outcomes") or hasattr(world, "transition_table")


def is_continuous(world: Any) -> bool:
    return bool(getattr(world, "continuous", False))


def missing_from(world: type, brain: type) -> str | None:
    """Something that the brain needs, and the world lacks."""
    has = {
        "state": hasattr(world, "state"),
        "discrete": not is_continuous(world),
        "outcomes": has_transitions(world),
    }
    return next((NEEDS[need] for need in needs_of(brain) if not has.get(need, True)), None)


def is_shared(brain: type) -> bool:
    return getattr(brain, "shared", None) is True


def needs_of(brain: type) -> tuple[str, ...]:
    return getattr(brain, "needs", ())


def table_of(brain: Any, states: int, actions: int) -> np.ndarray | None:
    """A brain's `q`, if that has a row for each state and a column for each action."""
    q = getattr(brain, "q", None)
    return q if isinstance(q, np.ndarray) and q.shape == (states, actions) else None


def brain_columns(brain: type) -> dict[str, type]:
    return declared(brain, "columns") if hasattr(brain, "report") else {}


def end_test(brain: Any) -> None:
    if ending := getattr(brain, "end_test", getattr(brain, "end_episode", None)):
        ending()
