"""One world's page for one visitor: their workspace, with the panels and all else that shows it."""

from functools import partial

from forager_abm.ui import widgets
from forager_abm.ui.choices import MAX_LINK_LENGTH
from forager_abm.ui.limits import MOST_EPISODES
from forager_abm.ui.messages import Chart, Frame, Heading, Parts, Status
from forager_abm.ui.panels import USUAL, TabPanel
from forager_abm.ui.panels.compare import run_chart
from forager_abm.ui.settings import menus_of, settings_of
from forager_abm.ui.view import View
from forager_abm.ui.widgets import Feedback, Widget
from forager_abm.ui.workspace import AppHost, Workspace

CONSOLE_LINES = 100
MORE_EPISODES = 500
FIRST_LOOK_SECONDS, TRAINING_LOOK_SECONDS = 0.02, 0.5


class WorldPage(Workspace):
    def __init__(self, host: AppHost, view: type[View], in_notebook: bool) -> None:
        super().__init__(host)
        self.in_notebook = in_notebook
        kinds = [kind for kind in view.panels(USUAL) if kind.in_notebook or not in_notebook]
        self.all_panels: list[TabPanel] = [kind(self) for kind in (*kinds, *host.panels)]
        self.open_tab()

    @property
    def panels(self) -> list[TabPanel]:
        return [panel for panel in self.all_panels if panel.is_offered()]

    @property
    def panel(self) -> TabPanel:
        return next((one for one in self.panels if one.title == self.tab), self.panels[0])

    @property
    def view(self) -> View:
        """The agent's, or in Your turn the visitor's own."""
        return self.panel.view()

    def open_tab(self, title: str = "") -> None:
        self.tab = title or self.all_panels[0].title

    def work(self, deadline: float) -> float | None:
        """Go on with what is slow. If any is left, say how soon the browser should ask again.

        With a deadline of 0 it only says so.
        """
        workers = [panel.work for panel in self.panels]
        workers += [self.session.view.work] * (not self.in_notebook)  # which has no charts

        def work(until: float) -> bool:
            return any(worker(until) for worker in workers)

        if work(0):
            return self.host.take_turn(work, deadline) if deadline else FIRST_LOOK_SECONDS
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
        if self.in_notebook:
            return []
        driver = self.session.driver
        label = "Train more" if driver.learns else "Run more"
        more = [widgets.button(label, self._run_more)] * self.session.view.has_ended
        return [*more, widgets.button("CSV", self._history, style="quiet", hint="The history")]

    def menus(self) -> list[Widget]:
        return [] if self.in_notebook else menus_of(self)

    def settings(self) -> dict[str, list[Widget]]:
        return {} if self.in_notebook else settings_of(self)

    def _run_more(self) -> None:
        if (done := self.session.driver.episodes) >= MOST_EPISODES:
            raise ValueError(f"the page trains for {MOST_EPISODES:,} episodes at most")
        more = min(MORE_EPISODES, self.session.stages[0].params.episodes)
        self.choose("episodes", min(done + more, MOST_EPISODES))
        self.should_play = True

    def _history(self) -> Feedback:
        text = self.session.driver.history_as_csv()
        return widgets.download(f"{self.session.choices.world}-history.csv", text.encode())

    # What is shown, by how often it can change.

    def after_choices(self) -> Parts:
        groups = {name: widgets.controls(group) for name, group in self.settings().items()}
        return {
            "heading": self._heading(),
            "menus": widgets.controls(self.menus()),
            "settings": groups,
        }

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
        return {"charts": [] if self.in_notebook else self._charts()}

    def frame(self) -> Frame:
        return self.panel.frame()

    def _heading(self) -> Heading:
        session, link, sharing = self.session, "", "It opens this run from its start."
        if not self.in_notebook:
            link = session.choices.link()
            if len(link) > MAX_LINK_LENGTH:
                link = session.choices.link(with_changes=False)
                sharing = "So many changes do not fit a link. It opens a new run like this one."
            elif session.choices.changes:
                sharing = "It replays this run as far as your last change."
            if session.choices.agent in session.choices.own_agents:
                sharing += " Your agent is not in it: download that, and send it too."
        return {
            "run": session.id,
            "link": link,
            "sharing": sharing,
            "host": self.host.public_name(),
            "title": session.view.title or session.driver.params.world,
            "about": session.view.introduction(),
            "speeds": list(session.view.speeds),
            "speed": session.view.first_speed,
        }

    def _status(self) -> Status:
        session = self.session
        caption = (
            "You are playing. The agent's run is paused, and Reset begins your game again."
            if self.view.is_yours
            else session.view.caption()
        )
        return {
            "position": session.steps,
            "testing": session.view.has_ended,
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
        driver = self.session.driver
        first = max(0, driver.episodes - max(1, CONSOLE_LINES // driver.params.foragers))
        where = "model.history" if self.in_notebook else "the CSV"
        earlier = [f"Episodes 1 to {first} are in {where}."] * bool(first)
        return [*earlier, *driver.console_lines(first)]
