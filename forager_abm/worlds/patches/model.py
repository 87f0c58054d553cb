"""The three-patch timing task as a Mesa model."""

import pandas as pd

from forager_abm.models.base import ForagerModel
from forager_abm.core.params import PatchParams
from forager_abm.core.protocols import PATCHES
from forager_abm.worlds.patches import ACTION_NAMES


class PatchModel(ForagerModel):
    """The task of github.com/panosalef/foragingAgent_deepRL, with our best trained agent.

    >>> model = PatchModel(obs_std=0.4, episodes=10, rng=0)
    >>> model.run_episodes()
    >>> model.history.reward.mean() / 1000
    """

    params_class = PatchParams
    action_names = ACTION_NAMES

    @property
    def patches(self) -> pd.DataFrame:
        """The true state of each patch, which no learner sees."""
        frame = pd.DataFrame(self.run.world.patches[:]).drop(columns="pushed")  # type: ignore[union-attr]
        return frame.assign(armed=frame.elapsed >= frame.interval).rename_axis("patch")

    def _state_index(self) -> pd.MultiIndex:
        names = [f"cue_{patch}_bin" for patch in range(PATCHES)]
        return pd.MultiIndex.from_product([range(self.params.cue_bins)] * PATCHES, names=names)
