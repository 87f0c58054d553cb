"""Chooses the settings that a user's world leaves open, from the shape of that world.

The declared defaults suit a maze: a few places, seen again and again, and a reward that has to be
searched for. Where observations seldom repeat, a network must generalise instead. That takes a
larger one, and the bonuses that drive a search only drown out the reward.
"""

from typing import Any

import numpy as np

from forager_abm.core.contract import is_built_in
from forager_abm.training.params import Training
from forager_abm.training.scaling import play_at_random
from forager_abm.usercode.guard import Guard

VARIED = 0.5  # the share of a sample of observations that must differ from one another
GENERALISING = {"scale_inputs": True, "novelty": 0, "entropy": 0.1, "learning_rate": 0.01}
BODIES = {"recurrent": {"head_units": 64}, "ppo": {"units": 64, "layers": 2}}
SHAPED = {"gamma", "sequence_length", "worlds"}.union(GENERALISING, *BODIES.values())


def suited_to_its_world(training: Training) -> Training:
    """Our own worlds, and their subclasses, have recipes that were tuned one by one."""
    world = training.world_class
    has_a_recipe = training.preset == "reference" or any(map(is_built_in, world.__mro__))
    if has_a_recipe or not hasattr(world, "features"):
        return training
    with Guard(world, (), 0):
        seen = play_at_random(training).inputs
    if len(np.unique(seen, axis=0)) <= VARIED * len(seen):
        return training
    chosen, given = GENERALISING | BODIES[training.brain], training.given()
    # In a longer episode, a reward counts from further ahead, and its credit goes further back.
    episode = training.max_steps_per_episode
    chosen["gamma"] = round(min(max(1 - 2.5 / episode, 0.95), 0.99), 3)
    if given.keys().isdisjoint({"worlds", "sequence_length", "minibatches"}):
        length = min(max(episode // 6, 16), 32, episode)  # an LSTM learns within a sequence
        chosen |= {"sequence_length": length, "worlds": training.batch_steps // length}
    return training.but(**chosen | given)


def what_was_chosen(training: Training, given: dict[str, Any]) -> str:
    """The brain, the budget, and whatever else is neither given nor the declared default."""
    fields, budget = Training.model_fields, "iterations" if training.iterations else "steps"
    others = [
        name
        for name, field in fields.items()
        if name not in given and getattr(training, name) != field.default
    ]
    names = dict.fromkeys(["brain", budget, "worlds", *others])
    return ", ".join(f"{name} {_short(getattr(training, name))}" for name in names)


def _short(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
