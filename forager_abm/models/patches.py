"""The three-patch timing task as a Mesa model."""

import pandas as pd

from forager_abm.models.model import ForagerModel
from forager_abm.params.composing import params_class
from forager_abm.params.declaring import document
from forager_abm.params.runs import RunParams
from forager_abm.worlds.patches.rules import Patches


class PatchModel(ForagerModel):
    """The task of github.com/panosalef/foragingAgent_deepRL, with our best trained agent.

    >>> model = PatchModel(obs_std=0.4, episodes=10, rng=0)
    >>> model.run_episodes()
    >>> model.history.reward.mean() / 1000

    `rng` is the seed, and `world` may be a subclass of `Patches`. With `episodes_per_step`, each
    step runs that many episodes at full speed.
    """

    world_class = Patches

    @property
    def patches(self) -> pd.DataFrame:
        """The true state of each patch, which no learner sees."""
        world = self.world
        parts = {"mean": world.means, "elapsed": world.elapsed, "interval": world.intervals}
        parts |= {"cue": world.cues, "armed": world.elapsed >= world.intervals}
        return pd.DataFrame(parts).rename_axis("patch")


document(PatchModel, params_class(Patches, RunParams))
