"""One browser tab's work, and the answers to its requests.

The browser asks, one request at a time, and the server only answers. So no run goes on for a tab
that is hidden or gone. A reply holds only the parts of the page that have changed.
"""

import logging
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from forager_abm.ui import widgets
from forager_abm.ui.choices import YOUR_AGENT, Choices, from_link
from forager_abm.ui.driving import SLICE_SECONDS, Driver, choose_speed
from forager_abm.ui.edits import origin_of
from forager_abm.ui.messages import Forgotten, Parts, Reply, Request
from forager_abm.ui.offered import worlds
from forager_abm.ui.session import Session
from forager_abm.ui.view import view_of
from forager_abm.ui.widgets import Feedback, Widget
from forager_abm.ui.workspace import AppHost
from forager_abm.ui.world_page import WorldPage
from forager_abm.usercode.errors import place_of_fault

KEPT_RUNS = 8  # for Back. An older one is replayed from its address
MOVES = ("advance", "episode", "finish")


class Visit:
    """With a driver, it is a notebook's board, and has that run alone."""

    page: WorldPage

    def __init__(self, host: AppHost | None = None, driver: Driver | None = None) -> None:
        self.host, self.in_notebook = host or AppHost(), driver is not None
        self.pages: dict[object, WorldPage] = {}
        self.sessions: dict[str, Session] = {}
        self.gestures = 0  # after one, anything on the page may have changed
        self._last_id, self._was_working, self._was_faulty = "", False, False
        self._sent: dict[str, Any] = {}
        self._stamps: dict[str, Any] = {}
        if driver:
            self.show(Session(driver, self._page_of(type(driver.world)).options))

    def _page_of(self, world: type) -> WorldPage:
        key = origin_of(world) or world, view_of(world)  # an edited world keeps its pins and agents
        if key not in self.pages:
            self.pages[key] = WorldPage(self.host, view_of(world), self.in_notebook)
        return self.pages[key]

    def show(self, session: Session) -> None:
        self.page = self._page_of(type(session.driver.world))
        self.page.session = session
        self.sessions.pop(session.id, None)
        self.sessions = dict([*self.sessions.items(), (session.id, session)][-KEPT_RUNS:])

    def close(self) -> None:
        for page in self.pages.values():
            for panel in page.all_panels:
                panel.close()

    def answer(self, request: Request) -> Reply | Forgotten:
        with choose_speed.set(self.host.compiles):
            return self._answer(request)

    def _answer(self, request: Request) -> Reply | Forgotten:
        if session := self.sessions.get(request.get("run", "")):
            self.show(session)
        elif request["do"] != "open" and not self.in_notebook:
            return {"forgotten": True}
        if request["do"] == "open" or request.get("after") != self._last_id:
            self._sent, self._stamps = {}, {}
        self._last_id = request.get("id", "")
        reply: Reply = {"to": self._last_id, "frames": [], "parts": {}}
        _reporting(reply, lambda: self._carry_out(request, reply))
        if not hasattr(self, "page"):  # not even the first world could be opened
            return reply
        _reporting(reply, self._take_edits)
        self.show(self.page.session)  # which the request may have begun
        _reporting(reply, lambda: self._work(request, reply))
        for stamp, describe in self._descriptions(reply):
            _reporting(reply, partial(self._describe, stamp, describe, reply))
        return reply

    def _carry_out(self, request: Request, reply: Reply) -> Feedback:
        what, deadline = request["do"], time.perf_counter() + self.host.playing_seconds
        self.gestures += what not in (*MOVES, "look") and not (
            what == "point" and not request.get("lifted")
        )
        if what == "open":
            return None if request.get("run") in self.sessions else self._open(request)
        page, session = self.page, self.page.session
        if what in (*MOVES, "reset") and session.edited:
            return None  # code that is no longer in its file is not run
        if what == "reset" and not self.in_notebook:
            page.panel.reset()
        elif session.is_replaying and what in ("use", *MOVES):
            return "Wait for the replay to end, or press Reset." if what == "use" else None
        elif what == "use":
            page.should_play = False
            outcome = widgets.use_widget(
                self._offered(), request.get("name", ""), request.get("value")
            )
            reply["play"] = self.page.should_play
            reply["stop"] = self.page.view.is_yours
            return outcome
        elif what == "point":
            self._stamps.pop("after_steps", None)
            return page.panel.point(request.get("points", []), request.get("lifted", False))
        elif what in MOVES:
            if page.view.is_yours:
                page.open_tab()
                self.gestures += 1
            if what == "advance":
                cycles = max(1, request.get("cycles", 1))
                reply["stop"] = session.advance(cycles, deadline, reply["frames"])
            else:
                reply["stop"] = (session.finish if what == "finish" else session.finish_episode)(
                    deadline
                )
        return None

    def _open(self, request: Request) -> Feedback:
        try:
            choices, notice = from_link(request.get("link", "")), None
            page = self._page_of(choices.world_class)
            agent = choices.values.get("agent", "")
            if agent.startswith(YOUR_AGENT) and agent not in page.own_agents:
                notice = "This link used an agent of someone's own. Upload it under New agent."
                del choices.values["agent"]
            choices = page.with_own_agents(choices).checked()
            self.show(Session(choices, page.options, request.get("position", 0)))
        except ValueError as error:
            self._turn_to(next(iter(worlds())), anew=True)
            return f"The link was not used: {str(error).rstrip('.')}."
        return notice

    def _take_edits(self) -> Feedback:
        """Begin again if a user's file has changed, or say what is wrong with it."""
        session, was_faulty = self.page.session, self._was_faulty
        self._was_faulty = False
        if not (edited := session.edited):
            return "The run can go on." if was_faulty else None
        self._was_faulty = True  # until a run has begun
        for fault in filter(None, (one.fault for one in edited)):
            raise ValueError(f"{fault}.\nThe page goes on when the file is mended and saved")
        choices = session.choices.renewed()
        page = self._page_of(choices.world_class)
        page.begin(choices)
        self.show(page.session)
        self._was_faulty = False
        return f"{' and '.join(one.label for one in edited)} changed, so a new run has begun."

    def _turn_to(self, world: str, anew: bool = False) -> None:
        page = self._page_of(worlds()[world])
        if anew or not hasattr(page, "session"):
            page.begin(Choices(world))
        self.show(page.session)

    def _work(self, request: Request, reply: Reply) -> None:
        deadline, session = time.perf_counter() + SLICE_SECONDS, self.page.session
        if session.is_replaying:
            self.gestures += 1
            reply["again"] = 0
            session.replay(deadline)
            return
        if request["do"] != "look":
            self.host.note_gesture(self)
        # A click is answered first, and slow work begins with the look that follows.
        again = self.page.work(deadline if request["do"] == "look" else 0)
        if again is not None:
            reply["again"] = again
        if request["do"] == "look" or (self._was_working and again is None):
            self._stamps.pop("after_work", None)
            if self.page.view.is_yours:  # its monitors have the rival's score
                self._stamps.pop("frame", None)
        self._was_working = again is not None

    def _worlds(self) -> list[Widget]:
        current = type(self.page.session.driver.world)
        return [
            widgets.button(
                name[0].upper() + name[1:],
                partial(self._turn_to, name),
                style="world",
                value=world is current,
            )
            for name, world in ({} if self.in_notebook else worlds()).items()
        ]

    def _offered(self) -> Iterator[Widget]:
        page = self.page
        for row in (*page.panel.rows(), page.tabs(), page.actions(), page.menus(), self._worlds()):
            yield from row
        for group in page.settings().values():
            yield from group

    def _descriptions(self, reply: Reply) -> list[tuple[Any, Callable[[], Parts]]]:
        """Each way of describing the page, with what must change for it to be worth repeating."""
        page, session = self.page, self.page.session
        chosen = session.id, self.gestures, page.agents_made, id(session.driver.params)
        episodes = chosen, len(session.driver.run.rows), session.driver.episodes

        def frame() -> Parts:
            reply["frames"] = reply["frames"] or [page.frame()]
            return {}

        def worlds() -> Parts:
            return {"worlds": widgets.controls(self._worlds())}

        def panel() -> Parts:
            return {"panel": list(map(widgets.controls, page.panel.rows()))}

        return [
            (chosen, page.after_choices),
            (chosen, worlds),
            ((chosen, session.steps), page.after_steps),
            ((chosen, session.steps), frame),
            (episodes, page.after_episodes),
            ((episodes, session.view.charts_follow_steps and session.steps), page.after_work),
            (object(), panel),
        ]

    def _describe(self, stamp: Any, describe: Callable[[], Parts], reply: Reply) -> None:
        if self._stamps.get(describe.__name__) != stamp:
            self._stamps[describe.__name__] = stamp
            fresh = {
                name: part
                for name, part in describe().items()
                if name not in self._sent or part != self._sent[name]
            }
            self._sent |= fresh
            reply["parts"].update(fresh)  # type: ignore[typeddict-item]


def _reporting(reply: Reply, act: Callable[[], Feedback]) -> None:
    """Whatever goes wrong is said on the page, which goes on working."""
    try:
        widgets.report(act(), reply)
    except ValueError as refusal:
        words = str(refusal).rstrip(".")
        reply.setdefault("notice", f"{words[:1].upper()}{words[1:]}.")
        if place := place_of_fault(refusal):
            reply.setdefault("fault", {"file": place[0], "line": place[1]})
        reply["stop"] = True
    except Exception as error:
        logging.getLogger(__name__).exception("a request failed")
        reply.setdefault("notice", fault_notice(error))
        reply["stop"] = True


def fault_notice(error: BaseException) -> str:
    return f"The app has a fault. Press Reset, or reload the page.\nFor your teacher: {error!r}"
