"""A trained LSTM policy at work. It was trained with torch, but runs without it."""

import math
from typing import NamedTuple

import numpy as np

from forager_abm.brains.choosing import best_value
from forager_abm.chance import weighted
from forager_abm.compiling import compilable, kernel, rule
from forager_abm.protocols import ACTIONS, LAST_ACTION, WAIT, Observation, without_learning

ONE, TWO = np.float32(1), np.float32(2)


@rule
def encode(features: np.ndarray, inputs: np.ndarray) -> None:
    """The network's inputs: the features and, if there is room, the last action as a one-hot."""
    for index in range(len(features)):
        inputs[index] = features[index]
    for action in range(len(inputs) - len(features)):
        inputs[len(features) + action] = action == round(features[LAST_ACTION] * WAIT)


@rule
def sigmoid(x: np.float32) -> np.float32:
    return ONE / (ONE + np.exp(-x))


@rule
def tanh(x: np.float32) -> np.float32:
    return TWO * sigmoid(TWO * x) - ONE


@rule
def linear(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """`layer` has a row of weights for each input, and the biases as its last row."""
    for column in range(len(outputs)):
        outputs[column] = layer[-1, column]
    for row in range(len(inputs)):
        strength = inputs[row]
        for column in range(len(outputs)):
            outputs[column] += strength * layer[row, column]


@kernel
def think(
    lstm: np.ndarray,
    head: np.ndarray,
    features: np.ndarray,
    signals: np.ndarray,
    cell: np.ndarray,
    gates: np.ndarray,
    chances: np.ndarray,
) -> None:
    """One step of torch's LSTM and the policy head. `signals` is the inputs, then the output."""
    units = len(cell)
    hidden = signals[-units:]
    encode(features, signals[:-units])
    linear(lstm, signals, gates)
    for unit in range(units):
        admit, keep = sigmoid(gates[unit]), sigmoid(gates[units + unit])
        news, reveal = tanh(gates[2 * units + unit]), sigmoid(gates[3 * units + unit])
        cell[unit] = keep * cell[unit] + admit * news
        hidden[unit] = reveal * tanh(cell[unit])
    linear(head, hidden, chances)
    most, total = best_value(chances), 0.0
    for action in range(ACTIONS):
        chances[action] = math.exp(chances[action] - most)
        total += chances[action]
    for action in range(ACTIONS):
        chances[action] /= total


@compilable
@without_learning
class RecurrentBrain(NamedTuple):
    """Samples its actions, in evaluation as in training. Each forager has its own memory."""

    lstm: np.ndarray
    head: np.ndarray
    rng: np.random.Generator
    signals: np.ndarray  # [forager, inputs + units]
    cells: np.ndarray  # [forager, units]
    chances: np.ndarray  # [forager, action], at the last step
    gates: np.ndarray

    def act(self, observation: Observation) -> int:
        forager = observation.forager
        signals, cell, chances = self.signals[forager], self.cells[forager], self.chances[forager]
        think(self.lstm, self.head, observation.features, signals, cell, self.gates, chances)
        return weighted(chances, self.rng)

    def end_episode(self) -> None:
        self.signals.fill(0)
        self.cells.fill(0)

    def hidden(self, forager: int) -> np.ndarray:
        """The LSTM's output when this forager last chose an action."""
        return self.signals[forager, -self.cells.shape[1] :]


def make_recurrent(
    weights: dict[str, np.ndarray], features: int, foragers: int, rng: np.random.Generator
) -> RecurrentBrain:
    """A brain from the actor's weights, under the names that torch gave them."""
    bias = weights["actor.bias_ih_l0"] + weights["actor.bias_hh_l0"]
    lstm = np.vstack([weights["actor.weight_ih_l0"].T, weights["actor.weight_hh_l0"].T, bias])
    head = np.vstack([weights["policy.weight"].T, weights["policy.bias"]])
    units = len(head) - 1
    inputs = len(lstm) - 1 - units
    allowed = (features, features + ACTIONS) if features > LAST_ACTION else (features,)
    if inputs not in allowed or (lstm.shape[1], head.shape[1]) != (4 * units, ACTIONS):
        raise ValueError("its weights do not fit this world")
    return RecurrentBrain(
        lstm=np.ascontiguousarray(lstm, np.float32),
        head=np.ascontiguousarray(head, np.float32),
        rng=rng,
        signals=np.zeros((foragers, inputs + units), np.float32),
        cells=np.zeros((foragers, units), np.float32),
        chances=np.zeros((foragers, ACTIONS), np.float32),
        gates=np.zeros(4 * units, np.float32),
    )
