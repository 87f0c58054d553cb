"""A trained LSTM policy at work. It was trained with torch, but runs without it."""

import math
from typing import NamedTuple

import numpy as np

from forager_abm.brains.choosing import best_value
from forager_abm.core.chance import weighted
from forager_abm.core.compiling import compilable, kernel, rule
from forager_abm.core.protocols import ACTIONS, LAST_ACTION, WAIT, Observation, without_learning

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
    layers: tuple[np.ndarray, np.ndarray, np.ndarray],
    features: np.ndarray,
    signals: np.ndarray,
    cell: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    chances: np.ndarray,
) -> None:
    """One step of torch's LSTM and the policy head. `signals` is the inputs, then the output."""
    (lstm, relu, head), (gates, rectified), units = layers, scratch, len(cell)
    hidden = signals[-units:]
    encode(features, signals[:-units])
    linear(lstm, signals, gates)
    for unit in range(units):
        admit, keep = sigmoid(gates[unit]), sigmoid(gates[units + unit])
        news, reveal = tanh(gates[2 * units + unit]), sigmoid(gates[3 * units + unit])
        cell[unit] = keep * cell[unit] + admit * news
        hidden[unit] = reveal * tanh(cell[unit])
    linear(relu, hidden, rectified)
    for unit in range(len(rectified)):
        rectified[unit] = max(rectified[unit], 0)
    linear(head, rectified if len(rectified) else hidden, chances)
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
    relu: np.ndarray  # a layer before the head, which may have no outputs
    head: np.ndarray
    rng: np.random.Generator
    signals: np.ndarray  # [forager, inputs + units]
    cells: np.ndarray  # [forager, units]
    chances: np.ndarray  # [forager, action], at the last step
    gates: np.ndarray
    rectified: np.ndarray

    def act(self, observation: Observation) -> int:
        forager = observation.forager
        signals, cell, chances = self.signals[forager], self.cells[forager], self.chances[forager]
        layers, scratch = (self.lstm, self.relu, self.head), (self.gates, self.rectified)
        think(layers, observation.features, signals, cell, scratch, chances)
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
    units = len(weights["actor.weight_hh_l0"].T)
    head, relu = _layer(weights, "policy"), np.zeros((units + 1, 0))
    if "before_policy.weight" in weights:
        relu = _layer(weights, "before_policy")
    inputs, head_units = len(lstm) - 1 - units, relu.shape[1]
    allowed = (features, features + ACTIONS) if features > LAST_ACTION else (features,)
    shapes = (4 * units, units + 1, (head_units or units) + 1, ACTIONS)
    if inputs not in allowed or (lstm.shape[1], len(relu), *head.shape) != shapes:
        raise ValueError("its weights do not fit this world")
    return RecurrentBrain(
        lstm=np.ascontiguousarray(lstm, np.float32),
        relu=np.ascontiguousarray(relu, np.float32),
        head=np.ascontiguousarray(head, np.float32),
        rng=rng,
        signals=np.zeros((foragers, inputs + units), np.float32),
        cells=np.zeros((foragers, units), np.float32),
        chances=np.zeros((foragers, ACTIONS), np.float32),
        gates=np.zeros(4 * units, np.float32),
        rectified=np.zeros(head_units, np.float32),
    )


def _layer(weights: dict[str, np.ndarray], name: str) -> np.ndarray:
    return np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]])
