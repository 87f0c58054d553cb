"""Solara's server, set up for privacy and for a class of thirty."""

import gc
import os
import sys
import threading
import warnings

import solara.server.kernel_context
from solara.server import settings

from forager_abm.engine.run import Run
from forager_abm.params import GridParams
from forager_abm.ui.choices import own_brains

COLLECT_AFTER_SECONDS = 5
_collecting = threading.Lock()


def set_up_server() -> None:
    settings.telemetry.mixpanel_enable = False
    settings.theme.show_banner = False
    # How long a dropped connection can come back to its run. Solara's own default is a day.
    settings.kernel.cull_timeout = os.environ.get("SOLARA_KERNEL_CULL_TIMEOUT", "2m")
    warnings.filterwarnings("ignore", "Cookies with samesite")  # plain HTTP gets what we want

    sys.setswitchinterval(0.002)  # a busy visitor's thread lets the others in sooner

    own_brains()  # a mistake in them stops the server now
    Run(GridParams(episodes=1), 0, judged=True).advance()  # compile before anyone is waiting
    gc.freeze()  # the libraries are here to stay, so no collection need pause to look at them


def collect_soon() -> None:
    """Free what closed pages held. An idle server would not, since widgets refer to each other."""

    def collect() -> None:
        _collecting.release()
        gc.collect()

    if _collecting.acquire(blocking=False):  # one collection serves a whole class that leaves
        with solara.server.kernel_context.without_context():
            timer = threading.Timer(COLLECT_AFTER_SECONDS, collect)
        timer.daemon = True
        timer.start()
