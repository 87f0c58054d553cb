"""The parameters of a run: a task, and the foragers and brains that take it on."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import field_validator, model_validator

from forager_abm.core.params.declaring import (
    SHARE,
    CheckpointName,
    Control,
    Share,
    Steps,
    Tidied,
    declare,
    did_you_mean,
)
from forager_abm.core.params.tasks import GridTask, PatchTask, Task

TABULAR_BRAINS = ("q-learning", "sarsa", "dyna-q")
MAX_HISTORY_ROWS = 50_000_000


def _brain(default: str, names: tuple[str, ...]) -> Any:
    return declare(
        default,
        f"One of {', '.join(names)}, or your own as path/to/file.py:ClassName. "
        "Several, with commas between, are dealt to the foragers in turn.",
        Control("Brain", "Simulation", live=False),
    )


def _discount(default: float) -> Any:
    return declare(
        default,
        "Discount factor: what a reward is worth if it comes one step later.",
        Control("Discount Factor (γ)", "RL", SHARE),
    )


class RunParams(Task):
    """What both worlds have."""

    built_in_brains: ClassVar[tuple[str, ...]]

    brain: Any
    foragers: int = declare(
        1, "How many foragers.", Control("Foragers", "Simulation", (1, 20, 1), False), ge=1, le=1000
    )
    shared_brain: bool = declare(
        False,
        "Foragers with the same kind of brain share one, instead of having one each.",
        Control("Shared brain", "Simulation", live=False),
    )
    episodes: Steps = declare(
        500, "Episodes in the run.", Control("Episodes", "Simulation", (10, 2000, 10))
    )
    checkpoint: CheckpointName = declare(
        None, "The folder of a saved brain, or a shipped one: best, early or grid."
    )
    alpha: Share = declare(
        0.1,
        "Learning rate: how far a Q-value moves toward its target.",
        Control("Learning Rate (α)", "RL", (0.01, 1, 0.01)),
    )
    gamma: Share
    epsilon: Share = declare(
        1.0, "Chance of a random action, at first.", Control("Initial Epsilon (ε)", "RL", SHARE)
    )
    epsilon_min: Share = declare(
        0.01, "Epsilon decays while it is above this.", Control("Minimum Epsilon", "RL", SHARE)
    )
    epsilon_decay: Share = declare(
        0.995,
        "Epsilon is multiplied by this after each episode.",
        Control("Epsilon Decay", "RL", (0.9, 1, 0.001)),
    )
    schedule: Annotated[Literal["decay", "two-phase"], Tidied] = declare(
        "decay",
        "How alpha and epsilon change. two-phase uses the five phase parameters instead of them.",
        Control("Schedule", "RL"),
    )
    ties: Annotated[Literal["first", "random"], Tidied] = declare(
        "first", "Which of several equally good actions to take.", Control("Ties", "RL")
    )
    planning_steps: int = declare(
        5,
        "Remembered moves that dyna-q replays after each real one.",
        Control("Planning steps", "RL", (0, 50, 1)),
        ge=0,
        le=100_000,
    )
    phase1_episodes: int = declare(
        200,
        "The last episode of the first phase.",
        Control("Phase 1 episodes", "RL", (0, 500, 10)),
        ge=0,
        le=10_000_000,
    )
    phase1_alpha: Share = declare(0.6, "Alpha in phase 1.", Control("Phase 1 α", "RL", SHARE))
    phase1_epsilon: Share = declare(1.0, "Epsilon in phase 1.", Control("Phase 1 ε", "RL", SHARE))
    phase2_alpha: Share = declare(0.1, "Alpha in phase 2.", Control("Phase 2 α", "RL", SHARE))
    phase2_epsilon: Share = declare(0.1, "Epsilon in phase 2.", Control("Phase 2 ε", "RL", SHARE))

    @field_validator("brain")
    @classmethod
    def _check_brains(cls, given: Any) -> tuple[str | type, ...]:
        """Whatever form it is given in, `brain` becomes a tuple of names and classes."""
        listed = given.split(",") if isinstance(given, str) else given
        kinds = listed if isinstance(listed, list | tuple) and listed else [listed]
        return tuple(cls._check_brain(kind) for kind in kinds)

    @classmethod
    def _check_brain(cls, kind: Any) -> str | type:
        if isinstance(kind, type):
            if not hasattr(kind, "act"):
                raise ValueError(f"{kind.__name__} has no act(self, observation) method")
            return kind
        if not isinstance(kind, str):
            raise ValueError(f"give a brain's name or its class, not {kind!r}")
        if re.fullmatch(r".+\.py:\w+", kind.strip()):
            return kind.strip()
        if (name := kind.strip().lower()) in cls.built_in_brains:
            return name
        raise ValueError(
            f"the {cls.world} world has no brain {kind!r}{did_you_mean(kind, cls.built_in_brains)}"
            f". Choose from {', '.join(cls.built_in_brains)}, or give path/to/file.py:ClassName"
        )

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.episodes * self.foragers > MAX_HISTORY_ROWS:
            raise ValueError(f"episodes times foragers is past the limit of {MAX_HISTORY_ROWS:,}")
        if len(self.brain) > self.foragers:
            raise ValueError(
                f"brain lists {len(self.brain)} brains, but foragers is only {self.foragers}"
            )
        return self


class GridParams(GridTask, RunParams):
    """GAMA's Smart Forager, with its defaults."""

    built_in_brains = (*TABULAR_BRAINS, "recurrent", "random", "optimal")

    brain: Any = _brain("q-learning", built_in_brains)
    gamma: Share = _discount(0.95)


class PatchParams(PatchTask, RunParams):
    """The three-patch timing task."""

    built_in_brains = (*TABULAR_BRAINS, "recurrent", "random", "bayes", "oracle")

    brain: Any = _brain("recurrent", built_in_brains)
    gamma: Share = _discount(0.9)


WORLDS: dict[str, type[RunParams]] = {"grid": GridParams, "patches": PatchParams}
