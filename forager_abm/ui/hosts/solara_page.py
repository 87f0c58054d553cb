"""The Solara page, which starts the board. Importing this module also sets up the server."""

import gc
import sys
import warnings

import solara
import solara.checks
from solara.server import settings, starlette

from forager_abm.params.composing import CheckpointWarning
from forager_abm.ui.choices import check_offers
from forager_abm.ui.hosts.background import agree_on_digests, start
from forager_abm.ui.hosts.classroom import load_kernels
from forager_abm.ui.hosts.server import Server


@solara.component_vue("start.vue")
def Board() -> None:
    pass


@solara.component
def Page() -> None:
    solara.Title("Forager")
    Board()


def _set_up_server() -> None:
    settings.telemetry.mixpanel_enable = False
    # Outside production, Solara's first page would report to solara.dev that it has loaded.
    solara.checks.should_perform_solara_check = lambda: False
    settings.theme.show_banner = False
    settings.kernel.cull_timeout = "1m"  # a visitor's work is not in Solara's kernel
    warnings.filterwarnings("ignore", "Cookies with samesite")  # plain HTTP gets what we want
    warnings.filterwarnings("ignore", category=CheckpointWarning)  # the page says it instead
    sys.setswitchinterval(0.002)  # a busy visitor's thread lets the others in sooner

    agree_on_digests()
    check_offers()  # a mistake in a user's file stops the server now
    mount, routes = Server().mount, starlette.app.router.routes
    # Solara imports this module again after each edit.
    routes[:] = [mount, *(route for route in routes if getattr(route, "name", "") != mount.name)]
    state = starlette.app.state
    state.warming = getattr(state, "warming", None) or start("compile_exact_kernels")
    load_kernels()
    gc.freeze()  # the libraries are here to stay, so no collection need pause to look at them


_set_up_server()
