"""The settings of `forager analyze`."""

from typing import Any, Self

from pydantic import model_validator

from forager_abm.core.params.declaring import CheckpointName, Params, declare

MAX_STEPS = 2_000_000


class AnalysisParams(Params):
    checkpoint: CheckpointName = declare(
        None, "The folder of a saved brain, or best or early. Unset, the shipped best."
    )
    brain: Any = declare(
        None,
        "The brains to set side by side, with commas between. Unset, the checkpoint's, "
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
        if self.episodes * self.max_steps_per_episode > MAX_STEPS:
            raise ValueError(
                f"episodes times max_steps_per_episode is past the limit of {MAX_STEPS:,}"
            )
        return self
