"""Starts the app on loopback, and a Chromium that can reach nothing else. Tests use it too."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Playwright

ROOT = Path(__file__).parents[1]
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
CLASS_HOST = "classroom.test"  # how a class sees the teacher's laptop


class Server(NamedTuple):
    url: str
    port: int
    pid: int


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serve(*command: str, cwd: Path = ROOT, **environment: str) -> Iterator[Server]:
    """Run `python -m <command>`, by default `forager app`, until the block ends."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    arguments = [
        sys.executable,
        "-m",
        *(command or ("forager_abm", "app")),
        f"--port={port}",
        "--no-open",
    ]
    # An asset that is not installed must fail, and not be fetched from outside.
    environment = os.environ | {"SOLARA_ASSETS_CDN": f"{url}/static/no-cdn/"} | environment
    with subprocess.Popen(arguments, cwd=cwd, env=environment) as process:
        try:
            _wait_for(url, process)
            yield Server(url, port, process.pid)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()


def _wait_for(url: str, process: subprocess.Popen) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1800):
        with suppress(OSError), direct.open(f"{url}/readyz", timeout=5):
            return
        if process.poll() is not None:
            break
        time.sleep(0.1)
    raise RuntimeError("the app did not start")


def chromium(playwright: Playwright, teacher: str = "127.0.0.1") -> Browser:
    rules = f"MAP {CLASS_HOST} {teacher}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = [
        f"--host-resolver-rules={rules}",
        "--no-proxy-server",
        "--disable-quic",
        "--disable-gpu",
    ]
    return playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
