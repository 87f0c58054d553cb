"""The parameters of a run: a task, and the foragers and brains that take it on."""

from collections.abc import Collection, Container
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BeforeValidator, model_validator

from forager_abm.core.checkpoints import checkpoint_name
from forager_abm.core.contract import is_built_in, is_shared, needs_of
from forager_abm.names import CHECKPOINTS
from forager_abm.params.declaring import (
    SHARE,
    Control,
    Share,
    Steps,
    Tidied,
    declare,
)
from forager_abm.params.keywords import keywords_of
from forager_abm.params.tasks import Task
from forager_abm.usercode.loading import label_of

MAX_HISTORY_ROWS = 50_000_000

CheckpointName = Annotated[Any, BeforeValidator(checkpoint_name)]


def brain_help(names: list[str]) -> str:
    return (
        f"One of {', '.join(names)}, or your own as path/to/file.py:ClassName. "
        "Several, with commas between, are dealt to the foragers in turn."
    )


class RunParams(Task):
    """The parameters of every run. `run_params` adds those of the world and the brains."""

    brain_classes: ClassVar[tuple[Any, ...]]  # one for each kind in `brain`

    brain: Any = declare("q-learning", "The brain.", Control("Brain", "Simulation", live=False))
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
        None, f"The folder of a saved brain, or a shipped one: {', '.join(CHECKPOINTS)}."
    )
    compile: Annotated[Literal["auto", "always", "never"], Tidied] = declare(
        "auto", "Whether to run as machine code. auto does so for a job that is large enough."
    )
    alpha: Share = declare(
        0.1,
        "Learning rate: how far a Q-value moves toward its target.",
        Control("Learning Rate (α)", "RL", (0.01, 1, 0.01)),
    )
    gamma: Share = declare(
        0.95,
        "Discount factor: what a reward is worth if it comes one step later.",
        Control("Discount Factor (γ)", "RL", SHARE),
    )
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

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.episodes * self.foragers > MAX_HISTORY_ROWS:
            raise ValueError(f"episodes times foragers is past the limit of {MAX_HISTORY_ROWS:,}")
        if len(self.brain) > self.foragers:
            raise ValueError(
                f"brain lists {len(self.brain)} brains, but foragers is only {self.foragers}"
            )
        return self

    @classmethod
    @cache
    def of_learning(cls) -> frozenset[str]:
        """The brains' parameters, as against the world's and the run's."""
        return frozenset(name for name, one in cls.controls().items() if one.category == "RL")

    def unused(self, among: Container[str] | None = None) -> dict[str, str]:
        """The parameters that can have no effect on this run, each with the reason."""
        among = type(self).model_fields if among is None else among
        reads_state = any(
            "state" in needs_of(brain) or not is_built_in(brain) for brain in self.brain_classes
        )
        unused = self.without_effect(reads_state) if is_built_in(self.world_class) else {}
        if self.foragers == 1:
            unused["shared_brain"] = "there is only one forager"
        elif all(is_shared(brain) for brain in self.brain_classes):
            unused["shared_brain"] = "these brains learn nothing"
        if all(map(is_built_in, (self.world_class, *self.brain_classes))):
            used = {name for brain in self.brain_classes for name in _used_by(brain, self)}
            unused |= self._learning_other_than(used, among)
        return {name: why for name, why in unused.items() if name in among}

    def unread(self, read: Collection[str]) -> dict[str, str]:
        """The learning parameters that no brain declares that it uses, and that were not `read`."""
        used = {"gamma", *read}.union(*(_used_by(brain, self) for brain in self.brain_classes))
        return self._learning_other_than(used, None)

    def _learning_other_than(self, used: set[str], among: Container[str] | None) -> dict[str, str]:
        return {
            name: self._why_unused(name)
            for name in self.controls()
            if name in self.of_learning() and name not in used and (among is None or name in among)
        }

    def _why_unused(self, name: str) -> str:
        for switch in ("schedule", "exploration"):  # which decide what else is read
            kind = getattr(type(self).model_fields.get(switch), "annotation", None)
            for other in (self.model_copy(update={switch: choice}) for choice in get_args(kind)):
                if any(name in _used_by(brain, other) for brain in self.brain_classes):
                    return f"the {getattr(self, switch)} {switch} does not use it"
        hint = ""
        if any("checkpoint" in needs_of(brain) for brain in self.brain_classes):
            hint = " (a network is trained beforehand, with settings of its own)"
        return f"{' and '.join(map(label_of, dict.fromkeys(self.brain)))} does not use it{hint}"


def _used_by(brain: Any, params: RunParams) -> set[str]:
    """The brain's `parameters_in_use`, and any keywords that a subclass has added since."""
    declarer = next((base for base in brain.__mro__ if "parameters_in_use" in vars(base)), None)
    if declarer is None:
        return set(keywords_of(brain))
    return {
        *brain.parameters_in_use(params),
        *keywords_of(brain).keys() - keywords_of(declarer).keys(),
    }
