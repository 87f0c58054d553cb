"""The actor of a trained network, as machine code. It was trained with torch, but runs without."""

import math
from itertools import count, takewhile

import numpy as np

from forager_abm.brains.choosing import best_value
from forager_abm.jit import compiled, kernel
from forager_abm.jit.portable import add_weighted, all_at_once, elementwise

ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)
LSTM, RELU, TANH = range(3)  # kinds of body


def encode(features: np.ndarray, last_action: int, inputs: np.ndarray) -> None:
    """The network's inputs: the features and, if there is room, the last action as a one-hot."""
    for index in elementwise(len(features)):
        inputs[index] = features[index]
    for action in range(len(inputs) - len(features)):
        inputs[len(features) + action] = action == last_action


def sigmoid(x: np.float32) -> np.float32:
    return ONE / (ONE + np.exp(-x))


def tanh(x: np.float32) -> np.float32:
    return TWO * sigmoid(TWO * x) - ONE


def linear(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """`layer` has a row of weights for each input, and the biases as its last row."""
    for column in elementwise(len(outputs)):
        outputs[column] = layer[-1, column]
    add_weighted(layer, inputs, outputs)


def activate(kind: int, sums: np.ndarray, outputs: np.ndarray) -> None:
    for unit in elementwise(len(outputs)):
        outputs[unit] = tanh(sums[unit]) if kind == TANH else np.maximum(sums[unit], ZERO)


def lstm_step(layer: np.ndarray, inputs: np.ndarray, memory: np.ndarray, gates: np.ndarray) -> None:
    """One step of torch's LSTM. Its rows are for the inputs, and then for its own output."""
    hidden, cell, units = memory[0], memory[1], memory.shape[1]
    linear(layer, inputs, gates)
    add_weighted(layer[len(inputs) :], hidden, gates)
    for unit in all_at_once(units):
        input_gate, forget_gate = sigmoid(gates[unit]), sigmoid(gates[units + unit])
        candidate, output_gate = tanh(gates[2 * units + unit]), sigmoid(gates[3 * units + unit])
        cell[unit] = forget_gate * cell[unit] + input_gate * candidate
        hidden[unit] = output_gate * tanh(cell[unit])


def softmax(values: np.ndarray, allowed: np.ndarray) -> None:
    for action in range(len(values)):
        if not allowed[action]:
            values[action] = -np.inf
    most, total = best_value(values), 0.0
    for action in range(len(values)):
        values[action] = math.exp(values[action] - most)
        total += values[action]
    for action in range(len(values)):
        values[action] /= total


@kernel
def forward(
    layers: tuple[np.ndarray, ...],
    scratch: tuple[np.ndarray, ...],
    body: int,
    continuous: bool,
    allowed: np.ndarray,
    inputs: np.ndarray,
    memory: np.ndarray,
    outputs: np.ndarray,
) -> None:
    (first, deeper, relu, head), (sums, hidden, rectified) = layers, scratch
    if body == LSTM:
        lstm_step(first, inputs, memory, sums)
        hidden = memory[0]
    else:
        linear(first, inputs, sums)
        activate(body, sums, hidden)
        for depth in range(len(deeper)):
            linear(deeper[depth], hidden, sums)
            activate(body, sums, hidden)
    linear(relu, hidden, rectified)
    activate(RELU, rectified, rectified)
    linear(head, rectified if len(rectified) else hidden, outputs)
    if continuous:
        activate(TANH, outputs, outputs)
    else:
        softmax(outputs, allowed)


@compiled
class Policy:
    """Made from weights under torch's names. One policy serves any number of foragers."""

    def __init__(self, weights: dict[str, np.ndarray], activation: str = "relu") -> None:
        has_memory = "actor.weight_hh_l0" in weights
        self.body = LSTM if has_memory else TANH if activation == "tanh" else RELU
        self.continuous = "policy.log_deviation" in weights
        self.load(weights)
        self.units = len(self.relu) - 1
        self.memory_units = self.units * has_memory
        self.inputs, self.actions = len(self.first) - 1 - self.memory_units, self.head.shape[1]
        self.allowed = np.ones(self.actions, np.bool_)  # the others get no probability
        self.sums, self.hidden, self.rectified = (
            np.zeros(size, np.float32)
            for size in (self.first.shape[1], self.units, self.relu.shape[1])
        )
        wanted = self.units * (4 if has_memory else 1), (len(self.rectified) or self.units) + 1
        if (len(self.sums), len(self.head)) != wanted or self.inputs < 1:
            raise ValueError("its layers do not fit one another")

    def load(self, weights: dict[str, np.ndarray]) -> None:
        """Take these weights, as after more training."""
        if self.body == LSTM:
            bias = weights["actor.bias_ih_l0"] + weights["actor.bias_hh_l0"]
            own = weights["actor.weight_hh_l0"].T
            body, units = [np.vstack([weights["actor.weight_ih_l0"].T, own, bias])], len(own)
        else:
            depths = takewhile(lambda depth: f"actor.{depth}.weight" in weights, count(1))
            body = [_layer(weights, f"actor.{depth}") for depth in (0, *depths)]
            units = body[0].shape[1]
        deeper = np.reshape(body[1:], (len(body) - 1, units + 1, units))
        relu = np.zeros((units + 1, 0))
        if "before_policy.weight" in weights:
            relu = _layer(weights, "before_policy").reshape(units + 1, -1)
        self.first, self.deeper, self.relu, self.head = (
            np.ascontiguousarray(layer, np.float32)
            for layer in (body[0], deeper, relu, _layer(weights, "policy"))
        )

    def blank_memory(self, foragers: int) -> np.ndarray:
        """[forager, output or cell, unit]. Without an LSTM there are no units."""
        return np.zeros((foragers, 2, self.memory_units), np.float32)

    def think(self, inputs: np.ndarray, memory: np.ndarray, outputs: np.ndarray) -> None:
        """Update a forager's memory, and fill `outputs` with the actions' chances or means."""
        sizes = len(inputs), memory.size, len(outputs)
        if sizes != (self.inputs, 2 * self.memory_units, self.actions):
            raise ValueError("the inputs, memory or outputs do not fit this network")
        layers = self.first, self.deeper, self.relu, self.head
        scratch = self.sums, self.hidden, self.rectified
        forward(layers, scratch, self.body, self.continuous, self.allowed, inputs, memory, outputs)


def _layer(weights: dict[str, np.ndarray], name: str) -> np.ndarray:
    return np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]])
