"""From the Q-values of a state to an action."""

import math

import numpy as np

from forager_abm.core.draws import below

CLOSED = -np.inf  # the value of an action that is not allowed here


def epsilon_greedy(
    values: np.ndarray, epsilon: float, random_ties: bool, rng: np.random.Generator
) -> tuple[int, bool]:
    """Explore with chance epsilon, or else exploit. Gives the action, and whether it explored."""
    if rng.random() < epsilon:
        return any_open(values, rng), True
    return greedy(values, random_ties, rng), False


def softmax(values: np.ndarray, temperature: float, rng: np.random.Generator) -> tuple[int, bool]:
    """Each action, with a chance in proportion to exp(value / temperature)."""
    best, total, chosen = best_value(values), 0.0, 0
    for action in range(len(values)):
        weight = math.exp((values[action] - best) / temperature)
        total += weight
        if rng.random() * total < weight:  # it takes over with its share of the weight so far
            chosen = action
    return chosen, bool(values[chosen] < best)


def softmax_chances(values: np.ndarray, temperature: float) -> np.ndarray:
    """The chance that `softmax` takes each action."""
    best, total, chances = best_value(values), 0.0, np.empty(len(values))
    for action in range(len(values)):
        chances[action] = math.exp((values[action] - best) / temperature)
        total += chances[action]
    for action in range(len(values)):
        chances[action] /= total
    return chances


def epsilon_greedy_chances(values: np.ndarray, epsilon: float, random_ties: bool) -> np.ndarray:
    """The chance that `epsilon_greedy` takes each action."""
    is_open, is_best = values != CLOSED, values == best_value(values)
    if not random_ties:
        is_best[first_best(values) + 1 :] = False
    return epsilon * is_open / is_open.sum() + (1 - epsilon) * is_best / is_best.sum()


def any_open(values: np.ndarray, rng: np.random.Generator) -> int:
    """An action at random."""
    chosen = below(len(values), rng)
    if values[chosen] == CLOSED:
        count = 0
        for action in range(len(values)):
            if values[action] != CLOSED:
                count += 1
                if below(count, rng) == 0:
                    chosen = action
    return chosen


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


def mean_value(values: np.ndarray, temperature: float) -> float:
    """The value of softmax's choice, on average. At an infinite temperature, the plain mean."""
    best, total, weighted = best_value(values), 0.0, 0.0
    for action in range(len(values)):
        if values[action] != CLOSED:
            is_even = temperature == np.inf
            weight = 1.0 if is_even else math.exp((values[action] - best) / temperature)
            total += weight
            weighted += weight * float(values[action])
    return weighted / total
