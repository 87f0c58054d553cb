"""What a visitor has chosen. Every setting that comes from a browser is checked here.

A visitor names only what the page offers, so nothing of theirs is ever taken for a path or code.
"""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, urlencode

from forager_abm.core.checkpoints import SHIPPED, Checkpoint, shipped
from forager_abm.core.contract import is_built_in, needs_of
from forager_abm.engine.run import Run
from forager_abm.names import world_name
from forager_abm.params.composing import (
    CheckpointWarning,
    default_brain,
    params_class,
    run_params,
)
from forager_abm.params.runs import RunParams
from forager_abm.ui import limits
from forager_abm.ui.offered import brains_for, own_brains, own_checkpoints, worlds
from forager_abm.ui.view import View, view_of
from forager_abm.usercode.loading import find_brain
from forager_abm.usercode.seeding import choose_seed

MAX_LINK_LENGTH = 8000  # as much as proxies and mail programs carry
MAX_SEED = 2**53  # the most that a browser holds exactly
YOUR_AGENT = "your agent"


class Change(NamedTuple):
    """Until this step, the setting had this value."""

    step: int
    name: str
    was: Any


def fresh_seed() -> int:
    return choose_seed(None) % 10_000


@dataclass(frozen=True)
class Choices:
    world: str
    seed: int = field(default_factory=fresh_seed)
    values: dict[str, Any] = field(default_factory=dict)  # as they are now
    changes: tuple[Change, ...] = ()  # made in mid-run
    own_agents: dict[str, Checkpoint] = field(default_factory=dict)

    @property
    def world_class(self) -> type:
        return worlds()[self.world]

    @property
    def view(self) -> type[View]:
        return view_of(self.world_class)

    @property
    def brain(self) -> str:
        return str(self.values.get("brain") or default_brain(self.world_class))

    @cached_property
    def brains(self) -> list[Any]:
        listed, offered = self.brain.split(","), brains_for(self.world_class)
        if not set(listed) <= set(offered):
            raise ValueError(f"brain must be among {', '.join(offered)}")
        return [own_brains().get(name, name) for name in listed]

    @cached_property
    def kind(self) -> type[RunParams]:
        classes = tuple(find_brain(one, self.world_class) for one in dict.fromkeys(self.brains))
        return params_class(self.world_class, RunParams, classes)

    @property
    def uses_agent(self) -> bool:
        return any("checkpoint" in needs_of(brain) for brain in self.kind.brain_classes)

    def agents(self, brain: Any = None) -> dict[str, Checkpoint]:
        """The trained networks that suit this world and brain, by name."""
        family = set(map(world_name, self.world_class.__mro__))
        found = {name: shipped(name) for name in SHIPPED if shipped(name).world in family}
        found |= {name: one for name, one in own_checkpoints().items() if one.world in family}
        found |= self.own_agents
        brains = [brain] if brain else self.kind.brain_classes
        kinds = {getattr(one, "trained_as", None) for one in brains}
        return {name: agent for name, agent in found.items() if agent.brain in kinds}

    @property
    def agent(self) -> str:
        return str(self.params.checkpoint)

    @cached_property
    def params(self) -> RunParams:
        """Unless the visitor has picked an agent, it is the one that suits the settings best."""
        values = self.view.opening | self.values
        plain = {name: values[name] for name in limits.settable(self.kind) if name in values}
        if unknown := values.keys() - {*plain, *self.view.own_settings, "brain", "agent"}:
            raise ValueError(f"the page has no setting {min(unknown)[:40]}")
        for name, value in plain.items():
            limits.check(self.kind, name, value)
        given = plain | self.view.parameters(values, self.world_class) | {"brain": self.brains}
        if self.uses_agent and (agent := self._agent_to_use()):
            if agent not in self.agents():
                raise ValueError(f"the brain {self.brain} has no agent {agent[:40]!r} here")
            unnamed = self.kind.of(given)
            # Its own task, and not the agent's.
            own_task = unnamed.world_values() | {"foragers": unnamed.foragers}
            given = own_task | given | {"checkpoint": self.agents()[agent]}
        return run_params(self.world_class, **given)

    def _agent_to_use(self) -> str:
        """Nothing, to leave the choice among the shipped ones to the library."""
        if picked := self.values.get("agent"):
            return str(picked)
        if (agents := self.agents()).keys().isdisjoint(SHIPPED):
            return next(reversed(agents), "")
        unedited = {name: one for name, one in self.values.items() if name not in self.view.edits}
        return "" if unedited == self.values else replace(self, values=unedited).agent

    def run(self) -> Run:
        try:
            return Run(self.params, self.seed)
        except ValueError as error:
            if "weights do not fit" not in str(error):
                raise
            raise ValueError(
                f"the agent {self.agent} was trained to sense other things than it would here. "
                "Choose another Agent or Brain first"
            ) from None

    def parameter_behind(self, name: str) -> str | None:
        """The parameter that a setting moves, if it can do so in mid-run."""
        control = self.kind.controls().get(name)
        return name if control and control.live else self.view.own_settings.get(name)

    def value(self, name: str) -> Any:
        is_plain = name in limits.settable(self.kind)
        return getattr(self.params, name) if is_plain else self.values.get(name, "")

    def but(self, name: str, value: Any) -> Self:
        """These choices with one changed, or a ValueError that says why it cannot be."""
        if name == "seed":
            return replace(self, seed=_seed(limits.as_typed(value)))
        values = self.view.after_choosing(self.values, name, value)
        if value == "" and getattr(self.kind.model_fields.get(name), "default", "") is None:
            del values[name]  # an empty box unsets an optional number
        if name == "brain":  # the last brain's own parameters go with it
            known = replace(self, values=values).kind.model_fields
            gone = self.kind.model_fields.keys() - known.keys() | {"agent"}
            values = {key: one for key, one in values.items() if key not in gone}
        return replace(self, values=values).checked()

    def renewed(self) -> Self:
        """For the classes that are on offer now, without the settings that they no longer have."""
        known = {*limits.settable(replace(self).kind), *self.view.own_settings, "brain", "agent"}
        values = {name: one for name, one in self.values.items() if name in known}
        return replace(self, values=values).checked()

    def checked(self) -> Self:
        """With each value as its parameter holds it."""
        values = {name: self.value(name) for name in self.values}
        if not self.uses_agent:
            values.pop("agent", None)
        elif self.agent in self.own_agents:  # so that a newer one does not take its place
            values["agent"] = self.agent
        tidy = replace(self, values={name: one for name, one in values.items() if one != ""})
        vars(tidy)["params"] = self.params
        return tidy

    def link(self, with_changes: bool = True) -> str:
        """The query of an address that opens this run."""
        pairs = [("world", self.world), ("seed", self.seed), *self.values.items()]
        pairs += [("was", ":".join(map(str, one))) for one in self.changes if with_changes]
        return urlencode(pairs, safe=":,")


def check_offers() -> None:
    """Make each world as the page would open it, so that a mistake in a user's file shows now."""
    own_brains()
    with warnings.catch_warnings(action="ignore", category=CheckpointWarning):
        for name, world in worlds().items():
            if not is_built_in(world):
                Choices(name).run()


def from_link(query: str, also: tuple[str, ...] = ()) -> Choices:
    """Not yet checked, as the visitor's own agent may be needed for that.

    `also` names worlds that are not on offer yet.
    """
    if len(query) > MAX_LINK_LENGTH:
        raise ValueError("it is too long")
    pairs = parse_qsl(query.removeprefix("?"))
    carried = ("utm_", "fbclid", "gclid", "solara-")  # added by whatever carried the link
    given = {name: one for name, one in pairs if name != "was" and not name.startswith(carried)}
    if "brain" in given:  # a + that was typed into a link arrives as a space
        given["brain"] = given["brain"].replace(" ", "+")
    world = given.pop("world", next(iter(worlds())))
    if world not in (*worlds(), *also):
        raise ValueError(f"world must be one of {', '.join(worlds())}")
    seed = _seed(given.pop("seed")) if "seed" in given else fresh_seed()
    return Choices(world, seed, given, tuple(_change(one) for name, one in pairs if name == "was"))


def _seed(value: Any) -> int:
    if not str(value).isdecimal() or len(str(value)) > 20 or int(value) > MAX_SEED:
        raise ValueError(f"the seed must be a whole number from 0 to {MAX_SEED}")
    return int(value)


def _change(text: str) -> Change:
    step, name, was, *rest = *text.split(":"), "", ""
    if not step.isdecimal() or len(rest) != 2:
        raise ValueError("a change must be written as was=step:name:value")
    return Change(int(step), name, was)
