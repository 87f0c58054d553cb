"""A student reaches `forager app --host 0.0.0.0` over a network of the test's own.

The teacher and the student are each in a new network namespace, with only a virtual cable between
them. Nothing listens on this machine's real network.
"""

import os
import shutil
import subprocess
import sys

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import CHROMIUM, CLASS_HOST, chromium, serve
from tests.helpers import ROOT
from tests.ui.browser.visitor import PATIENCE_MS, Visitor

TEACHER, STUDENT = "192.0.2.1", "192.0.2.2"  # set aside for examples, so never anyone's
ISOLATED = "unshare", "--user", "--map-root-user", "--net"


def test_a_student_on_another_machine_plays():
    if not CHROMIUM or not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("it needs chromium, util-linux and iproute2")
    trial = subprocess.run([*ISOLATED, "ip", "link", "add", "type", "veth"], capture_output=True)
    if trial.returncode:
        pytest.skip(f"a network namespace may not be made here: {trial.stderr.decode().strip()}")
    subprocess.run([*ISOLATED, sys.executable, "-m", __name__], cwd=ROOT, check=True, timeout=300)


def ip(command, *prefix):
    subprocess.run([*prefix, "ip", *command.split()], check=True)


def play_from_another_namespace():
    is_cut_off = not any(state.isup for state in psutil.net_if_stats().values())
    assert is_cut_off, "run this only through its test"
    ip("link set lo up")
    with serve("forager_abm", "app", "--host=0.0.0.0") as server:
        os.unshare(os.CLONE_NEWNET)  # from here on, this process is the student's machine
        ip(f"link add student type veth peer name teacher netns {server.pid}")
        at_the_teachers = "nsenter", f"--target={server.pid}", "--net"
        for end, address, where in (
            ("student", STUDENT, ()),
            ("teacher", TEACHER, at_the_teachers),
        ):
            ip(f"address add {address}/24 dev {end}", *where)
            ip(f"link set {end} up", *where)

        expect.set_options(timeout=PATIENCE_MS)
        with sync_playwright() as playwright, chromium(playwright, TEACHER) as browser:
            page = browser.new_page()
            with page.expect_response(
                lambda answer: answer.url.endswith("/ask") and "parts" in answer.json(), timeout=0
            ) as opened:
                app = Visitor(page, f"http://{CLASS_HOST}:{server.port}/?seed=0")
            assert opened.value.json()["parts"]["heading"]["host"] == TEACHER  # for the Link
            app.press("One episode")
            app.reads("Episode", 1)
            assert not app.faults


if __name__ == "__main__":
    play_from_another_namespace()
