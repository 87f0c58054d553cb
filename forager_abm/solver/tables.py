"""Gets a world's transition table, and refuses one that may not match the world's rules."""

from typing import Any

import numpy as np

from forager_abm.core.contract import has_transitions
from forager_abm.solver.value_iteration import NoOptimumError, TransitionTable, reachable_from

MAX_LISTED = 4_000_000  # pairs of state and action that `outcomes` is asked about
# A subclass may override these, and its base's transition table still holds.
NOT_RULES = {
    "__init__",
    "features",
    "report",
    "console",
    "picture",
    "text",
    "check",
    "retune",
    "present",
}

type Outcome = tuple[float, int, float, bool]
"""Its probability, the next state, the reward, and whether it is a true ending."""


def transition_table(world: Any, forager: int = 0) -> TransitionTable:
    name = type(world).__name__
    if not has_transitions(world) or not hasattr(world, "state"):
        raise NoOptimumError(f"{name} cannot be solved: it has no outcomes(state, action) method")
    if rule := _overridden_rule(type(world)):
        raise NoOptimumError(
            f"{name} cannot be solved: it overrides {rule}, which the solver cannot see "
            "into. Give it an outcomes(state, action) method"
        )
    if _transitions_method(type(world)) == "transition_table":
        return world.transition_table(forager)  # type: ignore[no-any-return]
    return _from_outcomes(world)


def _transitions_method(cls: type) -> str:
    """Which of the two methods gives this world's transitions."""
    names = ("outcomes", "transition_table")
    return next(name for base in cls.__mro__ for name in names if name in vars(base))


def _overridden_rule(cls: type) -> str | None:
    """The name of a rule that a subclass overrides without giving new transitions, if any."""
    owner = next(base for base in cls.__mro__ if _transitions_method(cls) in vars(base))
    followed = {*getattr(owner, "followed_by_the_table", ()), *NOT_RULES}
    for base in cls.__mro__[: cls.__mro__.index(owner)]:
        for name, member in vars(base).items():
            is_rule = hasattr(owner, name) or name == "is_over"
            if (
                callable(member)
                and not isinstance(member, type)
                and is_rule
                and name not in followed
            ):
                return name
    return None


def _from_outcomes(world: Any) -> TransitionTable:
    states, actions = world.states, len(world.actions)
    if states * actions > MAX_LISTED:
        raise NoOptimumError(f"states times actions is past the solver's limit of {MAX_LISTED:,}")
    listed = [list(world.outcomes(*pair)) for pair in np.ndindex(states, actions)]
    parts = np.zeros((len(listed), max(1, *map(len, listed)), 4))
    for row, outcomes in enumerate(listed):
        call = f"{type(world).__name__}.outcomes{divmod(row, actions)}"
        if not outcomes or any(np.shape(outcome) != (4,) for outcome in outcomes):
            raise ValueError(f"{call} must list (probability, next_state, reward, terminated)")
        parts[row, : len(outcomes)] = outcomes
        probs, successors = parts[row, :, 0], parts[row, :, 1]
        if probs.min() < 0 or abs(probs.sum() - 1) > 1e-9:
            raise ValueError(f"the probabilities of {call} sum to {probs.sum():g}, not 1")
        if successors.min() < 0 or successors.max() >= states:
            raise ValueError(f"{call} leads outside the states 0 to {states - 1}")
    probs, successors, rewards, ends = parts.reshape(states, actions, -1, 4).transpose(3, 0, 1, 2)
    return TransitionTable(successors.astype(np.int32), rewards.copy(), probs.copy(), ends > 0)


def as_gymnasium(table: TransitionTable, start: int) -> dict[int, dict[int, list[Outcome]]]:
    """`P[state][action]`, as FrozenLake has it. A state where no forager acts leads to itself."""
    acts_there = reachable_from(table, np.array([start]))
    columns = (
        part.tolist() for part in (table.probs, table.successors, table.rewards, table.terminated)
    )
    return {
        state: {
            action: [one for one in zip(*parts, strict=True) if one[0] > 0]
            if acts_there[state]
            else [(1.0, state, 0.0, True)]
            for action, parts in enumerate(zip(*rows, strict=True))
        }
        for state, rows in enumerate(zip(*columns, strict=True))
    }
