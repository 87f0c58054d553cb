"""`forager train`."""

import shlex
import sys
import warnings
from pathlib import Path
from typing import Any

from cyclopts import App

from forager_abm.cli.flags import Switch, flags_for, given
from forager_abm.params.training import TRAININGS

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
            Replace what is in the folder, unless it is this same training, unfinished.
        """
        settings = given(flags)
        TRAININGS[world](**settings)  # a mistake is reported before torch is loaded

        from forager_abm.neural import training

        with warnings.catch_warnings(action="ignore", category=training.NotLearntWarning):
            trained = training.train(
                world,
                seed=seed,
                out=out,
                force=force,
                device=device,
                save_every=save_every,
                **settings,
            )
        if trained.shortfall:
            print(f"forager: {trained.shortfall}", file=sys.stderr)
        hint = ["forager", "run", world, "--checkpoint", str(out)]
        for name in ("map", "start", "food"):
            hint += [f"--{name}", settings[name]] if name in settings else []
        print(f"Seed {trained.seed}. Try: {shlex.join(hint)}", file=sys.stderr)


for _world, _settings in TRAININGS.items():
    _add_train_command(_world, flags_for(_settings))
