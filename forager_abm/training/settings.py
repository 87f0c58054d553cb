"""The settings of the network and its update, wherever the experience comes from."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from forager_abm.params.declaring import Params, Share, Tidied, declare

WITHOUT_MEMORY_ONLY = ("layers", "activation")


class PPOSettings(Params):
    brain: Annotated[Literal["recurrent", "ppo"], Tidied] = declare(
        "recurrent", "recurrent has an LSTM for a memory. ppo has plain layers in its place."
    )
    units: int = declare(32, "Size of the LSTM, or of each plain layer.", ge=1, le=2048)
    layers: int = declare(1, "How many plain layers ppo has.", ge=1, le=16)
    activation: Annotated[Literal["relu", "tanh"], Tidied] = declare(
        "relu", "What follows each of ppo's plain layers."
    )
    head_units: int = declare(0, "Size of a ReLU layer before each head. 0 is none.", ge=0, le=2048)
    separate_critic: bool = declare(False, "Give the critic an LSTM, or layers, of its own.")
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
    gamma: Share = declare(0.99, "Discount factor.")
    gae_lambda: Share = declare(0.95, "Lambda of generalised advantage estimation.")
    clip: float = declare(0.2, "How far PPO lets a probability ratio stray from 1.", gt=0)
    entropy: float = declare(0.3, "Weight of the entropy bonus.", ge=0)
    value_weight: float = declare(0.5, "Weight of the value loss.", ge=0)
    normalize_advantages: bool = declare(True, "Standardise the advantages of each batch.")
    max_grad_norm: float = declare(0, "Clip the gradient's norm to this. 0 does not clip.", ge=0)

    @property
    def has_memory(self) -> bool:
        return self.brain == "recurrent"

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        for name in WITHOUT_MEMORY_ONLY if self.has_memory else ():
            if getattr(self, name) != PPOSettings.model_fields[name].default:
                raise ValueError(f"{name} has no effect on recurrent: give brain ppo too")
        return self
