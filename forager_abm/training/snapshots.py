"""A trainer's whole state as plain arrays, so that resumed training equals unbroken training."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from forager_abm.core.compiling import is_compiled
from forager_abm.core.protocols import Settings, WorldSetup
from forager_abm.training.ppo import PPO

VERSION = 2
# Where version 1 had what an environment now has. A world's `first_snapshot` lists its own parts.
FIRST_VERSION = {
    "clock": "episode.clock",
    "actions": "bodies.action",
    "steps": "bodies.steps",
    "episode_rewards": "bodies.episode_reward",
}


def weights_of(trainer: PPO) -> dict[str, np.ndarray]:
    return {
        name: array.cpu().numpy().copy() for name, array in trainer.network.state_dict().items()
    }


def _tensors(trainer: PPO) -> dict[str, torch.Tensor]:
    """What training changes, other than the worlds. These share the trainer's memory."""
    state = trainer.network.state_dict() | trainer.optimizers.state_dict(prefix="optimizer.")
    return state | {"memory": trainer.memory, "over": torch.from_numpy(trainer.rollout.over)}


def _parts(owner: Any, prefix: str = "env.") -> Iterator[tuple[str, Any, str]]:
    """The path, owner and name of each attribute of an environment that an episode can change."""
    for name, value in vars(owner).items():
        if isinstance(value, Settings | WorldSetup | np.random.Generator | str):
            continue
        if is_compiled(type(value)) or (name == "world" and prefix == "env."):
            yield from _parts(value, f"{prefix}{name}.")
        elif not isinstance(value, np.ndarray) or value.flags.writeable:
            yield prefix + name, owner, name


def _stacked(values: list[Any]) -> np.ndarray | None:
    """One attribute of all the worlds, if it is of numbers. What all have alike is kept once."""
    if not all(isinstance(one, int | float | tuple | np.generic | np.ndarray) for one in values):
        return None
    if len({np.shape(one) for one in values}) > 1:
        return None
    alike = all(np.array_equal(one, values[0]) for one in values)
    stack = np.array(values[:1] if alike else values)
    return stack if stack.dtype.kind in "biuf" else None


def take_snapshot(trainer: PPO) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays, and what goes into JSON."""
    arrays = {name: part.cpu().numpy().copy() for name, part in _tensors(trainer).items()}
    trainer.call.sync()
    values: dict[str, list[Any]] = {}
    for env in trainer.rollout.envs:
        for path, owner, name in _parts(env):
            values.setdefault(path, []).append(getattr(owner, name))
    stacks = {path: _stacked(each) for path, each in values.items()}
    if any(stack is None for stack in stacks.values()):  # such as a list: those episodes start anew
        stacks, arrays["over"] = {}, np.ones_like(arrays["over"])
    streams = [rng.bit_generator.state for rng in (trainer.rollout.rng, trainer.rng)]
    return arrays | stacks, {"iteration": trainer.iteration, "streams": streams, "version": VERSION}  # type: ignore[return-value,operator]


def restore_snapshot(trainer: PPO, arrays: dict[str, np.ndarray], progress: dict[str, Any]) -> None:
    if "version" not in progress:
        own = trainer.settings.world_class.first_snapshot.items()
        moved = FIRST_VERSION | {f"world.{name}": old for name, old in own}
        arrays = arrays | {f"env.{name}": arrays[f"world.{old}"] for name, old in moved.items()}
    for name, part in _tensors(trainer).items():
        part[...] = torch.tensor(arrays[name])
    for index, env in enumerate(trainer.rollout.envs):
        for path, owner, name in list(_parts(env)):
            if path in arrays:
                _put(owner, name, arrays[path][index % len(arrays[path])])
    for rng, state in zip((trainer.rollout.rng, trainer.rng), progress["streams"], strict=True):
        rng.bit_generator.state = state
    trainer.iteration = progress["iteration"]
    trainer.connect()


def _put(owner: Any, name: str, saved: np.ndarray) -> None:
    if isinstance(held := getattr(owner, name), np.ndarray):
        held[...] = saved
    else:
        setattr(owner, name, tuple(saved.tolist()) if saved.ndim else saved.item())
