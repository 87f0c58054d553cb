"""One world's page for one visitor: the run on show, and the panels, which outlast it."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from forager_abm import results
from forager_abm.core.checkpoints import Checkpoint
from forager_abm.ui import widgets
from forager_abm.ui.choices import MAX_LINK_LENGTH, Choices
from forager_abm.ui.limits import MOST_EPISODES
from forager_abm.ui.messages import Chart, Frame, Heading, Parts, Status
from forager_abm.ui.panels import USUAL
from forager_abm.ui.panels.compare import run_chart
from forager_abm.ui.panels.panel import Panel
from forager_abm.ui.session import Session
from forager_abm.ui.settings import settings_of
from forager_abm.ui.sharing import public_host
from forager_abm.ui.slow_work import slow_work
from forager_abm.ui.view import View
from forager_abm.ui.widgets import Outcome, Widget

if TYPE_CHECKING:
    from forager_abm.ui.visit import Visit

CONSOLE_LINES = 100
MORE_EPISODES = 500
TRAINING_LOOK_SECONDS = 0.5


class WorldPage:
    session: Session

    def __init__(self, visit: Visit, view: type[View]) -> None:
        self.visit = visit
        self.options: dict[Any, Any] = {}
        self.own_agent: Checkpoint | None = None
        kinds = [kind for kind in view.panels(USUAL) if kind.in_notebook or not visit.in_notebook]
        self.all_panels = [kind(self) for kind in kinds]
        self.tab = ""

    @property
    def panels(self) -> list[Panel]:
        return [panel for panel in self.all_panels if panel.is_offered()]

    @property
    def panel(self) -> Panel:
        return next((one for one in self.panels if one.title == self.tab), self.panels[0])

    @property
    def view(self) -> View:
        """The agent's, or in Your turn the visitor's own."""
        return self.panel.view()

    def open_tab(self, title: str) -> None:
        self.tab = title

    def choose(self, name: str, value: Any) -> None:
        """Act on a setting: at once if the run can take the change, or else in a new run."""
        for panel in self.panels:
            panel.before_change()
        if choices := self.session.change(name, value):
            self.begin(choices)

    def begin(self, choices: Choices) -> None:
        own_agent = self.own_agent or choices.own_agent
        self.visit.show(Session(replace(choices, changes=(), own_agent=own_agent), self.options))

    def work(self, deadline: float) -> float | None:
        """Go on with what is slow. If any is left, say how soon the browser should ask again."""
        if self.visit.in_notebook:
            return None
        workers = [*(panel.work for panel in self.panels), self.session.view.work]
        again = slow_work.take_turn(lambda until: any(work(until) for work in workers), deadline)
        if again is not None:
            return again
        return TRAINING_LOOK_SECONDS if any(panel.is_waiting() for panel in self.panels) else None

    # What can be used.

    def tabs(self) -> list[Widget]:
        current = self.panel
        return [
            widgets.button(
                one.title, partial(self.open_tab, one.title), style="tab", value=one is current
            )
            for one in self.panels
        ]

    def actions(self) -> list[Widget]:
        if self.visit.in_notebook:
            return []
        driver = self.session.driver
        label = "Train more" if driver.learns else "Run more"
        more = [widgets.button(label, self._run_more)] * driver.is_testing
        return [*more, widgets.button("CSV", self._history, style="quiet", hint="The history")]

    def settings(self) -> dict[str, list[Widget]]:
        return {} if self.visit.in_notebook else settings_of(self)

    def _run_more(self) -> None:
        if (done := self.session.driver.episodes) >= MOST_EPISODES:
            raise ValueError(f"the page trains for {MOST_EPISODES:,} episodes at most")
        more = min(MORE_EPISODES, self.session.stages[0].params.episodes)
        self.choose("episodes", min(done + more, MOST_EPISODES))
        self.visit.should_play = True

    def _history(self) -> Outcome:
        history = results.history(self.session.driver.logged())
        text = history.to_csv(index=False, lineterminator="\n")
        return widgets.download(f"{self.session.choices.world}-history.csv", text.encode())

    # What is shown, by how often it can change.

    def after_choices(self) -> Parts:
        groups = {name: widgets.controls(group) for name, group in self.settings().items()}
        return {"heading": self._heading(), "settings": groups}

    def after_steps(self) -> Parts:
        view = self.view
        ground, legend = view.ground(), view.legend()
        for panel in () if view.is_yours else self.panels:
            panel.draw(ground, legend)
        return {
            "ground": ground,
            "legend": legend,
            "status": self._status(),
            "tabs": widgets.controls(self.tabs()),
            "actions": widgets.controls(self.actions()),
        }

    def after_episodes(self) -> Parts:
        return {"console": self._console()}

    def after_work(self) -> Parts:
        return {"charts": [] if self.visit.in_notebook else self._charts()}

    def frame(self) -> Frame:
        return self.panel.frame()

    def _heading(self) -> Heading:
        session, link, sharing = self.session, "", "It opens this run from its start."
        if not self.visit.in_notebook:
            link = session.choices.link()
            if len(link) > MAX_LINK_LENGTH:
                link = session.choices.link(with_changes=False)
                sharing = "So many changes do not fit a link. It opens a new run like this one."
            elif session.choices.changes:
                sharing = "It replays this run as far as your last change."
            if session.choices.uses_agent and session.choices.params.checkpoint is self.own_agent:
                sharing += " Your agent is not in it: download that, and send it too."
        return {
            "run": session.id,
            "link": link,
            "sharing": sharing,
            "host": "" if self.visit.in_notebook else public_host(),
            "title": session.view.title or session.driver.params.world,
            "about": session.view.introduction(),
            "speeds": list(session.view.speeds),
            "speed": session.view.first_speed,
        }

    def _status(self) -> Status:
        session = self.session
        caption = (
            "You are playing. The agent's own run is paused."
            if self.view.is_yours
            else session.view.caption()
        )
        return {
            "position": session.steps,
            "testing": session.driver.is_testing,
            "caption": "Replaying the run…" if session.is_replaying else caption,
            "pointer": self.panel.pointer,
        }

    def _charts(self) -> list[Chart]:
        charts = self.session.view.charts(run_chart(self.session))
        for panel in self.panels:
            charts = panel.charts(charts)
        return charts

    def _console(self) -> list[str] | None:
        if not self.session.view.has_console:
            return None
        run = self.session.driver.logged()
        first = max(0, run.episodes_done - max(1, CONSOLE_LINES // run.params.foragers))
        where = "model.history" if self.visit.in_notebook else "the CSV"
        earlier = [f"Episodes 1 to {first} are in {where}."] * bool(first)
        return [*earlier, *results.console_lines(run, first)]
