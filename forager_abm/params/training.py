"""The settings of recurrent training. The defaults are the `fast` preset on the patches."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from forager_abm.maps import COIN, FOOD, HOLE, PIT
from forager_abm.params.declaring import Share, Tidied, declare
from forager_abm.params.runs import WORLDS, RunParams
from forager_abm.params.tasks import GridTask, PatchTask, Task

MAX_BATCH_STEPS = 20_000_000

# The published recipe, from github.com/panosalef/foragingAgent_deepRL.
REFERENCE = {
    "iterations": 201,
    "worlds": 500,
    "sequence_length": 0,
    "stagger": False,
    "units": 256,
    "separate_critic": True,
    "one_hot_action": False,
    "epochs": 80,
    "minibatches": 1,
    "optimizer": "adam",
    "learning_rate": 3e-4,
    "adam_eps": 1e-3,
    "anneal": False,
    "gamma": 0.9,
    "gae_lambda": 1.0,
    "clip": 0.2,
    "entropy": 0.01,
    "value_weight": 1.0,
    "reward_scale": 10.0,
    "normalize_advantages": False,
    "threads": 0,
}
FAST = {
    "patches": {},
    "grid": {
        "steps": 1_500_000,
        "worlds": 128,
        "minibatches": 2,
        "gamma": 0.99,
        "gae_lambda": 0.95,
        "entropy": 0.3,
        "novelty": 0.5,
        "reward_scale": None,
    },
}


class Training(Task):
    """What `train` is told, beside the task."""

    preset: Annotated[Literal["fast", "reference"], Tidied] = declare(
        "fast", "fast suits a laptop. reference is the published recipe, and wants a GPU."
    )
    steps: int = declare(11_000_000, "The budget: steps in all worlds together.", ge=1, le=10**12)
    iterations: int | None = declare(
        None, "The budget as a number of iterations, instead of steps.", ge=1, le=10**7
    )
    worlds: int = declare(768, "Worlds that run side by side.", ge=1, le=100_000)
    sequence_length: int = declare(
        16, "Steps in each world for each iteration. 0 is a whole episode.", ge=0
    )
    stagger: bool = declare(True, "Start the worlds at different points in their episodes.")
    units: int = declare(32, "Size of the LSTM.", ge=1, le=2048)
    head_units: int = declare(
        0, "Size of a ReLU layer between the LSTM and each head. 0 is none.", ge=0, le=2048
    )
    separate_critic: bool = declare(False, "Give the critic an LSTM of its own.")
    one_hot_action: bool = declare(True, "On the patches, also feed the last action as a one-hot.")
    epochs: int = declare(1, "Passes over each iteration's batch.", ge=1, le=10_000)
    minibatches: int = declare(6, "Gradient steps in each pass.", ge=1)
    slice_steps: int = declare(
        50_000, "Most steps in memory at once. Larger minibatches are summed in slices.", ge=1
    )
    optimizer: Annotated[Literal["soap", "adam"], Tidied] = declare(
        "soap", "Adam, or SOAP, which is Adam in the eigenbasis of the gradients."
    )
    learning_rate: float = declare(0.015, "The optimizer's step size.", ge=0, le=10)
    adam_eps: float = declare(1e-8, "Adam's epsilon.", gt=0)
    anneal: bool = declare(True, "Let the learning rate and both bonuses fall to 0.")
    gamma: Share = declare(0.9, "Discount factor.")
    gae_lambda: Share = declare(0.7, "Lambda of generalised advantage estimation.")
    clip: float = declare(0.2, "How far PPO lets a probability ratio stray from 1.", gt=0)
    entropy: float = declare(0.005, "Weight of the entropy bonus.", ge=0)
    novelty: float = declare(
        0, "Bonus for an observation that is rare in its batch, beside the scaled reward.", ge=0
    )
    value_weight: float = declare(0.5, "Weight of the value loss.", ge=0)
    reward_scale: float | None = declare(
        1, "Rewards are multiplied by this for learning. Unset, the largest becomes 2.", gt=0
    )
    normalize_advantages: bool = declare(True, "Standardise the advantages of each batch.")
    max_grad_norm: float = declare(0, "Clip the gradient's norm to this. 0 does not clip.", ge=0)
    threads: int = declare(
        1, "CPU threads. 0 is all, which only helps a large network.", ge=0, le=1024
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("iterations") is not None and "steps" in values:
            raise ValueError("give the budget as steps or as iterations, not both")
        reference = str(values.get("preset")).strip().lower() == "reference"
        preset = (REFERENCE if reference else FAST[cls.world]) | values
        unwanted = "iterations" if "steps" in values else "steps" * bool(values.get("iterations"))
        return {name: value for name, value in preset.items() if name != unwanted}

    @model_validator(mode="after")
    def _check_batch(self) -> Self:
        if self.minibatches > self.worlds:
            raise ValueError(f"minibatches ({self.minibatches}) cannot exceed worlds")
        if self.batch_steps > MAX_BATCH_STEPS:
            raise ValueError(
                f"worlds times sequence_length is past the limit of {MAX_BATCH_STEPS:,} steps"
            )
        return self

    @property
    def rollout_length(self) -> int:
        return min(self.sequence_length, self.max_steps_per_episode) or self.max_steps_per_episode

    @property
    def batch_steps(self) -> int:
        return self.worlds * self.rollout_length

    @property
    def total_iterations(self) -> int:
        return self.iterations or math.ceil(self.steps / self.batch_steps)

    @property
    def largest_reward(self) -> float:
        """In size, whatever its sign."""
        return 1

    @property
    def reward_factor(self) -> float:
        return self.reward_scale or 2 / (self.largest_reward or 1)

    def task_params(self, **more: Any) -> RunParams:
        """The parameters of a run on the same task."""
        run = WORLDS[self.world]
        return run(**{name: value for name, value in self if name in run.model_fields} | more)


class GridTraining(GridTask, Training):
    """Train on the grid. Its fast preset differs: see the reference page."""

    @property
    def largest_reward(self) -> float:
        pit = self.pit_reward
        rewards = {FOOD: self.food_reward, COIN: self.coin_reward, PIT: pit, HOLE: pit}
        on_the_map = (reward for letter, reward in rewards.items() if letter in self.map.cells)
        return max(map(abs, (self.step_reward, self.bump_reward, *on_the_map)))


class PatchTraining(PatchTask, Training):
    """Train on the patches: about a minute with the fast preset."""


TRAININGS: dict[str, type[Training]] = {"grid": GridTraining, "patches": PatchTraining}
