"""A learner's actions: how a brain numbers them, which are open, and what an agent is given."""

from functools import lru_cache
from itertools import product
from math import prod
from typing import Any

import numpy as np

MAX_ACTIONS = 100_000
FEW_ACTIONS = 100  # masks of up to so many are remembered
BOOLEANS = frozenset({bool, np.bool_})


class Listed:
    """A count, a list of names, or Gymnasium's `Discrete`, which may start at any number."""

    def __init__(self, count: Any, names: list[Any] | None = None, first: int = 0) -> None:
        self.count, self.names, self.first = _checked_count(count), names, first
        self.is_plain = first == 0  # the agent is given the brain's own number

    def for_agent(self, chosen: Any) -> Any:
        """From what the brain chose, for one agent or for an array of them."""
        return chosen + self.first

    def mask(self, allowed: Any) -> np.ndarray:
        return mask_of(allowed, self.count, self.first)

    def labels(self) -> Any:
        return self.names or range(self.first, self.first + self.count)

    def saved(self) -> Any:
        if self.first:
            return {"space": "Discrete", "n": self.count, "start": self.first}
        return self.names or self.count


class MultipleChoice:
    """Gymnasium's `MultiDiscrete` or `MultiBinary`, for a network that chooses each part."""

    is_plain, names = False, None

    def __init__(self, sizes: np.ndarray, first: np.ndarray) -> None:
        self.sizes, self.first = tuple(sizes.ravel().tolist()), first
        self.count = _checked_count(sum(self.sizes))

    def for_agent(self, chosen: Any) -> Any:
        shaped = chosen.reshape(chosen.shape[:-1] + self.first.shape)
        return (shaped + self.first).astype(self.first.dtype)

    def mask(self, allowed: Any) -> np.ndarray:
        return np.concatenate(self.masks(allowed))

    def masks(self, allowed: Any) -> list[np.ndarray]:
        if not hasattr(allowed, "__len__") or len(allowed) != len(self.sizes):
            raise ValueError(
                f"allowed needs a mask or a list for each of the action's {len(self.sizes)} parts, "
                f"not {allowed!r:.80}"
            )
        return list(map(mask_of, allowed, self.sizes, self.first.ravel().tolist(), strict=True))

    def saved(self) -> Any:
        sizes, dtype = np.reshape(self.sizes, self.first.shape), self.first.dtype.name
        return {"space": "MultiDiscrete", "nvec": sizes, "dtype": dtype, "start": self.first}


class Combinations(MultipleChoice):
    """The same for any other brain, to which each combination of the parts is one action."""

    def __init__(self, sizes: np.ndarray, first: np.ndarray) -> None:
        super().__init__(sizes, first)
        self.count = prod(self.sizes)
        if self.count > MAX_ACTIONS:
            raise ValueError(
                f"the actions have {self.count:,} combinations, which is past the limit of "
                f"{MAX_ACTIONS:,}: use ppo or recurrent, which choose each part by itself"
            )

    def for_agent(self, chosen: Any) -> Any:
        return super().for_agent(np.stack(np.unravel_index(chosen, self.sizes), axis=-1))

    def mask(self, allowed: Any) -> np.ndarray:
        return np.all(np.meshgrid(*self.masks(allowed), indexing="ij"), axis=0).ravel()

    def labels(self) -> Any:
        firsts = self.first.ravel().tolist()
        parts = (range(first, first + size) for first, size in zip(firsts, self.sizes, strict=True))
        return list(product(*parts))


class Bounded:
    """Gymnasium's `Box`. For the network, each number runs from -1 to 1."""

    is_plain, names = False, None

    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        if low.dtype.kind != "f":
            raise ValueError("a Box of actions holds floats. For whole numbers, use MultiDiscrete")
        if not np.isfinite([low, high]).all():
            raise ValueError("a Box of actions needs a finite low and high")
        self.low, self.high, self.count = low, high, _checked_count(low.size)

    def for_agent(self, chosen: Any) -> Any:
        share = (chosen.reshape(chosen.shape[:-1] + self.low.shape).astype(float) + 1) / 2
        action = (1 - share) * self.low + share * self.high
        return np.asarray(np.clip(action, self.low, self.high), self.low.dtype)

    def mask(self, allowed: Any) -> np.ndarray:
        raise ValueError("allowed cannot close any part of a Box of actions")

    def saved(self) -> Any:
        low, high = self.low.ravel(), self.high.ravel()
        return {"space": "Box", "low": low, "high": high, "shape": self.low.shape}


type Actions = Listed | MultipleChoice | Bounded


def actions_of(given: Any, is_policy: bool) -> Actions:
    """`is_policy` is for ppo and recurrent, which alone can choose a vector."""
    if isinstance(given, list | tuple):
        return Listed(len(given), list(given))
    if given is None or hasattr(given, "__index__"):
        return Listed(given)
    from gymnasium import spaces

    several = MultipleChoice if is_policy else Combinations
    match given:
        case spaces.Discrete():
            return Listed(given.n, first=int(given.start))
        case spaces.MultiDiscrete():
            return several(given.nvec, given.start.copy())
        case spaces.MultiBinary():
            return several(np.full(given.shape, 2), np.zeros(given.shape, given.dtype))
        case spaces.Box() if is_policy:
            return Bounded(given.low.copy(), given.high.copy())
        case spaces.Box():
            raise ValueError("only ppo and recurrent can choose from a Box of actions")
    return Listed(given)  # which says what is wrong


def as_given(saved: Any) -> Any:
    """What a learner was given as its actions, from their saved form."""
    if not isinstance(saved, dict):
        return saved
    from gymnasium import spaces

    if saved["space"] == "Box":
        low, high = (saved[side].reshape(saved["shape"]) for side in ("low", "high"))
        return spaces.Box(low, high, dtype=low.dtype.type)
    if saved["space"] == "Discrete":
        return spaces.Discrete(saved["n"], start=saved["start"])
    return spaces.MultiDiscrete(saved["nvec"], saved["dtype"], start=saved["start"])


def _checked_count(count: Any) -> int:
    is_whole = isinstance(count, int | np.integer) and type(count) is not bool
    if not is_whole or not 1 <= count <= MAX_ACTIONS:
        raise ValueError(
            f"actions is how many there are, from 1 to {MAX_ACTIONS:,}, or their names, or "
            f"Gymnasium's Discrete, MultiDiscrete, MultiBinary or Box, not {count!r:.80}"
        )
    return int(count)


def mask_of(allowed: Any, actions: int, first: int) -> np.ndarray:
    """For each action, whether it is open. `allowed` is a mask, or lists the open actions."""
    make = _remembered_mask if actions <= FEW_ACTIONS else _mask
    try:
        if isinstance(allowed, np.ndarray):
            return make(actions, first, allowed.dtype == np.int8, *allowed.tolist())
        return make(actions, first, False, *allowed)
    except TypeError:
        raise ValueError(
            "allowed lists the open actions, as in [0, 2], or is a mask, as in "
            f"[True, False, True], not {allowed!r:.80}"
        ) from None


def _mask(actions: int, first: int, is_int8: bool, *items: Any) -> np.ndarray:
    is_gymnasiums = is_int8 and len(items) == actions and set(items) <= {0, 1}
    if is_gymnasiums or (items and BOOLEANS.issuperset(map(type, items))):
        if len(items) != actions:
            raise ValueError(f"allowed is a mask of {len(items)}, but there are {actions} actions")
        mask = np.array(items, np.bool_)
    else:
        mask = np.zeros(actions, np.bool_)
        for action in items:
            if type(action) is bool or not isinstance(action, int | np.integer):
                raise TypeError(action)
            if not 0 <= (place := int(action) - first) < actions:
                last = first + actions - 1
                raise ValueError(f"allowed lists {action}, but the actions are {first} to {last}")
            if mask[place]:
                raise ValueError(f"allowed lists {action} twice. For a mask, give booleans")
            mask[place] = True
    if not np.count_nonzero(mask):
        raise ValueError("allowed is empty: an agent with nothing to choose from should not act")
    return mask


_remembered_mask = lru_cache(maxsize=1024, typed=True)(_mask)  # typed, as True equals 1
