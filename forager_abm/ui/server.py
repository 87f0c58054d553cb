"""Solara's server, set up for privacy and for a class of thirty."""

import asyncio
import gc
import os
import sys
import threading
import warnings
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import solara.server.app  # before `patch`, which is in an import cycle with it
import solara.server.kernel_context
import solara.server.patch
from solara.server import settings, starlette
from solara.server.websocket import WebSocketDisconnect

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

    # Solara builds new MagicMocks for every message, to stand in for IPython's events. That was
    # a third of the server's work.
    no_events = SimpleNamespace(**dict.fromkeys(("trigger", "register", "unregister"), _nothing))
    solara.server.patch.mock = SimpleNamespace(MagicMock=lambda: no_events)  # type: ignore[assignment]
    starlette.WebsocketWrapper.send = _send_without_waiting  # type: ignore[method-assign]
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


def _send_without_waiting(self: Any, data: str | bytes) -> None:
    """Solara's own `send` waits for the server's thread, three times in every request."""

    async def send() -> None:
        with suppress(WebSocketDisconnect):  # the visitor's own thread notices that too
            await (self._send_text_exc if isinstance(data, str) else self._send_bytes_exc)(data)

    def start() -> None:
        task = asyncio.create_task(send())
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    self.event_loop.call_soon_threadsafe(start)


def _nothing(*_: object) -> None:
    pass
