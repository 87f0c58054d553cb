"""A short visit in WebKit, Safari's engine, over WebDriver.

It asks for a finger, but Debian's GTK build gives the page those taps and drags as a mouse's.
"""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from http.client import HTTPConnection

import pytest

from benchmarks.serving import free_port
from tests.helpers import wait_until

DRIVER, SCREEN = shutil.which("WebKitWebDriver"), shutil.which("xvfb-run")
PLACE = """const [selector, words, x, y] = arguments;
    const part = [...document.querySelectorAll(selector)].find(one => one.textContent === words);
    if (!part) return null;
    part.scrollIntoView({block: "center"});
    const box = part.getBoundingClientRect();
    return [box.x + x * box.width, box.y + y * box.height].map(Math.round);"""


@pytest.fixture
def webkit():
    """Gives a function that sends a command to its window."""
    port = free_port()

    def send(path, body=None, method="POST"):
        connection = HTTPConnection("127.0.0.1", port, timeout=120)
        connection.request(method, path, None if body is None else json.dumps(body))
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        assert response.status == 200, value
        return value

    def is_listening():
        with suppress(OSError):
            return send("/status", method="GET")

    command = [SCREEN, "--auto-servernum", DRIVER, f"--port={port}", "--host=127.0.0.1"]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            wait_until(is_listening)
            wanted = {"alwaysMatch": {"proxy": {"proxyType": "direct"}}}
            session = f"/session/{send('/session', {'capabilities': wanted})['sessionId']}"
            yield lambda path, **body: send(f"{session}/{path}", body)
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@pytest.mark.skipif(not (DRIVER and SCREEN), reason="it needs webkit2gtk-driver and xvfb")
def test_playing_and_editing_by_taps_and_a_drag(webkit, server):
    def run(script, *arguments):
        return webkit("execute/sync", script=script, args=arguments)

    def touch(selector, words="", *places):
        spots = [
            wait_until(lambda at=at: run(PLACE, selector, words, *at))
            for at in places or [(0.5, 0.5)]
        ]
        first, *rest = ({"type": "pointerMove", "x": x, "y": y} for x, y in spots)
        down, up = ({"type": name, "button": 0} for name in ("pointerDown", "pointerUp"))
        finger = {"type": "pointer", "id": "finger", "parameters": {"pointerType": "touch"}}
        webkit("actions", actions=[finger | {"actions": [first, down, *rest, up]}])

    def reads(monitor, value):
        script = f"return document.querySelector('[aria-label=\"{monitor}\"]')?.textContent"
        wait_until(lambda: run(script) == str(value))

    webkit("url", url=f"{server.url}/?seed=0&episodes=20&layout=S.F-...-...")
    reads("Episode", 0)
    touch("button", "To the end")
    reads("Episode", 20)
    wait_until(lambda: run("return document.querySelector('figure canvas')?.width"))
    touch("button", "Your turn")
    for step in (1, 2):
        touch("button", "→ right")
        reads("Step", step)
    reads("Your Best", 99)
    touch("button", "Edit map")
    wait_until(lambda: run("return document.querySelector('[data-pointer=draw]')"))
    touch("[data-is=board]", "", (0.5, 0.5), (0.5, 0.85))
    wait_until(lambda: "layout=S.F-.%23.-.%23." in run("return location.search"))
    assert run("return document.querySelector('[data-is=notice]').hidden")
