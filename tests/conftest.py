import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from forager_abm.cli import main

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
