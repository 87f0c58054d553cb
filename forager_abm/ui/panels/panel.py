"""What a tab under the picture can do. It needs only a title and its rows."""

from typing import TYPE_CHECKING, Literal

from forager_abm.ui.messages import Chart, Frame, Ground, Key, Point
from forager_abm.ui.session import Session
from forager_abm.ui.view import View
from forager_abm.ui.widgets import Outcome, Widget

if TYPE_CHECKING:
    from forager_abm.ui.world_page import WorldPage

type Rows = list[list[Widget]]


class Panel:
    title: str
    pointer: Literal["", "hover", "draw"] = ""  # what `point` is told of
    in_notebook = True

    def __init__(self, page: WorldPage) -> None:
        self.page = page

    @property
    def session(self) -> Session:
        return self.page.session

    @property
    def is_open(self) -> bool:
        return self.page.panel is self

    def is_offered(self) -> bool:
        return True

    # Asked of the open panel.

    def rows(self) -> Rows:
        raise NotImplementedError

    def view(self) -> View:
        return self.session.view

    def frame(self) -> Frame:
        return self.view().frame()

    def point(self, points: list[Point], lifted: bool) -> Outcome:
        """The pointer is over the picture, or is drawing on it."""

    # Asked of every panel.

    def draw(self, ground: Ground, legend: list[Key]) -> None:
        """Add to the picture."""

    def charts(self, charts: list[Chart]) -> list[Chart]:
        return charts

    def before_change(self) -> None:
        """A setting is about to change."""

    def work(self, deadline: float) -> bool:
        """Go on with something slow until then. Says whether more is left."""
        return False

    def is_waiting(self) -> bool:
        """Whether something is going on elsewhere, for which the browser should keep looking."""
        return False

    def close(self) -> None:
        """The visitor has gone."""
