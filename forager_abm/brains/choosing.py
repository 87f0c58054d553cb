"""From the Q-values of a state to an action."""

import numpy as np

from forager_abm.core.chance import below


def epsilon_greedy(
    values: np.ndarray, epsilon: float, random_ties: bool, rng: np.random.Generator
) -> tuple[int, bool]:
    """Explore with chance epsilon, or else exploit. Gives the action, and whether it explored."""
    if rng.random() < epsilon:
        return below(len(values), rng), True
    return greedy(values, random_ties, rng), False


def greedy(values: np.ndarray, random_ties: bool, rng: np.random.Generator) -> int:
    """The best action. A tie goes to the first, or evenly to any of the tied ones."""
    best = first_best(values)
    if random_ties:
        tied = 1
        for action in range(best + 1, len(values)):
            if values[action] == values[best]:
                tied += 1
                if below(tied, rng) == 0:  # the nth tied action takes over with chance 1/n
                    best = action
    return best


def first_best(values: np.ndarray) -> int:
    best, most = 0, values[0]
    for action in range(1, len(values)):
        if values[action] > most:
            best, most = action, values[action]
    return best


def best_value(values: np.ndarray) -> float:
    most = values[0]
    for action in range(1, len(values)):
        most = max(most, values[action])
    return float(most)
