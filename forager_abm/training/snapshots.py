"""A trainer's whole state as plain arrays, so that resumed training equals unbroken training."""

from typing import Any

import numpy as np
import torch

from forager_abm.training.ppo import PPO
from forager_abm.training.worlds import changing_parts


def weights_of(trainer: PPO) -> dict[str, np.ndarray]:
    return {
        name: array.cpu().numpy().copy() for name, array in trainer.network.state_dict().items()
    }


def _state(trainer: PPO) -> dict[str, torch.Tensor]:
    """Everything that training changes, as tensors that share the trainer's memory."""
    state = trainer.network.state_dict() | trainer.optimizers.state_dict(prefix="optimizer.")
    state |= {"memory": trainer.memory, "over": torch.from_numpy(trainer.over)}
    for name in changing_parts(trainer.worlds):
        part = getattr(trainer.worlds, name)
        for field in part.dtype.names or [None]:
            state[f"world.{name}.{field}"] = part[field] if field else part
    return state


def take_snapshot(trainer: PPO) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays, and what goes into JSON."""
    arrays = {
        name: part.cpu().numpy().copy() if torch.is_tensor(part) else np.array(part)
        for name, part in _state(trainer).items()
    }
    streams = [rng.bit_generator.state for rng in (trainer.worlds.rng, trainer.rng)]
    return arrays, {"iteration": trainer.iteration, "streams": streams}


def restore_snapshot(trainer: PPO, arrays: dict[str, np.ndarray], progress: dict[str, Any]) -> None:
    for name, part in _state(trainer).items():
        part[...] = torch.tensor(arrays[name]) if torch.is_tensor(part) else arrays[name]
    for rng, state in zip((trainer.worlds.rng, trainer.rng), progress["streams"], strict=True):
        rng.bit_generator.state = state
    trainer.iteration = progress["iteration"]
