"""The Solara page. Importing this module also sets up the server."""

import os
import sys
import warnings
from functools import partial

import solara
import solara.server.settings

from forager_abm.engine.run import Run
from forager_abm.params import GridParams
from forager_abm.ui.board import SESSIONS, WEB, Board
from forager_abm.ui.choices import Choices, from_link, own_brains
from forager_abm.ui.controls import Controls
from forager_abm.ui.session import Session

TABS = {"grid": "Grid", "patches": "Patches"}
STYLE = (WEB / "page.css").read_text("utf-8")

solara.server.settings.telemetry.mixpanel_enable = False
solara.server.settings.theme.show_banner = False
# How long a dropped connection can come back to its run. Solara's own default is a day.
solara.server.settings.kernel.cull_timeout = os.environ.get("SOLARA_KERNEL_CULL_TIMEOUT", "2m")
warnings.filterwarnings("ignore", "Cookies with samesite")  # plain HTTP falls back to what we want
sys.setswitchinterval(0.001)  # one busy visitor's thread lets the others in five times sooner

own_brains()  # a mistake in them stops the server now
Run(GridParams(episodes=1), 0, judged=True).advance()  # compile before anyone is waiting


def _first_session(query: str) -> Session:
    try:
        choices = from_link(query)
        return SESSIONS[choices.world](choices)
    except ValueError as error:
        session = SESSIONS["grid"](Choices())
        session.notice = f"The link was not used: {error}"
        return session


@solara.component
def Page() -> None:
    query = solara.use_router().search or ""
    first = solara.use_memo(lambda: _first_session(query), [])
    sessions = solara.use_memo(lambda: {first.choices.world: first}, [])  # this visitor's alone
    world, set_world = solara.use_state(first.choices.world)
    if world not in sessions:
        sessions[world] = SESSIONS[world](Choices(world))

    def close_all() -> None:
        for session in sessions.values():
            session.close()

    solara.use_effect(lambda: close_all, [])
    with solara.Div(classes=["fg-page"]):
        solara.Title("Forager")
        solara.Style(STYLE)
        with solara.Div(classes=["fg-left"]):
            with solara.Div(classes=["fg-brand"]):
                solara.HTML("h1", "Forager")
                for name, label in TABS.items():
                    classes = ["fg-current"] * (name == world)
                    solara.Button(label, partial(set_world, name), text=True, classes=classes)
            Controls(sessions[world]).key(f"controls-{world}")
        with solara.Div(classes=["fg-right"]):
            Board.element(session=sessions[world]).key(f"board-{world}")  # type: ignore[attr-defined]
