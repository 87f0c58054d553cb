"""Every use of the parts of Mesa 3.5 that are private, or that Mesa 4 drops."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mesa
import numpy as np

from forager_abm.usercode.seeding import choose_seed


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


def drop_rows(collector: Any, rows: list[int]) -> None:
    """Take these out of a DataCollector, as if they had never been collected."""
    times, dropped = collection_times(collector), set(rows)
    unwanted = {times[row] for row in dropped}
    for column in (times, *collector.model_vars.values()):
        column[:] = [value for row, value in enumerate(column) if row not in dropped]
    for records in (collector._agent_records, collector._agenttype_records):
        for time in unwanted.difference(times):
            records.pop(time, None)


def collection_times(collector: Any) -> list[float]:
    """The model's time at each row of a DataCollector."""
    return collector._collection_steps  # type: ignore[no-any-return]


def agent_reports(collector: Any, time: float) -> dict[int, dict[str, Any]]:
    """By each agent's id, what a DataCollector's agent reporters gave at that time.

    Those for one type of agent come with `agent_type`. If every agent has a reporter of the same
    name, the type's own gets the type's name in front.
    """
    general = collector.agent_reporters
    reports = {
        agent: dict(zip(general, values, strict=True))
        for _, agent, *values in collector._agent_records.get(time, ())
    }
    for kind, records in collector._agenttype_records.get(time, {}).items():
        names = _reporters_of(kind, collector)
        for _, agent, *values in records:
            reports.setdefault(agent, {}).update(zip(names, [kind.__name__, *values], strict=True))
    return reports


def agent_reporters(collector: Any) -> list[str]:
    """Every name that `agent_reports` may give."""
    typed = (
        name for kind in collector.agenttype_reporters for name in _reporters_of(kind, collector)
    )
    return list(dict.fromkeys([*collector.agent_reporters, *typed]))


def _reporters_of(kind: type, collector: Any) -> list[str]:
    names, general = ["agent_type", *collector.agenttype_reporters[kind]], collector.agent_reporters
    return [f"{kind.__name__}_{name}" if name in general else name for name in names]


def scenario_values(scenario: Any, rng: Any) -> tuple[dict[str, Any], Any]:
    """The parameters and the seed in a `Scenario`, such as `SolaraViz` passes at Reset."""
    if scenario is None:
        return {}, rng
    values = {name: one for name, one in scenario.to_dict().items() if not name.startswith("_")}
    seed = values.pop("rng", None)
    values.pop("model", None)
    if rng is not None or seed is None:
        return values, rng
    if isinstance(seed, int | np.integer):
        return values, operator.index(seed)
    return values, int(np.random.default_rng(seed).integers(2**31))  # such as a SeedSequence


def join_space(agent: Any, space: Any) -> None:
    """Add an agent to a `ContinuousSpace`, without calling Mesa's `__init__` for that."""
    agent.space = space
    space._add_agent(agent)


@contextmanager
def seeding_models(cls: type, seed: int) -> Iterator[None]:
    """Within this block, a model that gives `mesa.Model.__init__` no seed gets one.

    The first model of this class gets `seed` itself. Any other gets one drawn from the run's seed.
    """
    plain, unused = mesa.Model.__init__, [seed]

    def seeded(model: Any, *arguments: Any, **keywords: Any) -> None:
        own = unused.pop() if unused and isinstance(model, cls) else None
        if all(keywords.get(name) is None for name in ("rng", "seed", "scenario")):
            keywords["rng"] = choose_seed(own)
        plain(model, *arguments, **keywords)

    mesa.Model.__init__ = seeded  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        mesa.Model.__init__ = plain  # type: ignore[method-assign]
