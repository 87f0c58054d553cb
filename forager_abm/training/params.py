"""The settings of training. The defaults are the `fast` preset, which a world may adjust."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from forager_abm.core.loading import find_world
from forager_abm.core.offers import declared
from forager_abm.core.params.composing import params_class
from forager_abm.core.params.declaring import Share, Tidied, declare
from forager_abm.core.params.runs import RunParams
from forager_abm.core.params.tasks import Task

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
    "novelty": 0,
    "entropy": 0.01,
    "value_weight": 1.0,
    "reward_scale": 10.0,
    "normalize_advantages": False,
    "threads": 0,
}


class Training(Task):
    """What `train` is told, beside the task."""

    preset: Annotated[Literal["fast", "reference"], Tidied] = declare(
        "fast", "fast suits a laptop. reference is the published recipe, and wants a GPU."
    )
    steps: int = declare(1_500_000, "The budget: steps in all worlds together.", ge=1, le=10**12)
    iterations: int | None = declare(
        None, "The budget as a number of iterations, instead of steps.", ge=1, le=10**7
    )
    worlds: int = declare(128, "Worlds that run side by side.", ge=1, le=100_000)
    sequence_length: int = declare(
        16, "Steps in each world for each iteration. 0 is a whole episode.", ge=0
    )
    stagger: bool = declare(True, "Start the worlds at different points in their episodes.")
    units: int = declare(32, "Size of the LSTM.", ge=1, le=2048)
    head_units: int = declare(
        0, "Size of a ReLU layer between the LSTM and each head. 0 is none.", ge=0, le=2048
    )
    separate_critic: bool = declare(False, "Give the critic an LSTM of its own.")
    one_hot_action: bool = declare(False, "Also feed the last action as a one-hot.")
    epochs: int = declare(1, "Passes over each iteration's batch.", ge=1, le=10_000)
    minibatches: int = declare(2, "Gradient steps in each pass.", ge=1)
    slice_steps: int = declare(
        50_000, "Most steps in memory at once. Larger minibatches are summed in slices.", ge=1
    )
    optimizer: Annotated[Literal["soap", "adam"], Tidied] = declare(
        "soap", "Adam, or SOAP, which is Adam in the eigenbasis of the gradients."
    )
    learning_rate: float = declare(0.015, "The optimizer's step size.", ge=0, le=10)
    adam_eps: float = declare(1e-8, "Adam's epsilon.", gt=0)
    anneal: bool = declare(True, "Let the learning rate and both bonuses fall to 0.")
    gamma: Share = declare(0.99, "Discount factor.")
    gae_lambda: Share = declare(0.95, "Lambda of generalised advantage estimation.")
    clip: float = declare(0.2, "How far PPO lets a probability ratio stray from 1.", gt=0)
    entropy: float = declare(0.3, "Weight of the entropy bonus.", ge=0)
    novelty: float = declare(
        0.5, "Bonus for an observation that is rare in its batch, beside the scaled reward.", ge=0
    )
    value_weight: float = declare(0.5, "Weight of the value loss.", ge=0)
    reward_scale: float | None = declare(
        None, "Rewards are multiplied by this for learning. Unset, the largest becomes 2.", gt=0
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
        preset = (
            REFERENCE if reference else declared(cls.world_class, "training_defaults")
        ) | values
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

    def task_params(self) -> RunParams:
        """The parameters of a run on the same task, which is what a world is made from."""
        kind = params_class(self.world_class, RunParams)
        return kind(**self.task() | {"foragers": 1, "gamma": self.gamma, "brain": ("recurrent",)})  # type: ignore[no-any-return]


def training_class(world: Any) -> type[Training]:
    return params_class(find_world(world), Training)  # type: ignore[no-any-return]
