"""The patch task's parameters."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from forager_abm.params.declaring import Control, Steps, declare
from forager_abm.params.tasks import Task, episode_length, numbers_in

Interval = Annotated[float, Field(gt=0, le=1_000_000)]


class PatchTask(Task):
    max_steps_per_episode: Steps = episode_length(1000, "Steps in every episode.", live=False)
    mean_intervals: tuple[Interval, Interval, Interval] = declare(
        (3, 6, 9), "The patches' mean steps from a push to the next reward."
    )
    interval_shape: float = declare(
        10, "Shape of the intervals' Gamma distribution: larger is more regular.", gt=0, le=1e12
    )
    shuffle_patches: bool = declare(True, "Deal the means to the patches anew for each episode.")
    push_cost: float = declare(
        0.01, "What every push costs.", Control("Push cost", "World", (0, 0.5, 0.01))
    )
    obs_std: float | None = declare(
        None,
        "Noise on the cues. If it is unset, or the word drawn, each episode draws its own.",
        Control("Cue noise", "World", (0, 2, 0.05)),
        ge=0,
        le=1000,
    )
    obs_std_max: float = declare(1, "Drawn noise is uniform from 0 to this.", ge=0, le=1000)
    cue_bins: int = declare(
        5, "Bins for each cue, for tabular brains. The last holds cues of 1 and more.", ge=2, le=100
    )

    @field_validator("obs_std", mode="before")
    @classmethod
    def _drawn(cls, given: Any) -> Any:
        """The word "drawn" stands for None, which TOML and the command line cannot write."""
        return None if isinstance(given, str) and given.strip().lower() == "drawn" else given

    @field_validator("mean_intervals", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        return numbers_in(given, 3, 'three numbers, such as "3,6,9"')

    @property
    def noise_range(self) -> tuple[float, float]:
        return (0, self.obs_std_max) if self.obs_std is None else (self.obs_std, self.obs_std)

    def new_to(self, trained_on: Any) -> list[str]:
        new = [name for name in super().new_to(trained_on) if not name.startswith(("obs", "cue"))]
        (least, most), (lowest, highest) = self.noise_range, trained_on.noise_range
        return new + ["obs_std"] * (least < lowest or most > highest)

    def table_layout(self) -> str:
        return f"cue_bins = {self.cue_bins}"

    def without_effect(self, reads_state: bool) -> dict[str, str]:
        unused = {} if reads_state else {"cue_bins": "only a table sees the cues in bins"}
        return unused | (
            {} if self.obs_std is None else {"obs_std_max": "obs_std is given, not drawn"}
        )
