"""`train`: runs PPO to the end of its budget, and keeps the work safe on the way."""

import sys
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from forager_abm import names
from forager_abm.core.checkpoints import (
    CURVE_FILE,
    LOG_FILE,
    Checkpoint,
)
from forager_abm.core.contract import declared
from forager_abm.files import PathLike, sole_writer, write_text
from forager_abm.params.declaring import document
from forager_abm.training.defaults import suited_to_its_world, what_was_chosen
from forager_abm.training.params import training_class
from forager_abm.training.resuming import find_unfinished
from forager_abm.training.snapshots import restore_snapshot, take_snapshot
from forager_abm.training.threads import threads
from forager_abm.training.trainer import Trainer
from forager_abm.training.verdict import NotLearntWarning, shortfall
from forager_abm.usercode.seeding import Seed, choose_seed

LOG_COLUMNS = (
    "iteration",
    "steps",
    "seconds",
    "reward_per_step",
    "episode_reward",
    "policy_loss",
    "value_loss",
    "policy_entropy",
)


@dataclass(frozen=True)
class Trained:
    checkpoint: Checkpoint  # give it to a model as `checkpoint=`
    log: pd.DataFrame  # one row for each iteration
    seed: int
    shortfall: str | None  # if it has not learnt its task, what shows that


def train(
    world: Any = names.DEFAULT_WORLD_TO_TRAIN,
    *,
    seed: Seed = None,
    out: PathLike | None = None,
    force: bool = False,
    device: str | None = None,
    save_every: float = 5,
    progress: bool = True,
    on_iteration: Callable[[dict[str, float]], object] | None = None,
    **settings: Any,
) -> Trained:
    """Train a network with PPO. Other keywords are training settings and the world's parameters.

    With `out`, the brain is saved there every `save_every` seconds, and the same call carries on
    after an interruption. `on_iteration` is given each row of the log. The world is a name, a
    class or "file.py:ClassName". Its `training_defaults`, or else its shape, replace some of the
    defaults below. With `progress`, it prints what it chose.
    """
    training = training_class(world).of(settings)
    folder = None if out is None else Path(out)
    chosen_device = _choose_device(device)
    with sole_writer(folder, folder=True) if folder else nullcontext(), threads(training.threads):
        training, unfinished = suited_to_its_world(training), None
        if folder:
            training, unfinished = find_unfinished(folder, training, settings, seed, force)
        seed = unfinished.settings["seed"] if unfinished else choose_seed(seed)
        if progress:
            print(f"Training with {what_was_chosen(training, settings)}", file=sys.stderr)
        trainer, log = Trainer(training, seed, chosen_device), []
        if unfinished:
            restore_snapshot(trainer, unfinished.arrays, unfinished.settings["unfinished"])
            log = unfinished.arrays["log"].tolist()
        began, saved_at = time.monotonic() - (log[-1][2] if log else 0), -np.inf
        done, total, last_find = trainer.iteration, training.total_iterations, 0
        bar = tqdm(range(done, total), "Training", total, initial=done, disable=not progress)
        for _ in bar:
            if folder and time.monotonic() - saved_at >= save_every:
                _save_unfinished(trainer, log, folder)
                saved_at = time.monotonic()
            row = trainer.iterate() | {"seconds": round(time.monotonic() - began, 3)}
            log.append([row[name] for name in LOG_COLUMNS])
            last_find = trainer.iteration if trainer.found_something() else last_find
            bar.set_postfix_str(f"{row['reward_per_step']:.3f} a step", refresh=False)
            if on_iteration:
                on_iteration(row)
        frame = _log_frame(log)
        has_a_goal = last_find or "found" in declared(training.world_class, "columns")
        verdict = shortfall(frame, last_find if has_a_goal else total, training.foragers > 1)
        trained = Trained(_checkpoint(trainer), frame, seed, verdict)
        if folder:
            write_text(folder / LOG_FILE, frame.to_csv(index=False, lineterminator="\n"))
            _draw_curve(frame, training.world, folder / CURVE_FILE)
            trained.checkpoint.save(folder)
    if trained.shortfall:
        warnings.warn(trained.shortfall, NotLearntWarning, stacklevel=2)
    return trained


document(train, training_class(names.DEFAULT_WORLD_TO_TRAIN))


def _checkpoint(trainer: Trainer) -> Checkpoint:
    settings = {"seed": trainer.seed, "params": trainer.settings.plain()}
    return Checkpoint(trainer.settings.world, trainer.settings.brain, settings, trainer.weights())


def _save_unfinished(trainer: Trainer, log: list[list[float]], folder: Path) -> None:
    arrays, progress = take_snapshot(trainer)
    arrays["log"] = np.reshape(log, (-1, len(LOG_COLUMNS)))
    saved = _checkpoint(trainer)
    replace(saved, settings=saved.settings | {"unfinished": progress}, arrays=arrays).save(folder)
    write_text(folder / LOG_FILE, _log_frame(log).to_csv(index=False, lineterminator="\n"))


def _log_frame(log: list[list[float]]) -> pd.DataFrame:
    return pd.DataFrame(log, columns=list(LOG_COLUMNS)).astype({"iteration": int, "steps": int})


def _draw_curve(log: pd.DataFrame, world: str, path: Path) -> None:
    from forager_abm.plots.style import COLOURS, figure

    has_episodes = log.episode_reward.head(max(1, len(log) // 20)).notna().any()  # or they are long
    rewards = log["episode_reward" if has_episodes else "reward_per_step"]
    smooth = rewards.rolling(max(1, len(log) // 40), center=True, min_periods=1).mean()
    with figure(path) as drawing:
        axes = drawing.subplots()
        axes.plot(log.steps / 1e6, rewards, ".", color=COLOURS[5], ms=3, label="Each iteration")
        axes.plot(log.steps / 1e6, smooth, label="Running mean")
        axes.set(xlabel="Steps (millions)", title=f"Training in {world}")
        axes.set_ylabel("Episode reward" if has_episodes else "Reward per step")
        axes.legend(loc="lower right")


def _choose_device(name: str | None) -> torch.device:
    """The device that was asked for. Otherwise CUDA if there is one that works, or the CPU."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        sample = torch.ones(2, 2, device=device)
        (sample @ sample).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        problem = f"device {name or 'cuda'} cannot be used: {str(error).partition('\n')[0]}"
        if name:
            raise ValueError(problem) from None
        warnings.warn(f"{problem}. Training on the CPU instead", stacklevel=3)
        return torch.device("cpu")
    return device
