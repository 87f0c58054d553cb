"""What the page asks of Solara's server: its scripts, and an answer to each request.

Requests travel as plain HTTP, apart from Solara's own socket. So a cut connection loses nothing:
the page just asks again.
"""

import asyncio
import gzip
import logging
import math
import threading
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import pydantic
import pydantic_core
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from forager_abm.jit import compiling
from forager_abm.ui.hosts.classroom import Classroom
from forager_abm.ui.messages import Forgotten, Reply, Request, Waiting
from forager_abm.ui.offered import take_edits
from forager_abm.ui.visit import Visit, fault_notice

WEB = Path(__file__).parents[1] / "web"
MOST_VISITS = 200
MOST_REQUEST_BYTES = 4_000_000
KEEP_SECONDS = 2 * 3600  # how long a tab that says nothing can come back to its work
CROWDED_KEEP_SECONDS = 120
ANSWER_SECONDS = 0.4  # after which the page is told to ask again, and of any compiling
SLOW_SECONDS = 1  # after which it is told of any other wait
REREAD_SECONDS = 0.3  # between looks at a user's files, however many tabs ask
COMPILING = "Compiling, which a brain or a world needs once after each edit. It takes some seconds."

_REQUEST = pydantic.TypeAdapter(Request)


@dataclass
class Tab:
    """A visit, and its latest request."""

    visit: Visit
    seen: float = 0
    asked: float = 0
    request_id: str | None = None
    answer: asyncio.Future[bytes] | None = None

    async def is_free(self) -> bool:
        return not self.answer or bool(
            (await asyncio.wait([self.answer], timeout=ANSWER_SECONDS))[0]
        )

    def begin(self, request: Request) -> None:
        def work() -> bytes:
            reply = pydantic_core.to_json(self.visit.answer(request), inf_nan_mode="null")
            return gzip.compress(reply, 1)  # Solara would do it slowly, while everyone waits

        self.request_id, self.asked = request.get("id"), time.monotonic()
        self.answer = asyncio.ensure_future(run_in_threadpool(work))


class Server:
    def __init__(self) -> None:
        self.tabs: dict[str, Tab] = {}
        self.host = Classroom()
        self.compiled_until = -math.inf
        compiling.listeners.append(self._hear_compiler)
        self._edits, self._read_at, self._reading = take_edits(), 0.0, threading.Lock()
        routes = [
            Route("/ask", self.ask, methods=["POST"]),
            Route("/edits", self.edits),
            Mount("/web", Scripts(directory=WEB)),
        ]
        self.mount = Mount("/forager", routes=routes, name="forager")

    def edits(self, _: HttpRequest) -> Response:
        """A number that changes with a user's files, or null if none was named."""
        is_due = time.monotonic() - self._read_at > REREAD_SECONDS
        if is_due and self._reading.acquire(blocking=False):
            try:
                self._edits, self._read_at = take_edits(), time.monotonic()
            finally:
                self._reading.release()
        stamp = zlib.crc32(self._edits.encode()) if self._edits else None
        return JSONResponse(stamp, headers={"Cache-Control": "no-store"})

    async def ask(self, http: HttpRequest) -> Response:
        try:
            request = await _read(http)
        except ValueError, ClientDisconnect:
            return _refusal("The server could not read that request.", 400)
        token = request.get("visit", "")
        if token not in self.tabs:
            if request["do"] != "open":
                return JSONResponse(Forgotten(forgotten=True))
            if not self._make_room():
                return _refusal(f"The app is full, with {MOST_VISITS} visitors. Reload soon.", 503)
            self.tabs[token] = Tab(Visit(self.host))
        tab = self.tabs[token]
        tab.seen = time.monotonic()

        is_repeat = tab.answer and tab.request_id == request.get("id", "")
        if not is_repeat:
            if not await tab.is_free() or (tab.answer and not tab.answer.done()):
                return self._waiting(tab)
            tab.begin(request)
        answer = tab.answer
        if not answer or not await tab.is_free():
            return self._waiting(tab)
        if error := answer.exception():
            logging.getLogger(__name__).error("a request failed", exc_info=error)
            return _refusal(fault_notice(error), 500)
        return Response(answer.result(), 200, {"Content-Encoding": "gzip"}, "application/json")

    def _hear_compiler(self, is_compiling: bool) -> None:
        self.compiled_until = math.inf if is_compiling else time.monotonic()

    def _waiting(self, tab: Tab) -> Response:
        """The compiler works in pieces, so the notice stays from the first until the answer."""
        busy = "The server is still working on that." * (tab.seen - tab.asked > SLOW_SECONDS)
        return JSONResponse(Waiting(waiting=COMPILING if self.compiled_until > tab.asked else busy))

    def _make_room(self) -> bool:
        for token, tab in sorted(self.tabs.items(), key=lambda item: item[1].seen):
            keep = KEEP_SECONDS if len(self.tabs) < MOST_VISITS else CROWDED_KEEP_SECONDS
            if time.monotonic() - tab.seen > keep:
                self.tabs.pop(token).visit.close()
        return len(self.tabs) < MOST_VISITS


class Scripts(StaticFiles):
    async def get_response(self, path: str, scope: dict) -> Response:  # type: ignore[override]
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"  # so an edit or an upgrade takes effect
        if path.endswith(".js"):  # Windows may call it text/plain, which no browser will import
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


async def _read(http: HttpRequest) -> Request:
    if http.headers.get("content-type") != "application/json":  # which no other site may send
        raise ValueError("not JSON")
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if len(body) > MOST_REQUEST_BYTES:
            raise ValueError("too long")
    return _REQUEST.validate_json(body)


def _refusal(notice: str, status: int) -> Response:
    return JSONResponse(Reply(to="", frames=[], parts={}, stop=True, notice=notice), status)
