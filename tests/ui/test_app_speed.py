"""With our own classes no click waits for the compiler, and the history is the same either way."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from forager_abm import ForagerModel
from forager_abm.ui.visit import Visit
from forager_abm.ui.workspace import AppHost
from tests.helpers import OWN_BRAIN, ROOT, trained
from tests.ui.app_client import Client

NEW_INSTALL = """
import warnings
from forager_abm import names
from forager_abm.jit.compiling import without_compiling
from forager_abm.ui.hosts.background import BackgroundCompiler, agree_on_digests
from forager_abm.ui.hosts.classroom import Classroom, load_kernels
from forager_abm.ui.visit import Visit
from tests.helpers import wait_until
from tests.ui.app_client import Client

warnings.simplefilter("ignore")
agree_on_digests()
load_kernels()
order, BackgroundCompiler.order = BackgroundCompiler.order, lambda *_: None
with without_compiling():  # so a click that needs the compiler fails
    host = Classroom()
    for world in names.WORLDS:
        client = Client(f"world={world}&seed=0&episodes=3&max_steps_per_episode=9", Visit(host))
        for brain in client.controls["Brain"]["options"]:
            client.use("Brain", brain).ask("advance").until_stopped("finish").ask("look")
            assert client.monitors["Episode"] == "3" and not client.notice, (world, brain)
            assert not client.visit.page.session.driver.run.has_run_compiled

    BackgroundCompiler.order = order
    client = Client("seed=0&brain=sarsa-lambda&foragers=2", Visit(host))
    run = client.ask("advance", cycles=500).visit.page.session.driver.run
    assert not run.has_run_compiled
    wait_until(lambda: host.compiles(run), 300)
    assert client.until_stopped("finish").monitors["Episode"] == "500" and run.has_run_compiled

    client = Client(f"{client.link}&shared_brain=1", Visit(host))  # which needs other machine code
    assert not client.ask("advance", cycles=500).notice
"""


class Fickle(AppHost):
    """It changes speed each time that it is asked."""

    asked = 0

    def compiles(self, run):
        self.asked += 1
        return self.asked % 2 == 0


def test_a_new_install_plays_in_python_until_the_background_has_compiled(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", NEW_INSTALL]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("world", ["grid", "arena"])
def test_a_change_of_speed_leaves_the_history_as_it_is(world):
    host = Fickle()
    client = Client(f"world={world}&seed=5&episodes=12", Visit(host)).until_stopped("finish")
    expected = trained(ForagerModel(world=world, episodes=12, rng=5, compile="never"))
    assert host.asked > 1 and client.visit.page.session.driver.run.has_run_compiled
    pd.testing.assert_frame_equal(client.history(), expected.history, rtol=0, atol=1e-12)


def test_the_host_has_no_say_in_the_speed_of_a_users_class(offer):
    offer(brains=OWN_BRAIN)
    host = Fickle()
    client = Client("seed=0&episodes=5&brain=ExpectedSarsa", Visit(host)).until_stopped("finish")
    assert client.monitors["Episode"] == "5" and not host.asked
