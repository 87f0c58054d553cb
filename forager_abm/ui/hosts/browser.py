"""A browser as the app's host: Pyodide runs it in a worker, for one visitor, who may run code."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pydantic
import pydantic_core

from forager_abm.params.composing import CheckpointWarning
from forager_abm.ui import limits, widgets
from forager_abm.ui.choices import Choices, from_link
from forager_abm.ui.drafts import copy_of, load_draft
from forager_abm.ui.messages import Draft, Parts, Reply, Request
from forager_abm.ui.offered import offer, own_brains, worlds
from forager_abm.ui.panels.code import Code, Marking, homework_starter
from forager_abm.ui.session import Session
from forager_abm.ui.view import view_of
from forager_abm.ui.visit import Visit
from forager_abm.ui.widgets import Feedback, Widget
from forager_abm.ui.workspace import AppHost
from forager_abm.usercode.loading import find_brain

YOUR_BRAIN, YOUR_WORLD = "your-brain", "your world"
_REQUEST, _DRAFT = pydantic.TypeAdapter(Request), pydantic.TypeAdapter(Draft)


class BrowserHost(AppHost):
    panels = (Code,)
    playing_seconds = 0.15  # nobody else is waiting


class BrowserVisit(Visit):
    """A draft runs only when it is sent with Run or Mark, and never because a link names it."""

    def __init__(self) -> None:
        super().__init__(BrowserHost())
        self.drafts: dict[str, Draft] = {}  # those that have been run, by their names in the menus
        self.waiting: tuple[Session, Choices] | None = None  # a stand-in, and what a link asked for
        warnings.filterwarnings("ignore", category=CheckpointWarning)  # the page says it instead

    def answer_json(self, request: str) -> str:
        reply = self.answer(_REQUEST.validate_json(request))
        return pydantic_core.to_json(reply, inf_nan_mode="null").decode()

    @property
    def code(self) -> Code:
        return next(panel for panel in self.page.all_panels if isinstance(panel, Code))

    def _open(self, request: Request) -> Feedback:
        try:
            wanted = from_link(request.get("link", ""), also=(YOUR_WORLD,))
            stand_in = _fitted(wanted).link()
        except ValueError:
            return super()._open(request)  # which says why
        named = {wanted.world, *wanted.values.get("brain", "").split(",")}
        if not named & {YOUR_BRAIN, YOUR_WORLD} - self.drafts.keys():
            return super()._open(request)
        notice = super()._open({"do": "open", "link": stand_in})
        self.waiting = self.page.session, wanted
        self.page.open_tab(Code.title)
        return notice

    def _run(self, sent: Any) -> None:
        """Begin again with this draft, and as many of the present settings as apply."""
        draft, choices = _DRAFT.validate_json(sent), self.page.session.choices
        self.code.marking = None
        cls = load_draft(draft)
        if self.waiting and self.waiting[0] is self.page.session:
            choices = self.waiting[1]
        if draft["role"] == "world":
            name = YOUR_WORLD
            is_alike = choices.world == name or view_of(cls) is choices.view
            choices = replace(choices, world=name) if is_alike else Choices(name, choices.seed)
        else:
            name = YOUR_BRAIN
            find_brain(cls, type(self.page.session.driver.world))  # which says if it does not suit
            choices = replace(choices, values=choices.values | {"brain": name})
        offer(draft["role"], name, cls)
        self.drafts[name] = draft
        page = self._page_of((choices := _fitted(choices)).world_class)
        page.begin(page.with_own_agents(choices).checked())
        self.show(page.session)
        page.open_tab(Code.title)
        page.should_play = True

    def _mark(self, sent: Any) -> None:
        self.code.marking = None
        self.code.marking = Marking(_DRAFT.validate_json(sent))

    def _offered(self) -> Iterator[Widget]:
        yield from super()._offered()
        yield widgets.number("Run the draft", "", self._run)  # the editor's buttons send these
        yield widgets.number("Mark the draft", "", self._mark)
        yield widgets.button("Stop marking", lambda: setattr(self.code, "marking", None))

    def _descriptions(self, reply: Reply) -> list[tuple[Any, Callable[[], Parts]]]:
        def code() -> Parts:
            return {"code": self._sources() if self.code.is_open else None}

        return [*super()._descriptions(reply), (self.gestures, code)]

    def _sources(self) -> list[Draft]:
        """What there is to edit, with the present brain first."""
        choices = self.page.session.choices
        world, names = choices.world_class, choices.brain.split(",")
        brains = {
            name: self.drafts.get(name) or copy_of(find_brain(brain, world), "brain", name)
            for name, brain in zip(names, choices.brains, strict=True)
        }
        rules = self.drafts.get(choices.world) or copy_of(world, "world", choices.world)
        return [*brains.values(), rules, homework_starter()]


def _fitted(choices: Choices) -> Choices:
    """Without a draft that has not been run, and without the settings that nothing here has."""
    values = dict(choices.values)
    if choices.world not in worlds():
        return _fitted(Choices(next(iter(worlds())), choices.seed))
    if YOUR_BRAIN in values.get("brain", "") and YOUR_BRAIN not in own_brains():
        del values["brain"]
    kind = replace(choices, values=values).kind
    known = {*limits.settable(kind), *choices.view.own_settings, "brain", "agent"}
    kept = {name: value for name, value in values.items() if name in known}
    return replace(choices, values=kept, changes=())
