"""The brains that act from a checkpoint: `ppo`, and `recurrent`, which has a memory."""

from typing import Any

import numpy as np

from forager_abm.brains.policy import Policy, encode
from forager_abm.core.contract import BrainSetup, Observation, is_continuous
from forager_abm.core.draws import weighted
from forager_abm.jit import compiled


@compiled
class Feedforward:
    """Samples a discrete action, even in a test. For continuous actions it takes the mean."""

    needs = ("features", "checkpoint")
    shared = True
    trained_as = "ppo"

    def __init__(self, setup: BrainSetup) -> None:
        if not (saved := setup.params.checkpoint):
            raise ValueError(
                f"brain {self.trained_as} needs a checkpoint: train one for this world first"
            )
        try:
            self.policy = Policy(saved.arrays, saved.settings["params"].get("activation", "relu"))
            _check_fit(self.policy, setup)
        except (KeyError, ValueError) as error:
            raise ValueError(f"checkpoint {saved} cannot be used: {error}") from None
        self.rng = setup.rng
        self.inputs = np.zeros((setup.foragers, self.policy.inputs), np.float32)
        self.memories = self.policy.blank_memory(setup.foragers)
        self.outputs = np.zeros((setup.foragers, setup.actions), np.float32)  # at the last step
        self.last_actions = np.zeros(setup.foragers, np.int64)
        if not self.policy.continuous:
            self.probs = self.outputs

    def act(self, observation: Observation) -> Any:
        forager = observation.forager
        encode(observation.features, self.last_actions[forager], self.inputs[forager])
        self.policy.think(self.inputs[forager], self.memories[forager], self.outputs[forager])
        if hasattr(self, "probs"):
            self.last_actions[forager] = action = weighted(self.probs[forager], self.rng)
            return action
        return self.outputs[forager]

    @classmethod
    def step_cost(cls, params: Any) -> float:
        return 4

    def end_episode(self) -> None:
        self.memories.fill(0)
        self.last_actions.fill(0)


@compiled
class Recurrent(Feedforward):
    """Each forager has its own memory, which is cleared between episodes."""

    trained_as = "recurrent"

    def memory(self, forager: int) -> np.ndarray:
        """The LSTM's output when this forager last chose an action."""
        return self.memories[forager, 0]


def _check_fit(policy: Policy, setup: BrainSetup) -> None:
    features, actions, continuous = setup.features, setup.actions, is_continuous(setup.world)
    inputs = (features,) if continuous else (features, features + actions)
    if policy.inputs not in inputs or (policy.actions, policy.continuous) != (actions, continuous):
        raise ValueError(
            f"its weights do not fit a world of {features} features and {actions} actions, "
            f"with foragers = {setup.foragers}"
        )
