"""The settings of training. The defaults are the `fast` preset, which a world may adjust."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from forager_abm.core.contract import declared, is_built_in, is_continuous
from forager_abm.params.composing import params_class
from forager_abm.params.declaring import Tidied, declare
from forager_abm.params.runs import RunParams
from forager_abm.params.tasks import Task
from forager_abm.training.settings import WITHOUT_MEMORY_ONLY, PPOSettings
from forager_abm.usercode.loading import find_world, tidy_name

MAX_BATCH_STEPS = 20_000_000
LARGEST_GROUP = 8  # more foragers than this are a crowd, whose default budget counts decisions
CROWD_DECISIONS, CROWD_BATCH = 8_000_000, 32_768  # in all, and in one iteration

CONTINUOUS = {"entropy": 0.01, "novelty": 0}  # a spread has no ceiling, and no place is seen twice

# From github.com/panosalef/foragingAgent_deepRL. A world may have its own `training_reference`.
REFERENCE = {
    "iterations": 201,
    "worlds": 500,
    "sequence_length": 0,
    "stagger": False,
    "units": 256,
    "separate_critic": True,
    "one_hot_action": False,
    "epochs": 80,
    "minibatches": 1,
    "optimizer": "adam",
    "learning_rate": 3e-4,
    "adam_eps": 1e-3,
    "anneal": False,
    "gamma": 0.9,
    "gae_lambda": 1.0,
    "clip": 0.2,
    "novelty": 0,
    "entropy": 0.01,
    "value_weight": 1.0,
    "reward_scale": 10.0,
    "normalize_advantages": False,
    "threads": 0,
}


class Training(PPOSettings, Task):
    """What `train` is told, beside the task."""

    preset: Annotated[Literal["fast", "reference"], Tidied] = declare(
        "fast", "fast suits a laptop. reference is the published recipe."
    )
    foragers: int = declare(1, "Foragers in each world. They share the network.", ge=1, le=1000)
    steps: int = declare(1_500_000, "The budget: steps in all worlds together.", ge=1, le=10**12)
    iterations: int | None = declare(
        None, "The budget as a number of iterations, instead of steps.", ge=1, le=10**7
    )
    worlds: int = declare(128, "Worlds that run side by side.", ge=1, le=100_000)
    sequence_length: int = declare(
        16, "Steps in each world for each iteration. 0 is a whole episode.", ge=0
    )
    stagger: bool = declare(True, "Start the worlds at different points in their episodes.")
    one_hot_action: bool = declare(False, "Also feed the last action as a one-hot.")
    scale_inputs: bool = declare(False, "Centre and scale each input, as it is in random play.")
    anneal: bool = declare(True, "Let the learning rate and both bonuses fall to 0.")
    novelty: float = declare(
        0.5, "Bonus for an observation that is rare in its batch, beside the scaled reward.", ge=0
    )
    reward_scale: float | None = declare(
        None,
        "Rewards are multiplied by this for learning. Unset, the largest becomes 2, "
        "or less where random play's rewards would add up to more than 4.",
        gt=0,
    )
    threads: int = declare(
        1, "CPU threads. 0 is all, which only helps a large network.", ge=0, le=1024
    )

    @classmethod
    def of(cls, given: dict[str, Any], beneath: dict[str, Any] | None = None) -> Self:
        """A map brings its foragers to a run, but not where `training_defaults` name them."""
        usual = preset_for(cls.world_class)["foragers"]
        if "foragers" not in declared(cls.world_class, "training_defaults"):
            usual = cls.brought_by(given).get("foragers", usual)
        given = {"foragers": usual} | given
        training = super().of(given, beneath)
        cuts = training._cuts_for_a_crowd(given)
        return super().of(cuts | given, beneath) if cuts else training

    def _cuts_for_a_crowd(self, given: dict[str, Any]) -> dict[str, int]:
        """Time and memory go with the foragers' decisions. What a user has set is left alone."""
        if self.foragers <= LARGEST_GROUP or self.preset == "reference":
            return {}
        most = {"worlds": max(1, CROWD_BATCH // (self.foragers * self.rollout_length))}
        most |= {} if self.iterations else {"steps": CROWD_DECISIONS // self.foragers}
        own = (base for base in self.world_class.__mro__ if not is_built_in(base))
        left = most.keys() - set(given).union(*(vars(b).get("training_defaults", ()) for b in own))
        return {name: min(most[name], getattr(self, name)) for name in left}

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("iterations") is not None and "steps" in values:
            raise ValueError("give the budget as steps or as iterations, not both")
        preset = preset_for(cls.world_class, tidy_name(values.get("preset")))
        is_alone = str((preset | values)["foragers"]).strip() == "1"
        if is_alone and tidy_name(values.get("preset")) != "reference":
            preset |= declared(cls.world_class, "training_alone")
        unwanted = ["iterations" if "steps" in values else "steps" * bool(values.get("iterations"))]
        if tidy_name(values.get("brain")) == "recurrent":
            unwanted += WITHOUT_MEMORY_ONLY
        return {name: value for name, value in preset.items() if name not in unwanted} | values

    @model_validator(mode="after")
    def _check_batch(self) -> Self:
        steps = self.sequences * self.rollout_length
        if self.minibatches > (most := self.sequences if self.has_memory else steps):
            raise ValueError(
                f"minibatches ({self.minibatches}) cannot exceed {most}: use more worlds"
            )
        if steps > MAX_BATCH_STEPS:
            raise ValueError(
                "worlds times foragers times sequence_length is past the limit of "
                f"{MAX_BATCH_STEPS:,} steps"
            )
        if self.one_hot_action and is_continuous(self.world_class):
            raise ValueError(f"one_hot_action needs a list of actions, which {self.world} lacks")
        return self

    @property
    def sequences(self) -> int:
        return self.worlds * self.foragers

    @property
    def rollout_length(self) -> int:
        return min(self.sequence_length, self.max_steps_per_episode) or self.max_steps_per_episode

    @property
    def batch_steps(self) -> int:
        return self.worlds * self.rollout_length

    @property
    def total_iterations(self) -> int:
        return self.iterations or math.ceil(self.steps / self.batch_steps)

    def keywords(self) -> dict[str, Any]:
        """What `train` needs to be told, as JSON can hold it. It chooses the rest."""
        told = {name: one for name, one in self.plain().items() if name in self.model_fields_set}
        return told | {"brain": self.brain}

    def task_params(self) -> RunParams:
        """The parameters of a run on the same task, which is what a world is made from."""
        kind = params_class(self.world_class, RunParams)
        run = {"foragers": self.foragers, "gamma": self.gamma, "brain": (self.brain,)}
        return kind(**self.world_values() | run)  # type: ignore[no-any-return]


def training_class(world: Any) -> type[Training]:
    return params_class(find_world(world), Training)  # type: ignore[no-any-return]


def preset_for(world: type, preset: str = "fast") -> dict[str, Any]:
    """The settings in which this world's preset differs from the declared defaults."""
    own = declared(world, "training_defaults")
    company = {"foragers": declared(world, "defaults").get("foragers", own.get("foragers", 1))}
    if preset == "reference":
        return company | (declared(world, "training_reference") or REFERENCE)
    return (CONTINUOUS if is_continuous(world) else {}) | own | company


def training_for(run: RunParams, **settings: Any) -> Training:
    """The training of a run's network: on its task, and in its company.

    A world whose `training_defaults` name the `foragers` trains in that company instead.
    """
    own = declared(run.world_class, "training_defaults")
    left_to_training = own.keys() - run.model_fields_set
    given = {name: one for name, one in run.world_values().items() if name not in left_to_training}
    given |= {} if "foragers" in own else {"foragers": run.foragers}
    for brain in run.brain_classes:
        given |= {"brain": brain.trained_as} if hasattr(brain, "trained_as") else {}
    return training_class(run.world_class).of(given | settings)
