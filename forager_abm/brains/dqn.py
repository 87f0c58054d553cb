"""Deep Q-learning (Mnih and others, 2015; Sutton and Barto, section 16.5)."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from forager_abm.brains.choosing import CLOSED, greedy
from forager_abm.brains.explaining import number, term
from forager_abm.brains.q_network import QNetwork, tabulate
from forager_abm.brains.replay import Replay, copy
from forager_abm.brains.value_based import ValueBrain
from forager_abm.core.contract import BrainSetup, Observation, Transition
from forager_abm.jit import compiled
from forager_abm.params.declaring import Control

MAX_NUMBERS = 200_000_000  # of features kept, by all the foragers' networks together

LearningRate = Annotated[
    float,
    Field(ge=0, le=1, description="About how far each of the network's weights moves in a step."),
    Control("Network learning rate", "RL", (0.0001, 0.02, 0.0001)),
]
HiddenUnits = Annotated[
    int,
    Field(ge=1, le=4096, description="Units in the network's one hidden layer."),
    Control("Hidden units", "RL", (4, 256, 4), live=False),
]
ReplaySize = Annotated[
    int,
    Field(ge=1, description="How many of the latest moves are kept to learn from."),
    Control("Replay size", "RL", (1, 20_000, 1), live=False),
]
BatchSize = Annotated[
    int,
    Field(ge=1, le=4096, description="Kept moves that are replayed after each real one."),
    Control("Batch size", "RL", (1, 64, 1)),
]
TargetInterval = Annotated[
    int,
    Field(ge=1, description="Steps between copies of the network to the one that sets targets."),
    Control("Target interval", "RL", (1, 1000, 1)),
]


@compiled
class DQN(ValueBrain):
    """Q-learning with a network in place of the table, so that similar states learn together.

    Two things keep that steady: it learns from a random batch of past moves, and its targets come
    from a copy of the network that is seldom refreshed.
    """

    needs = ("features", "discrete")
    saved_with = ("hidden_units",)

    def __init__(
        self,
        setup: BrainSetup,
        learning_rate: LearningRate = 0.001,
        hidden_units: HiddenUnits = 64,
        replay_size: ReplaySize = 10_000,
        batch_size: BatchSize = 32,
        target_interval: TargetInterval = 200,
        **keywords: Any,
    ) -> None:
        super().__init__(setup, **keywords)
        _check_size(setup, replay_size)
        self.learning_rate, self.batch_size = learning_rate, batch_size
        self.target_interval = target_interval
        shape = setup.features, hidden_units, setup.actions
        self.network, self.target = QNetwork(*shape, self.rng), QNetwork(*shape, self.rng)
        self.replay = Replay(replay_size, setup.features, setup.actions)
        self.unit = 0.0  # the largest reward so far. The networks' outputs are multiples of it
        self.sensed = np.zeros((setup.foragers, setup.features))  # the features last acted on
        self.sights = np.zeros((setup.states, setup.features))  # each state's latest features
        self.is_seen = np.zeros(setup.states, np.bool_)
        self.table = np.zeros((setup.states, setup.actions))

    def act(self, observation: Observation) -> int:
        sensed = self.sensed[observation.forager]
        copy(observation.features, sensed)
        values = self.if_allowed(observation.state, self.values_at(sensed))
        if observation.testing:
            return greedy(values, self.random_ties, self.rng)
        action, self.explored = self.choose(values)
        return action

    def learn(self, transition: Transition) -> None:
        sensed, replay = self.sensed[transition.forager], self.replay
        latest = self.remember(sensed, transition)
        self.old_value = float(self.values_at(sensed)[transition.action])
        self.next_value = self.unit * self.look_ahead(latest)

        for _ in range(self.batch_size if self.unit else 0):
            row = replay.any_row(self.rng)
            target = replay.rewards[row] / self.unit + self.gamma * self.look_ahead(row)
            self.network.aim(replay.features[row], replay.actions[row], target)
        self.network.descend(self.learning_rate)
        if replay.added % self.target_interval == 0:
            self.target.copy_from(self.network)

        self.new_value = float(self.values_at(sensed)[transition.action])
        copy(transition.next_features, sensed)

    def look_ahead(self, row: int) -> float:
        """The best next value after a kept move, by the target network."""
        if self.replay.terminated[row]:  # nothing follows a true ending
            return 0.0
        values, best = self.target.values(self.replay.next_features[row]), CLOSED
        for action in range(len(values)):
            if self.replay.next_open[row, action]:
                best = max(best, float(values[action]))
        return best

    def remember(self, sensed: np.ndarray, transition: Transition) -> int:
        row = self.replay.add(sensed, transition)
        next_values = self.if_allowed(transition.next_state, self.network.outputs)
        for action in range(len(next_values)):
            self.replay.next_open[row, action] = next_values[action] != CLOSED
        if abs(transition.reward) > self.unit:  # rescale, so that the values stay as they are
            self.network.scale_outputs(self.unit / abs(transition.reward))
            self.target.scale_outputs(self.unit / abs(transition.reward))
            self.unit = abs(transition.reward)
        if len(self.sights):
            copy(sensed, self.sights[transition.state])
            self.is_seen[transition.state] = True
            self.count_visit(transition.state, transition.action)
        return row

    def values_at(self, features: np.ndarray) -> np.ndarray:
        values = self.network.values(features)
        for action in range(len(values)):
            values[action] *= self.unit
        return values

    @property
    def q(self) -> np.ndarray:
        """A table to look at: the network's values for each state that it has been in."""
        first, second = self.network.first.weights, self.network.second.weights
        tabulate(
            first, second, self.unit, self.sights, self.is_seen, self.network.hidden, self.table
        )
        return self.table

    def explain(self, transition: Transition) -> list[str]:
        target = transition.reward + self.gamma * self.next_value
        old, new = number(self.old_value), number(self.new_value)
        reward, ahead = term(transition.reward), term(self.next_value)
        return [
            "target = r + γ max Q⁻(s′,·), by the older network Q⁻",
            f"{number(target)} = {reward} + {self.gamma:g} × {ahead}",
            f"{self.batch_size} replays moved Q(s,a) from {old} to {new}."
            if self.unit
            else "It replays nothing until it has met a reward.",
        ]

    @classmethod
    def step_cost(cls, params: Any) -> float:
        return 5 + 2 * params.batch_size

    @classmethod
    def parameters_in_use(cls, params: Any) -> tuple[str, ...]:
        shared = [name for name in super().parameters_in_use(params) if "alpha" not in name]
        own = "learning_rate", "hidden_units", "replay_size", "batch_size", "target_interval"
        return *shared, *own

    def state_dict(self) -> dict[str, Any]:
        first, second = self.network.first.weights, self.network.second.weights
        network = {"first": first, "second": second, "unit": np.array([self.unit])}
        return super().state_dict() | network | {"sights": self.sights}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        if "first" not in saved:
            raise ValueError("it holds a table, and dqn needs a network")
        if saved["first"].shape != self.network.first.weights.shape:
            rows, units = saved["first"].shape
            raise ValueError(f"its network has {rows - 1} features and hidden_units {units}")
        super().load_state_dict(saved)
        self.network.first.weights[:] = saved["first"]
        self.network.second.weights[:] = saved["second"]
        self.target.copy_from(self.network)
        self.sights[:], self.is_seen[:] = saved["sights"], self.visits.any(axis=1)
        self.unit = float(saved["unit"][0])


def _check_size(setup: BrainSetup, replay_size: int) -> None:
    brains = 1 if setup.params.shared_brain else setup.foragers
    if brains * (2 * replay_size + setup.states) * setup.features > MAX_NUMBERS:
        raise ValueError(
            f"dqn would keep more than its limit of {MAX_NUMBERS:,} numbers: lower replay_size, "
            f"use shared_brain, or give the world fewer features than {setup.features:,}"
        )
