"""Random draws that give the same numbers interpreted and compiled."""

import numpy as np


def stream(seed: int, number: int) -> np.random.Generator:
    """One of the independent random streams that a run's seed spawns."""
    return np.random.Generator(np.random.PCG64(stream_seed(seed, number)))


def stream_seed(seed: int, number: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(number,))


def first_seed(seed: int) -> int:
    """Of a sweep's replicates, which count up from it."""
    return int(np.random.SeedSequence(seed).generate_state(1)[0]) // 4


def below(count: int, rng: np.random.Generator) -> int:
    """One of 0 to count - 1, evenly. In Python it is several times quicker than `rng.integers`."""
    return int(rng.random() * count)


def weighted(probs: np.ndarray, rng: np.random.Generator) -> int:
    """An index into `probs`, which sum to 1."""
    draw, total = rng.random(), 0.0
    for index in range(len(probs) - 1):
        total += float(probs[index])
        if draw < total:
            return index
    return len(probs) - 1


def shuffle(items: np.ndarray, rng: np.random.Generator) -> None:
    """Put `items` in a random order (Fisher and Yates)."""
    for last in range(len(items) - 1, 0, -1):
        other = below(last + 1, rng)
        items[last], items[other] = items[other], items[last]
