"""A small neural network from features to Q-values, with its gradient written out by hand.

A layer has a row of weights for each of its inputs, and the biases as its last row.
"""

import math

import numpy as np

from forager_abm.brains.policy import linear
from forager_abm.jit import compiled, kernel
from forager_abm.jit.portable import add_outer, elementwise


@compiled
class Layer:
    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights
        self.gradient, self.mean, self.mean_square = (np.zeros_like(weights) for _ in range(3))

    def descend(self, rate: float, steps: int) -> None:
        adam(self.weights, self.gradient, self.mean, self.mean_square, rate, steps)


@compiled
class QNetwork:
    """One hidden layer of rectified units. Its values start at 0, as a table's do."""

    def __init__(self, features: int, units: int, actions: int, rng: np.random.Generator) -> None:
        self.first = Layer(rng.normal(0, math.sqrt(2 / features), (features + 1, units)))
        self.second = Layer(np.zeros((units + 1, actions)))
        self.hidden, self.outputs, self.steps = np.zeros(units), np.zeros(actions), 0

    def values(self, features: np.ndarray) -> np.ndarray:
        """The Q-value of each action. The next call overwrites this array."""
        forward(self.first.weights, self.second.weights, features, self.hidden, self.outputs)
        return self.outputs

    def aim(self, features: np.ndarray, action: int, target: float) -> None:
        """Add the gradient of this action's squared error to those gathered so far."""
        error = self.values(features)[action] - target
        first, second = self.first.gradient, self.second.gradient
        backward(first, second, self.second.weights, features, self.hidden, action, error)

    def descend(self, rate: float) -> None:
        """Take a step against the gathered gradients."""
        self.steps += 1
        self.first.descend(rate, self.steps)
        self.second.descend(rate, self.steps)

    def copy_from(self, other: QNetwork) -> None:
        np.copyto(self.first.weights, other.first.weights)
        np.copyto(self.second.weights, other.second.weights)

    def scale_outputs(self, factor: float) -> None:
        weights = self.second.weights.ravel()
        for index in elementwise(len(weights)):
            weights[index] *= factor


@kernel
def forward(
    first: np.ndarray,
    second: np.ndarray,
    inputs: np.ndarray,
    hidden: np.ndarray,
    outputs: np.ndarray,
) -> None:
    linear(first, inputs, hidden)
    for unit in elementwise(len(hidden)):
        hidden[unit] = np.maximum(hidden[unit], 0.0)
    linear(second, hidden, outputs)


@kernel
def tabulate(
    first: np.ndarray,
    second: np.ndarray,
    scale: float,
    inputs: np.ndarray,
    wanted: np.ndarray,
    hidden: np.ndarray,
    table: np.ndarray,
) -> None:
    for row in range(len(inputs)):
        if wanted[row]:
            forward(first, second, inputs[row], hidden, table[row])
            for action in range(table.shape[1]):
                table[row, action] *= scale


@kernel
def backward(
    first_gradient: np.ndarray,
    second_gradient: np.ndarray,
    second: np.ndarray,
    inputs: np.ndarray,
    hidden: np.ndarray,
    action: int,
    error: float,
) -> None:
    """The chain rule, from one output's error. It leaves each unit's own error in `hidden`."""
    second_gradient[-1, action] += error
    for unit in elementwise(len(hidden)):
        second_gradient[unit, action] += error * hidden[unit]
        hidden[unit] = error * second[unit, action] * (hidden[unit] > 0)
    add_outer(inputs, hidden, first_gradient)
    for unit in elementwise(len(hidden)):
        first_gradient[-1, unit] += hidden[unit]


@kernel
def adam(
    weights: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    mean_square: np.ndarray,
    rate: float,
    steps: int,
) -> None:
    """Adam (Kingma and Ba): each weight moves by its mean gradient over its root mean square."""
    rate *= math.sqrt(1 - math.pow(0.999, steps)) / (1 - math.pow(0.9, steps))
    weights, gradient = weights.ravel(), gradient.ravel()
    mean, mean_square = mean.ravel(), mean_square.ravel()
    for at in elementwise(len(weights)):
        slope, gradient[at] = gradient[at] + 1e-30, 0.0  # avoids slow subnormal numbers
        mean[at] += 0.1 * (slope - mean[at])
        mean_square[at] += 0.001 * (slope * slope - mean_square[at])
        weights[at] -= rate * mean[at] / (np.sqrt(mean_square[at]) + 1e-8)
