"""`forager train`."""

import shlex
import sys
from pathlib import Path
from typing import Any

from cyclopts import App

from forager_abm.cli.flags import Switch, flags_for, given
from forager_abm.training.params import TRAININGS

train = App(name="train", help="Train a recurrent brain with PPO.")


def _add_train_command(world: str, flags_type: Any) -> None:
    @train.command(name=world, help=TRAININGS[world].__doc__)
    def command(
        *,
        out: Path,
        seed: int | None = None,
        device: str | None = None,
        save_every: float = 5,
        force: Switch = False,
        flags: flags_type = None,
    ) -> None:
        """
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
            Start afresh, and replace what is in the folder.
        """
        settings = given(flags)
        TRAININGS[world](**settings)  # a mistake is reported before torch is loaded

        from forager_abm.training import training

        trained = training.train(
            world, seed=seed, out=out, force=force, device=device, save_every=save_every, **settings
        )
        hint = ["forager", "run", world, "--checkpoint", str(out)]
        hint += ["--map", settings["map"]] if "map" in settings else []
        print(f"Seed {trained.seed}. Try: {shlex.join(hint)}", file=sys.stderr)


for _world, _settings in TRAININGS.items():
    _add_train_command(_world, flags_for(_settings))
