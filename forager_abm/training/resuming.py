"""Finds the interrupted training that a call repeats, whichever release began it."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from forager_abm.core.checkpoints import (
    BRAIN_FILE,
    CURVE_FILE,
    LOG_FILE,
    SETTINGS_FILE,
    Checkpoint,
    load_checkpoint,
)
from forager_abm.files import refuse_to_overwrite
from forager_abm.training.defaults import SHAPED
from forager_abm.training.params import Training, preset_for
from forager_abm.training.snapshots import VERSION
from forager_abm.usercode.seeding import Seed, choose_seed

# Where version 1 of a snapshot kept each part of an environment, and of the two worlds that it had.
FIRST_NAMES = {
    "clock": "episode.clock",
    "actions": "bodies.action",
    "steps": "bodies.steps",
    "episode_rewards": "bodies.episode_reward",
}
FIRST_WORLD_NAMES = {
    "grid": {"cells": "bodies.state", "terrain": "terrain.None"},
    "patches": {
        "clock": "episode.clock",
        "obs_std": "episode.obs_std",
        "means": "patches.mean",
        "elapsed": "patches.elapsed",
        "intervals": "patches.interval",
        "cues": "patches.cue",
        "senses": "features.None",
    },
}
FIRST_DEFAULTS = ("novelty", "gae_lambda", "entropy", "reward_scale", "one_hot_action")


def find_unfinished(
    folder: Path, training: Training, given: dict[str, Any], seed: Seed, force: bool
) -> tuple[Training, Checkpoint | None]:
    """The settings to go on with, and what to resume. Only `force` replaces anything else."""
    with suppress(ValueError, FileExistsError) if force else nullcontext():
        if (folder / BRAIN_FILE).exists():
            saved = load_checkpoint(folder, training.world_class)
            if "unfinished" in saved.settings:
                return _resumed(saved, training, given, seed, folder)
    for name in (BRAIN_FILE, SETTINGS_FILE, LOG_FILE, CURVE_FILE):
        refuse_to_overwrite(folder / name, force)
    return training, None


def _resumed(
    saved: Checkpoint, training: Training, given: dict[str, Any], seed: Seed, folder: Path
) -> tuple[Training, Checkpoint]:
    version = saved.settings["unfinished"].get("version", 1)
    if version > VERSION:
        raise ValueError(f"{folder} holds training from a later release: upgrade forager-abm")
    if version == 1:
        saved = _upgraded(saved, training.world_class)
    theirs = {name: field.default for name, field in type(training).model_fields.items()}
    theirs |= saved.settings["params"] | {"brain": saved.brain, "seed": saved.settings["seed"]}
    if version < 4 and saved.brain == training.brain:  # its defaults did not follow the world
        kept = {"steps", *SHAPED, *FIRST_DEFAULTS * (version == 1)} - given.keys()
        kept -= {"steps"} if training.iterations else set()
        training = training.but(**{name: theirs[name] for name in kept})
    mine = training.plain() | {"brain": training.brain}
    mine |= {} if seed is None else {"seed": choose_seed(seed)}
    if training.iterations:  # which leaves `steps` unused
        del mine["steps"]
    if changed := [name for name in mine if mine[name] != theirs[name]]:
        raise FileExistsError(
            f"{folder} holds unfinished training with another {', '.join(changed)}: "
            "repeat its settings to carry on, or start afresh with --force"
        )
    return training, saved


def _upgraded(saved: Checkpoint, world: Any) -> Checkpoint:
    """Version 1 had no `novelty`, and fed the last action only where that is the default."""
    params = {"novelty": 0} | saved.settings["params"]
    params["one_hot_action"] &= preset_for(world).get("one_hot_action", False)
    own = FIRST_WORLD_NAMES[saved.world]
    moved = FIRST_NAMES | {f"world.{name}": old for name, old in own.items()}
    arrays = {f"env.{name}": saved.arrays[f"world.{old}"] for name, old in moved.items()}
    return replace(
        saved, settings=saved.settings | {"params": params}, arrays=saved.arrays | arrays
    )
