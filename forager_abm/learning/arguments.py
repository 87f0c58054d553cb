"""Checks of the rewards that a learner is given, and of arguments with an entry for each agent."""

from collections.abc import Mapping, Set
from math import fabs, inf, nan
from typing import Any

import numpy as np

MAX_REWARD = 1e100  # so that no sum of rewards, or of their squares, can overflow


def check_reward(amount: Any) -> None:
    try:
        size = fabs(amount)
    except TypeError, OverflowError:
        size = nan
    if size <= MAX_REWARD:
        return
    if size < inf:
        raise ValueError(
            f"the reward {amount:g} is past the limit of {MAX_REWARD:g}, and the values "
            "learnt from it could overflow: scale the rewards down"
        )
    raise ValueError(f"a reward is a finite number, not {amount!r:.80}")


def listed(agents: Any) -> list[Any]:
    if isinstance(agents, str) or not hasattr(agents, "__iter__"):
        raise ValueError(f"agents is a sequence of them, such as range(100), not {agents!r:.80}")
    return agents.tolist() if isinstance(agents, np.ndarray) else list(agents)  # type: ignore[no-any-return]


def one_each(name: str, given: Any, agents: list[Any]) -> Any:
    """An array or a list, with an entry for each agent."""
    is_array = hasattr(given, "__array__")
    if is_array and getattr(given, "ndim", 1) > 0:
        entries: Any = np.asarray(given)
    elif hasattr(given, "__iter__") and not (is_array or isinstance(given, str | Mapping | Set)):
        entries = list(given)
    else:
        raise ValueError(f"{name} needs an entry for each agent, in order, not {given!r:.80}")
    if len(entries) != len(agents):
        raise ValueError(f"{name} has {len(entries)} entries, but there are {len(agents)} agents")
    return entries


def amounts_for(agents: list[Any], amounts: Any) -> np.ndarray:
    """A new array of floats. One that was given as an array may yet hold NaN or a huge number."""
    if not hasattr(amounts, "__iter__") or getattr(amounts, "ndim", 1) == 0:
        check_reward(amounts)
        return np.full(len(agents), float(amounts))
    entries = one_each("amounts", amounts, agents)
    if not isinstance(entries, np.ndarray) or entries.dtype.kind not in "biuf" or entries.ndim > 1:
        for amount in entries:
            check_reward(amount)
    return np.array(entries, np.float64)
