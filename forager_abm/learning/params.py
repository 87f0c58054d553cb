"""A learner's parameters are its brain's, with defaults that suit a model that has no episodes."""

from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from forager_abm.learning.arguments import MAX_REWARD
from forager_abm.learning.observing import MAX_STATES
from forager_abm.names import did_you_mean
from forager_abm.params.composing import params_class
from forager_abm.params.declaring import Params, declare
from forager_abm.params.runs import RunParams
from forager_abm.training.settings import PPOSettings
from forager_abm.usercode.loading import brain_names, find_brain, label_of, names_a_file

MAX_BATCH_SIZE = 1_000_000
NETWORK_DEFAULTS = {"units": 64, "epochs": 2, "entropy": 0.01, "gae_lambda": 0.97}
WITHOUT_MEMORY = {
    "separate_critic": True,
    "sequence_length": 128,
    "half_pace_at": 10_000,
    "batch_size": 1024,
}
# Continuous actions take smaller gradient steps, and more of them, than picking from a list.
FINER_STEPS = {"learning_rate": 0.005, "half_pace_at": 50_000, "epochs": 4, "gae_lambda": 0.85}
FOR_A_BOX = {"recurrent": FINER_STEPS, "ppo": FINER_STEPS | {"layers": 2}}
LIGHTER = {"dqn": {"batch_size": 8}}  # it replays after every decision, and a model makes many
A_WORLDS_OWN = {
    "foragers": "agents come and go as they like",
    "episodes": "call end_episode() as often as you like",
    "max_steps_per_episode": "call end_episode() when you like",
    "shared_brain": "say shared=True or shared=False",
    "checkpoint": "use Learner.load(folder)",
}


class AnyModel:
    """Takes the place of a world when a brain is looked up and its parameters are composed."""

    state = features = None
    defaults: ClassVar = {"epsilon": 0.1, "ties": "random"}


class NetworkParams(PPOSettings):
    """PPO's settings, and how its batches are gathered."""

    batch_size: int = declare(
        2048, "Steps gathered for each update. The first are fewer.", ge=2, le=MAX_BATCH_SIZE
    )
    sequence_length: int = declare(
        32, "The longest run of one agent's steps that credit is passed along.", ge=1
    )
    half_pace_at: int = declare(50_000, "The steps in which the learning rate halves.", ge=1)

    @classmethod
    def brought_by(cls, values: dict[str, Any]) -> dict[str, Any]:
        return NETWORK_DEFAULTS | (WITHOUT_MEMORY if values["brain"] == "ppo" else {})

    @model_validator(mode="after")
    def _check_critic(self) -> Self:
        if self.has_memory and self.separate_critic:
            raise ValueError("in a Learner, recurrent's critic shares the actor's memory")
        return self

    @property
    def values(self) -> dict[str, Any]:
        return dict(self)

    world: ClassVar[str] = ""


def is_trained_in_batches(cls: type) -> bool:
    return hasattr(cls, "trained_as")


def brain_class(brain: Any) -> Any:
    choices = brain_names(AnyModel)
    if isinstance(brain, str) and not names_a_file(brain) and brain not in choices:
        raise ValueError(
            f"a Learner has no brain {brain!r}{did_you_mean(brain, choices)}. "
            f"Choose from {', '.join(choices)}, or give your own class"
        )
    return find_brain(brain, AnyModel)


def state_count(states: Any) -> int | None:
    if states is None:
        return None
    if type(states) is bool or not hasattr(states, "__index__") or not 1 <= states <= MAX_STATES:
        raise ValueError(
            f"states is how many there are, from 1 to {MAX_STATES:,}, not {states!r:.80}"
        )
    return int(states)


def learner_params(
    brain: Any, cls: Any, given: dict[str, Any], earlier: dict[str, Any] | None = None
) -> Params:
    """Whatever is `given` must have an effect. What was set `earlier` may have lost its own."""
    for name in sorted(given.keys() & A_WORLDS_OWN):
        raise ValueError(f"a Learner takes no {name}: {A_WORLDS_OWN[name]}")
    values = (earlier or {}) | given
    if is_trained_in_batches(cls):
        return NetworkParams.of(values | {"brain": cls.trained_as})
    # Even an agent's own brain is shared, with the agent that had its place in the last model.
    fixed = {"brain": (label_of(brain),), "shared_brain": True}
    first = values.get("initial_q")
    is_table = isinstance(first, list | tuple) or getattr(first, "ndim", 0) > 0
    table = {"initial_q": _table(first)} if is_table and takes_a_float(cls, "initial_q") else {}
    params: RunParams = params_class(AnyModel, RunParams, (cls,)).of(
        values | fixed | dict.fromkeys(table, 0.0), LIGHTER.get(brain)
    )
    for name, why in sorted(params.unused(given).items()):
        raise ValueError(f"{name} would have no effect: {why}")
    return params.model_copy(update=table)


def takes_a_float(cls: type, name: str) -> bool:
    is_network = is_trained_in_batches(cls)
    kind = NetworkParams if is_network else params_class(AnyModel, RunParams, (cls,))
    return name in kind.model_fields and kind.model_fields[name].annotation is float


def _table(given: Any) -> np.ndarray:
    try:
        table = np.array(given, np.float64)
    except ValueError, TypeError:
        table = np.array(np.nan)
    if not (np.abs(table) <= MAX_REWARD).all():
        raise ValueError(f"initial_q must hold numbers within ±{MAX_REWARD:g}, not {given!r:.80}")
    table.flags.writeable = False
    return table


def given_values(params: Params) -> dict[str, Any]:
    given = sorted(params.given().items())
    return {name: value for name, value in given if name not in (*A_WORLDS_OWN, "brain")}
