"""Random draws that give the same numbers interpreted and compiled."""

import numpy as np

from forager_abm.core.compiling import rule


def stream(seed: int, number: int) -> np.random.Generator:
    """One of the independent random streams that a run's seed spawns."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))


@rule
def below(count: int, rng: np.random.Generator) -> int:
    """One of 0 to count - 1, evenly. Ten times quicker than `rng.integers`."""
    return int(rng.random() * count)


@rule
def weighted(chances: np.ndarray, rng: np.random.Generator) -> int:
    """An index into `chances`, which sum to 1."""
    draw, total = rng.random(), 0.0
    for index in range(len(chances) - 1):
        total += float(chances[index])
        if draw < total:
            return index
    return len(chances) - 1


@rule
def shuffle(items: np.ndarray, rng: np.random.Generator) -> None:
    """Put `items` in a random order (Fisher and Yates)."""
    for last in range(len(items) - 1, 0, -1):
        other = below(last + 1, rng)
        items[last], items[other] = items[other], items[last]
