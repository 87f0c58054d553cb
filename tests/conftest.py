import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from forager_abm.cli import main
from forager_abm.engine import speed
from forager_abm.jit import calling, compiling

gc.set_threshold(100_000)  # with torch and numba loaded, each full collection is slow
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side, and small networks crawl
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
compiling.listeners.clear()  # whether the console's notice comes depends on the clock


@pytest.fixture(autouse=True)
def _no_work_done_yet():
    """So that a test's speed does not depend on the tests before it."""
    calling.work_done.clear()


@pytest.fixture
def always_compiled(monkeypatch):
    """Every job counts as a large one."""
    monkeypatch.setattr(speed, "SMALL_JOB", -1)
    monkeypatch.setattr(calling, "WORTH_LOADING", -1)


@pytest.fixture
def forager(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
