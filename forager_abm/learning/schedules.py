"""A brain's parameters together with their schedules, which are functions of its decisions."""

from collections.abc import Callable
from math import inf, nan
from typing import Any, NamedTuple

from forager_abm.learning.params import given_values, learner_params, takes_a_float
from forager_abm.params.declaring import Params

SCHEDULED = ("alpha", "epsilon", "temperature")
BY_EPISODE = ("epsilon_decay", "epsilon_min")

type Schedules = dict[str, Callable[[int], float]]


class Parameters(NamedTuple):
    params: Params  # where there is a schedule, this has its first value
    schedules: Schedules


def changed(
    brain: Any, cls: type, earlier: Parameters | None, changes: dict[str, Any]
) -> Parameters:
    """Checked parameters. `brain` is a built-in brain's name, or else the class again."""
    values, before = (given_values(earlier.params), earlier.schedules) if earlier else ({}, {})
    kept = {name: one for name, one in before.items() if name not in changes}
    new = {name: one for name, one in changes.items() if callable(one) and takes_a_float(cls, name)}
    for name in new:
        if name not in SCHEDULED:
            raise ValueError(f"{name} is a number: only {', '.join(SCHEDULED)} can have a schedule")
        if not hasattr(cls, f"set_{name}"):
            raise ValueError(
                f"to follow a schedule, {cls.__name__} needs a method set_{name}(self, {name})"
            )
    for name in BY_EPISODE if "epsilon" in kept | new else ():
        if name in changes:
            raise ValueError(f"{name} would have no effect: epsilon follows its own schedule")
    firsts = {name: values[name] for name in kept} | {name: value_at(new, name, 0) for name in new}
    return Parameters(learner_params(brain, cls, changes | firsts, values), kept | new)


def values_at(schedules: Schedules, decisions: int) -> list[float]:
    """Each of `SCHEDULED`, or NaN where it has no schedule."""
    return [
        value_at(schedules, name, decisions) if name in schedules else nan for name in SCHEDULED
    ]


def value_at(schedules: Schedules, name: str, decisions: int) -> float:
    value = schedules[name](decisions)
    try:
        if 0 < value < inf if name == "temperature" else 0 <= value <= 1:
            return float(value)
    except TypeError, ValueError:
        pass
    wanted = "above 0" if name == "temperature" else "from 0 to 1"
    raise ValueError(
        f"the schedule of {name} gave {value!r:.80} after {decisions:,} decisions, "
        f"but it must give a number {wanted}"
    )
