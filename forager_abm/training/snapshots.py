"""A trainer's whole state as plain arrays, so that resumed training equals unbroken training."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from forager_abm.core.contract import Settings, WorldSetup
from forager_abm.jit import is_compiled
from forager_abm.training.trainer import Trainer

VERSION = 2


def take_snapshot(trainer: Trainer) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays, and what goes into JSON."""
    arrays = {name: part.cpu().numpy().copy() for name, part in _tensors(trainer).items()}
    trainer.call.sync()
    try:
        arrays |= _worlds_as_arrays(trainer.rollout.envs)
    except TypeError:  # they hold a list, say. Their episodes will start anew
        arrays["over"].fill(True)
    streams = [rng.bit_generator.state for rng in _streams(trainer)]
    return arrays, {"iteration": trainer.iteration, "streams": streams, "version": VERSION}


def restore_snapshot(
    trainer: Trainer, arrays: dict[str, np.ndarray], progress: dict[str, Any]
) -> None:
    for name, part in _tensors(trainer).items():
        part[...] = torch.tensor(arrays[name])
    for index, env in enumerate(trainer.rollout.envs):
        for path, owner, name in list(_parts(env)):
            if path in arrays:
                _put(owner, name, arrays[path][index % len(arrays[path])])
    for rng, state in zip(_streams(trainer), progress["streams"], strict=True):
        rng.bit_generator.state = state
    trainer.iteration = progress["iteration"]
    trainer.connect()


def _streams(trainer: Trainer) -> list[np.random.Generator]:
    return [trainer.rollout.rng, trainer.ppo.rng]


def _tensors(trainer: Trainer) -> dict[str, torch.Tensor]:
    """What training changes, other than the worlds. These share the trainer's memory."""
    over = torch.from_numpy(trainer.rollout.over)
    return trainer.ppo.state() | {"memory": trainer.memory, "over": over}


def _parts(owner: Any, prefix: str = "env.") -> Iterator[tuple[str, Any, str]]:
    """The path, owner and name of each attribute of an environment that an episode can change."""
    for name, value in vars(owner).items():
        if isinstance(value, Settings | WorldSetup | np.random.Generator | str):
            continue
        if is_compiled(type(value)) or (name == "world" and prefix == "env."):
            yield from _parts(value, f"{prefix}{name}.")
        elif not isinstance(value, np.ndarray) or value.flags.writeable:
            yield prefix + name, owner, name


def _worlds_as_arrays(envs: list[Any]) -> dict[str, np.ndarray]:
    values: dict[str, list[Any]] = {}
    for env in envs:
        for path, owner, name in _parts(env):
            values.setdefault(path, []).append(getattr(owner, name))
    return {path: _stacked(each) for path, each in values.items()}


def _stacked(values: list[Any]) -> np.ndarray:
    """One attribute of all the worlds. What all have alike is kept once."""
    are_plain = all(
        isinstance(one, int | float | tuple | np.generic | np.ndarray) for one in values
    )
    if not are_plain or len({np.shape(one) for one in values}) > 1:
        raise TypeError("not numbers of one shape")
    stack = np.array(values)
    if stack.dtype.kind not in "biuf":
        raise TypeError("not numbers")
    return stack[:1] if (stack == stack[0]).all() else stack


def _put(owner: Any, name: str, saved: np.ndarray) -> None:
    if isinstance(held := getattr(owner, name), np.ndarray):
        held[...] = saved
    else:
        setattr(owner, name, tuple(saved.tolist()) if saved.ndim else saved.item())
