"""What a tab under the picture can do. It needs only a title and its rows."""

from itertools import chain, repeat
from typing import Any, Literal

from forager_abm.ui import widgets
from forager_abm.ui.messages import Chart, Frame, GroundLayers, Key, Point
from forager_abm.ui.session import Session
from forager_abm.ui.view import View
from forager_abm.ui.widgets import Feedback, Widget
from forager_abm.ui.workspace import Workspace

type Rows = list[list[Widget]]


class TabPanel:
    title: str
    pointer: Literal["", "hover", "draw"] = ""  # what `point` is told of
    in_notebook = True

    def __init__(self, page: Workspace) -> None:
        self.page = page

    @property
    def session(self) -> Session:
        return self.page.session

    @property
    def is_open(self) -> bool:
        return self.page.tab == self.title

    def is_offered(self) -> bool:
        return True

    # Asked of the open panel.

    def rows(self) -> Rows:
        raise NotImplementedError

    def view(self) -> View:
        return self.session.view

    def frame(self) -> Frame:
        return self.view().frame()

    def point(self, points: list[Point], lifted: bool) -> Feedback:
        """The pointer is over the picture, or is drawing on it."""

    def reset(self) -> None:
        """Reset was pressed."""
        self.page.begin(self.session.choices)

    # Asked of every panel.

    def draw(self, ground: GroundLayers, legend: list[Key]) -> None:
        """Add to the picture."""

    def charts(self, charts: list[Chart]) -> list[Chart]:
        return charts

    def work(self, deadline: float) -> bool:
        """Go on with something slow until then. Says whether more is left."""
        return False

    def is_waiting(self) -> bool:
        """Whether something is going on elsewhere, for which the browser should keep looking."""
        return False

    def close(self) -> None:
        """The visitor has gone."""


class LastMove(TabPanel):
    title = "Last move"

    def rows(self) -> Rows:
        styles: Any = chain(("strong", "soft"), repeat(""))
        lines = zip(self.session.last_move(), styles, strict=False)
        return [[widgets.text(line, style)] for line, style in lines]
