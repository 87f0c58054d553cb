"""All that the models need of Mesa 3.5's private or departing parts."""

import operator
from typing import Any, SupportsIndex

import mesa


def skip_steps(model: Any, count: int) -> None:
    """Move Mesa's clock past steps that were taken without it."""
    model._default_schedule.pause()  # or Mesa would make up the steps that it missed
    model.steps += count
    model.time += count
    model._default_schedule.resume()


def is_watched(model: Any, plain_step: Any) -> bool:
    """Whether `step` is overridden or patched, events are due, or anything follows the clock."""
    steps = model.step, model._user_step
    return (
        [getattr(step, "__func__", None) for step in steps]
        != [mesa.Model._wrapped_step, plain_step]
        or type(model).step is not plain_step
        or len(model._event_list) > 1
        or any(model.subscribers.values())
    )


def collect_once(model: Any, collector: Any) -> None:
    """Collect after a step, unless the user's own `step` sees to that."""
    code = getattr(model._user_step, "__code__", None)
    is_theirs = "collect" in getattr(code, "co_names", ())
    if not is_theirs and collector._collection_steps[-1:] != [model.time]:
        collector.collect(model)


def collection_times(collector: Any) -> list[float]:
    """The model's time at each row of a DataCollector."""
    return collector._collection_steps  # type: ignore[no-any-return]


def scenario_values(scenario: Any, rng: Any) -> tuple[dict[str, Any], Any]:
    """The parameters and the seed in a `Scenario`, such as `SolaraViz` passes at Reset."""
    if scenario is None:
        return {}, rng
    values = {name: one for name, one in scenario.to_dict().items() if not name.startswith("_")}
    seed = values.pop("rng", None)
    values.pop("model", None)
    return values, operator.index(seed) if rng is None and isinstance(seed, SupportsIndex) else rng


def join_space(agent: Any, space: Any) -> None:
    """Enter a `ContinuousSpace`, for an agent whose `__init__` is not Mesa's."""
    agent.space = space
    space._add_agent(agent)
