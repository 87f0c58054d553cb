"""A short visit in Firefox. Playwright cannot drive Debian's, so this speaks WebDriver BiDi."""

import json
import shutil
import subprocess
from contextlib import suppress

import pytest
from websockets.sync.client import connect

from benchmarks.serving import free_port
from tests.helpers import wait_until

FIREFOX = shutil.which("firefox-esr")
OFFLINE = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'


@pytest.fixture
def firefox(tmp_path):
    """Gives a function that sends a command to its tab."""
    (tmp_path / "user.js").write_text(OFFLINE)
    port = free_port()
    flags = ["--headless", "--profile", tmp_path, f"--remote-debugging-port={port}"]

    def connected():
        with suppress(OSError):
            return connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None)

    def send(method, **params):
        socket.send(json.dumps({"id": 0, "method": method, "params": params}))
        reply = json.loads(socket.recv(120))
        assert reply["type"] == "success" or method == "script.evaluate", reply  # in mid-reload
        return reply.get("result", {})

    with subprocess.Popen([FIREFOX, *flags]) as process:
        try:
            with wait_until(connected) as socket:
                send("session.new", capabilities={})
                tab = send("browsingContext.create", type="tab")
                yield lambda method, **params: send(method, target=tab, **tab, **params)
        finally:
            process.terminate()


@pytest.mark.skipif(not FIREFOX, reason="it needs firefox-esr on PATH")
def test_running_and_reloading(firefox, server):
    def of(part, script):
        expression = f"document.querySelector('{part}')?.{script}"
        outcome = firefox("script.evaluate", expression=expression, awaitPromise=False)
        return outcome.get("result", {}).get("value")

    def wait_for_episode(number):
        wait_until(lambda: of("[aria-label=Episode]", "textContent") == str(number))

    firefox("browsingContext.setViewport", viewport={"width": 1366, "height": 768})
    firefox("browsingContext.navigate", url=f"{server.url}/?seed=0")
    wait_for_episode(0)
    of("[data-is=finish]", "click()")
    wait_for_episode(500)
    of("[data-is=finish]", "remove()")
    firefox("browsingContext.reload")
    wait_until(lambda: of("[data-is=finish]", "textContent"))
    wait_for_episode(500)
    wait_until(lambda: of("figure canvas", "width"))
    assert of("[data-is=board]", "getContext('2d').getImageData(250, 250, 1, 1).data[3]") == 255
    assert of("[data-is=notice]", "hidden")
