"""A trained LSTM policy at work. It was trained with torch, but runs without it."""

import math

import numpy as np

from forager_abm.brains.choosing import best_value
from forager_abm.core.chance import weighted
from forager_abm.core.compiling import compiled, kernel
from forager_abm.core.protocols import BrainSetup, Observation

ONE, TWO = np.float32(1), np.float32(2)


def encode(features: np.ndarray, last_action: int, inputs: np.ndarray) -> None:
    """The network's inputs: the features and, if there is room, the last action as a one-hot."""
    for index in range(len(features)):
        inputs[index] = features[index]
    for action in range(len(inputs) - len(features)):
        inputs[len(features) + action] = action == last_action


def sigmoid(x: np.float32) -> np.float32:
    return ONE / (ONE + np.exp(-x))


def tanh(x: np.float32) -> np.float32:
    return TWO * sigmoid(TWO * x) - ONE


def linear(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """`layer` has a row of weights for each input, and the biases as its last row."""
    for column in range(len(outputs)):
        outputs[column] = layer[-1, column]
    for row in range(len(inputs)):
        strength = inputs[row]
        for column in range(len(outputs)):
            outputs[column] += strength * layer[row, column]


@kernel
def lstm_step(layer: np.ndarray, signals: np.ndarray, cell: np.ndarray, gates: np.ndarray) -> None:
    """One step of torch's LSTM. `signals` is the inputs, then the output."""
    units = len(cell)
    hidden = signals[-units:]
    linear(layer, signals, gates)
    for unit in range(units):
        input_gate, forget_gate = sigmoid(gates[unit]), sigmoid(gates[units + unit])
        candidate, output_gate = tanh(gates[2 * units + unit]), sigmoid(gates[3 * units + unit])
        cell[unit] = forget_gate * cell[unit] + input_gate * candidate
        hidden[unit] = output_gate * tanh(cell[unit])


@kernel
def policy_head(
    relu: np.ndarray, head: np.ndarray, hidden: np.ndarray, rectified: np.ndarray, probs: np.ndarray
) -> None:
    linear(relu, hidden, rectified)
    for unit in range(len(rectified)):
        rectified[unit] = max(rectified[unit], 0)
    linear(head, rectified if len(rectified) else hidden, probs)
    most, total = best_value(probs), 0.0
    for action in range(len(probs)):
        probs[action] = math.exp(probs[action] - most)
        total += probs[action]
    for action in range(len(probs)):
        probs[action] /= total


@compiled
class Recurrent:
    """Samples its actions, in tests as in training. Each forager has its own memory."""

    needs = ("features", "discrete", "checkpoint")
    shared = True

    def __init__(self, setup: BrainSetup) -> None:
        if not (saved := setup.params.checkpoint):
            raise ValueError("brain recurrent needs a checkpoint: train one for this world first")
        try:
            self.lstm, self.relu, self.head = _layers(saved.arrays, setup.features, setup.actions)
        except (KeyError, ValueError) as error:
            raise ValueError(f"checkpoint {saved} cannot be used: {error}") from None
        self.units, self.rng = self.lstm.shape[1] // 4, setup.rng
        self.signals = np.zeros((setup.foragers, len(self.lstm) - 1), np.float32)
        self.cells = np.zeros((setup.foragers, self.units), np.float32)
        self.probs = np.zeros((setup.foragers, setup.actions), np.float32)  # at the last step
        self.last_actions = np.zeros(setup.foragers, np.int64)
        self.gates = np.zeros(4 * self.units, np.float32)
        self.rectified = np.zeros(self.relu.shape[1], np.float32)

    def act(self, observation: Observation) -> int:
        forager = observation.forager
        signals, probs = self.signals[forager], self.probs[forager]
        encode(observation.features, self.last_actions[forager], signals[: -self.units])
        lstm_step(self.lstm, signals, self.cells[forager], self.gates)
        policy_head(self.relu, self.head, self.memory(forager), self.rectified, probs)
        self.last_actions[forager] = action = weighted(probs, self.rng)
        return action

    def end_episode(self) -> None:
        self.signals.fill(0)
        self.cells.fill(0)
        self.last_actions.fill(0)

    def memory(self, forager: int) -> np.ndarray:
        """The LSTM's output when this forager last chose an action."""
        return self.signals[forager, -self.units :]


def _layers(weights: dict[str, np.ndarray], features: int, actions: int) -> list[np.ndarray]:
    """The actor's layers, from the names that torch gave them. The ReLU one may have no outputs."""
    bias = weights["actor.bias_ih_l0"] + weights["actor.bias_hh_l0"]
    lstm = np.vstack([weights["actor.weight_ih_l0"].T, weights["actor.weight_hh_l0"].T, bias])
    units = len(weights["actor.weight_hh_l0"].T)
    head, relu = _layer(weights, "policy"), np.zeros((units + 1, 0))
    if "before_policy.weight" in weights:
        relu = _layer(weights, "before_policy")
    inputs, head_units = len(lstm) - 1 - units, relu.shape[1]
    shapes = (4 * units, units + 1, (head_units or units) + 1, actions)
    if (
        inputs not in (features, features + actions)
        or (lstm.shape[1], len(relu), *head.shape) != shapes
    ):
        raise ValueError(
            f"its weights do not fit a world of {features} features and {actions} actions"
        )
    return [np.ascontiguousarray(layer, np.float32) for layer in (lstm, relu, head)]


def _layer(weights: dict[str, np.ndarray], name: str) -> np.ndarray:
    return np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]])
