"""The widget that draws a session. Its markup, style and scripts are in `web/`."""

from functools import cache
from pathlib import Path
from typing import Any

import anywidget
import jinja2
import traitlets

from forager_abm.models.base import ForagerModel
from forager_abm.ui.choices import Choices
from forager_abm.ui.grid_session import GridSession
from forager_abm.ui.patch_session import PatchSession
from forager_abm.ui.session import Session

WEB = Path(__file__).parent / "web"
SCRIPTS = (
    "dom",
    "line",
    "transport",
    "charts",
    "grid_canvas",
    "grid",
    "patch_canvas",
    "patches",
    "main",
)
SESSIONS: dict[str, type[Session]] = {"grid": GridSession, "patches": PatchSession}


@cache
def _markup(world: str, in_notebook: bool) -> str:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(WEB), autoescape=True)
    return templates.get_template(f"{world}.html").render(in_notebook=in_notebook)


class Board(anywidget.AnyWidget):
    _esm = "\n".join((WEB / f"{name}.js").read_text("utf-8") for name in SCRIPTS)  # as one module
    _css = (WEB / "board.css").read_text("utf-8")
    session = traitlets.Any()
    in_notebook = traitlets.Bool(False)
    markup = traitlets.Unicode().tag(sync=True)

    def __init__(self, session: Session, in_notebook: bool = False, **traits: Any) -> None:
        markup = _markup(session.choices.world, in_notebook)
        super().__init__(session=session, in_notebook=in_notebook, markup=markup, **traits)
        self.on_msg(self._answer)
        session.on_change.add(self._nudge)

    def _answer(self, _widget: Any, request: dict[str, Any], _buffers: Any) -> None:
        reply, buffers = self.session.answer(request)
        self.send(reply | {"to": request.get("id")}, buffers)

    def _nudge(self) -> None:
        self.send({"nudge": True})

    def close(self) -> None:
        if self.session:
            self.session.on_change.discard(self._nudge)
        super().close()


def show(model: ForagerModel) -> Board:
    """A live board for a notebook. Its buttons drive this very model."""
    world = model.params.world
    return Board(SESSIONS[world](Choices(world, model.seed), model), in_notebook=True)
