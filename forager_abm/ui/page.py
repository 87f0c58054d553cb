"""The Solara page. Importing this module also sets up the server."""

from functools import partial

import solara

from forager_abm.ui.board import SESSIONS, WEB, Board
from forager_abm.ui.choices import Choices, from_link
from forager_abm.ui.controls import Controls
from forager_abm.ui.server import collect_soon, set_up_server
from forager_abm.ui.session import Session

TABS = {"grid": "Grid", "patches": "Patches"}
STYLE = (WEB / "page.css").read_text("utf-8")

set_up_server()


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
        collect_soon()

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
