"""The settings of `forager analyze`."""

from typing import Any, Self

from pydantic import model_validator

from forager_abm.params.declaring import declare
from forager_abm.params.runs import CheckpointName
from forager_abm.worlds.patches.params import PatchTask

MAX_STEPS = 2_000_000
SET_BY_THE_ANALYSES = ("obs_std", "obs_std_max")


class AnalysisParams(PatchTask):
    """The task is the checkpoint's, unless it is given. The analyses set the noise themselves."""

    checkpoint: CheckpointName = declare(
        None, "The folder of a saved brain, or best or early. By default, best."
    )
    brain: Any = declare(
        None,
        "The brains to compare, with commas between. By default, the checkpoint's, "
        "bayes and q-learning.",
    )
    episodes: int = declare(
        40, "Episodes at each noise level, and for fitting and scoring a readout.", ge=2, le=2000
    )
    max_steps_per_episode: int = declare(1000, "Steps in every episode.", ge=1, le=100_000)
    training_episodes: int = declare(
        1000, "Episodes in which a learner trains at each noise level first.", ge=0, le=100_000
    )
    decoding_obs_std: float = declare(
        0.6, "The noise under which beliefs are decoded.", ge=0, le=10
    )

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if noise := sorted(self.model_fields_set & set(SET_BY_THE_ANALYSES)):
            raise ValueError(f"the analyses set the noise themselves, so they take no {noise[0]}")
        if self.episodes * self.max_steps_per_episode > MAX_STEPS:
            raise ValueError(
                f"episodes times max_steps_per_episode is past the limit of {MAX_STEPS:,}"
            )
        return self
