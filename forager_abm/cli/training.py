"""`forager train`."""

import shlex
import sys
from pathlib import Path
from typing import Any

from forager_abm.cli.flags import Switch, Tokens, dispatch, flags_for, given, world_and_rest


def train(*tokens: Tokens) -> None:
    """Train a network with PPO: forager train WORLD."""
    from forager_abm.training.params import preset_for, training_class

    world, tokens = world_and_rest("train", tokens)
    kind = training_class(world)
    flags_type: Any = flags_for(kind, preset_for(kind.world_class))

    def command(
        *,
        out: Path,
        seed: int | None = None,
        device: str | None = None,
        save_every: float = 5,
        force: Switch = False,
        flags: flags_type = None,
    ) -> None:
        """Train a network with PPO.

        Parameters
        ----------
        out
            The folder for the checkpoint, log and curve. Interrupted training there carries on.
        seed
            Repeats the training on one machine. Unset, one is drawn and recorded.
        device
            Such as cpu or cuda:1. Unset, CUDA is used if there is one.
        save_every
            Seconds between checkpoints.
        force
            Replace what is in the folder, unless it is this same training, unfinished.
        """
        settings = given(flags)
        kind.of(settings)  # a mistake is reported before torch is loaded

        from forager_abm.training import training

        options = {"out": out, "force": force, "device": device, "save_every": save_every}
        trained = training.train(world, seed=seed, **options, **settings)  # type: ignore[arg-type]
        hint = shlex.join(["forager", "run", world, "--checkpoint", str(out)])
        print(f"Seed {trained.seed}. Try: {hint}", file=sys.stderr)

    dispatch(f"train {world}", command, None, tokens)
