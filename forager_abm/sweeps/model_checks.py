"""Makes a few of a sweep's models before any run, to see what they report."""

import pickle
import random
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import mesa
import numpy as np

from forager_abm.models.mesa_internals import agent_reporters, agent_reports, collection_times
from forager_abm.sweeps import trials
from forager_abm.sweeps.designs import Design, Setting
from forager_abm.sweeps.model_making import running
from forager_abm.sweeps.shipping import pack
from forager_abm.sweeps.subprocesses import StoppedError, call_in_subprocess
from forager_abm.usercode.errors import UserCodeError

MOST_TRIALS, MOST_CORNERS = 50, 8
NUMBERS = (int, float, np.number, np.bool_)


class Findings(NamedTuple):
    reporters: dict[str, str]  # what each gives: "number", "text" or the name of another type
    draws_globally: bool = False
    flaw: str = ""  # why the model cannot be swept
    agent_reporters: dict[str, str] = {}  # noqa: RUF012
    agents: int = 0  # how many those report on


def survey(recipe: Any, design: Design) -> Findings:
    """A fault in only some of the models fails only their runs."""
    axes, seen, faults = trials.extremes(design), list[Findings](), list[str]()
    corners = trials.corners(design, MOST_CORNERS) if len(axes) > 1 else ()
    for setting in islice(chain(trials.singles(axes), corners), MOST_TRIALS):
        look = partial(_look_at, recipe, setting, seeds=[0] if seen else [1, 0])
        try:
            seen.append(
                call_in_subprocess(pack(look), recipe.timeout) if recipe.in_subprocess else look()
            )
        except (UserCodeError, StoppedError) as error:
            faults.append(str(error))
        if seen and seen[-1].flaw:
            raise ValueError(f"{recipe.title} {seen[-1].flaw}")
    if not seen:
        raise ValueError(faults[0])
    return Findings(
        _merged(one.reporters for one in seen),
        any(one.draws_globally for one in seen),
        agent_reporters=_merged(one.agent_reporters for one in seen),
        agents=max(one.agents for one in seen),
    )


def _merged(seen: Iterable[dict[str, str]]) -> dict[str, str]:
    """A reporter gives a number only if it does so in every model."""
    reporters: dict[str, str] = {}
    for name, kind in (item for one in seen for item in one.items()):
        if reporters.get(name, "number") == "number":
            reporters[name] = kind
    return reporters


def _look_at(recipe: Any, setting: Setting, seeds: list[int]) -> Findings:
    states = set()
    for seed in seeds:
        state = recipe.code_state(recipe.fixed | setting)
        with state.afresh(seed) as (values, _), running(recipe.subject, seed):
            before = _global_chance()
            model = recipe.maker.make(recipe.prepare(values), seed)
            states.add(model.random.getstate())
            collector = getattr(model, "datacollector", None)
            if not isinstance(collector, mesa.DataCollector):
                return Findings({}, flaw="has nothing to record: give it a self.datacollector")
            if not collection_times(collector) and model.running and recipe.steps != 0:
                model.step()
            if not collection_times(collector):
                with suppress(Exception):  # a reporter may need more steps than this
                    collector.collect(model)
            reporters = {name: _kind_of(column) for name, column in collector.model_vars.items()}
            draws_globally = _global_chance() != before
    if len(states) != len(set(seeds)):
        cure = "pass on the one that it is given, or none, to super().__init__"
        return Findings({}, flaw=f"has the same seed in every replicate: {cure}")
    agents = agent_reports(collector, max(collection_times(collector), default=0)).values()
    of_agents = {
        name: _kind_of([agent.get(name) for agent in agents]) for name in agent_reporters(collector)
    }
    return Findings(reporters, draws_globally, agent_reporters=of_agents, agents=len(agents))


def _global_chance() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


def _kind_of(values: list[Any]) -> str:
    for value in values:
        if value is not None and not isinstance(value, NUMBERS):
            return "text" if isinstance(value, str | Enum) else type(value).__name__
    return "number"
