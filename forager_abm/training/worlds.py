"""Hundreds of worlds side by side, under the same rules as the Mesa models."""

from typing import Any, NamedTuple

import numpy as np

from forager_abm.brains.recurrent import encode
from forager_abm.core.chance import weighted
from forager_abm.core.compiling import kernel, rule
from forager_abm.core.params import RunParams
from forager_abm.worlds import World, make_world


class Rollout(NamedTuple):
    """What happened in each world, as [step, world].

    A world whose episode ends waits for the next rollout. So no sequence holds two episodes, and
    the observation after a cut-off episode is there to be valued.
    """

    inputs: np.ndarray  # one step longer than the rest
    actions: np.ndarray
    rewards: np.ndarray
    terminal: np.ndarray
    live: np.ndarray  # False while a world waits


def blank_rollout(length: int, worlds: int, inputs: int) -> Rollout:
    kinds = (np.int64, np.float32, np.bool_, np.bool_)
    steps = (np.zeros((length, worlds), kind) for kind in kinds)
    return Rollout(np.zeros((length + 1, worlds, inputs), np.float32), *steps)


def changing_parts(world: World) -> tuple[str, ...]:
    """The names of what an episode changes."""
    return world._fields[world._fields.index("episode") :]


def stack_worlds(params: RunParams, count: int, stagger: bool, rng: np.random.Generator) -> World:
    """One world whose changing parts each have a further, first axis. `pick` takes one out."""
    world: Any = make_world(params, rng)
    parts = {name: np.asarray(getattr(world, name)) for name in changing_parts(world)}
    worlds = world._replace(**{name: np.stack([part] * count) for name, part in parts.items()})
    features = world.features.shape[-1]
    reset_worlds(worlds, np.ones(count, np.bool_), np.zeros((count, features), np.float32))
    if stagger:
        worlds.episode["clock"] = np.arange(count) * params.max_steps_per_episode // count
    return worlds


@kernel
def reset_worlds(worlds: World, which: np.ndarray, inputs: np.ndarray) -> None:
    """Begin a new episode in some worlds, and write down what every world shows."""
    for index in range(len(which)):
        _reset(worlds, index, which[index], inputs[index])


@rule
def _reset(worlds: World, index: int, anew: bool, inputs: np.ndarray) -> None:
    world = worlds.pick(index)
    if anew:
        world.reset()
    encode(world.observe(0, False).features, inputs)


@kernel
def step_worlds(
    worlds: World, chances: np.ndarray, rollout: Rollout, step: int, over: np.ndarray
) -> None:
    """In each world that is not waiting, sample an action and carry it out."""
    for index in range(len(over)):
        over[index] = _step(worlds, index, chances, rollout, step, over[index])


@rule
def _step(
    worlds: World, index: int, chances: np.ndarray, rollout: Rollout, step: int, waiting: bool
) -> bool:
    world = worlds.pick(index)
    body = world.bodies[0]
    if not waiting:
        body.action = weighted(chances[index], world.rng)
        world.resolve()
    rollout.live[step, index] = not waiting
    rollout.actions[step, index] = body.action
    rollout.rewards[step, index] = body.reward
    rollout.terminal[step, index] = body.done
    encode(world.observe(0, False).features, rollout.inputs[step + 1, index])
    return world.is_over()
