"""A trainer's whole state, so that resumed training equals unbroken training."""

import json
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
import torch

from forager_abm.core.state import StateStore
from forager_abm.training.trainer import Trainer

VERSION = 4


def take_snapshot(trainer: Trainer) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays, and what goes into JSON."""
    arrays = trainer.weights()
    arrays |= {name: part.cpu().numpy().copy() for name, part in _tensors(trainer).items()}
    trainer.call.sync()
    with suppress(ValueError):  # a world holds an open file, say
        store = StateStore()
        worlds = json.dumps(store.put(trainer.rollout.envs, "the worlds")).encode()
        arrays |= store.arrays | {"worlds": np.frombuffer(worlds, np.uint8)}
    streams = [rng.bit_generator.state for rng in _streams(trainer)]
    return arrays, {"iteration": trainer.iteration, "streams": streams, "version": VERSION}


def restore_snapshot(
    trainer: Trainer, arrays: dict[str, np.ndarray], progress: dict[str, Any]
) -> None:
    for name, part in _tensors(trainer).items():
        part[...] = torch.tensor(arrays[name])
    envs = trainer.rollout.envs
    if progress.get("version", 1) < 3:
        _restore_stacked(envs, arrays)
    else:
        try:
            with trainer.guard:
                StateStore(arrays).take(json.loads(arrays["worlds"].tobytes()), envs)
        except KeyError, ValueError:  # the worlds could not be saved, so their episodes start anew
            trainer.rollout.over.fill(True)
    for rng, state in zip(_streams(trainer), progress["streams"], strict=True):
        rng.bit_generator.state = state
    trainer.iteration = progress["iteration"]
    trainer.connect()


def _streams(trainer: Trainer) -> list[np.random.Generator]:
    return [trainer.rollout.rng, trainer.ppo.rng]


def _tensors(trainer: Trainer) -> dict[str, torch.Tensor]:
    """What training changes, other than the worlds. These share the trainer's memory."""
    over = torch.from_numpy(trainer.rollout.over)
    learnt = trainer.ppo.state()
    if scale := trainer.input_scale:  # the plain names are for the weights that a brain loads
        learnt |= {name: torch.from_numpy(array) for name, array in vars(scale).items()}
        learnt = {f"scaled.{name}": tensor for name, tensor in learnt.items()}
    return learnt | {"memory": trainer.memory, "over": over}


def _restore_stacked(envs: list[Any], arrays: dict[str, np.ndarray]) -> None:
    """Before version 3, "env.world.clock" had a row for each world, or one row for them all."""
    for path in (path for path in arrays if path.startswith("env.")):
        _, *owners, name = path.split(".")
        for index, env in enumerate(envs):
            owner, saved = reduce(getattr, owners, env), arrays[path][index % len(arrays[path])]
            if not isinstance(held := getattr(owner, name, None), np.ndarray):
                setattr(owner, name, tuple(saved.tolist()) if saved.ndim else saved.item())
            elif held.flags.writeable:
                held[...] = saved
