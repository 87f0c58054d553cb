"""A sweep on a Dask cluster, on loopback, that is badly set up or goes away."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from benchmarks.serving import free_port
from tests.helpers import FORAGER, wait_until

LOCAL = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
DASK = [sys.executable, "-m", "dask"]


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a process, which ends with the test."""
    monkeypatch.chdir(tmp_path)
    Path("s.toml").write_text('world = "grid"\nreplicates = 2\n')
    with ExitStack() as processes:

        def start(command, **options):
            process = processes.enter_context(subprocess.Popen(command, text=True, **options))
            processes.callback(process.kill)
            return process

        yield start


def start_sweep(start):
    """A scheduler with no workers yet, its address, and a sweep that waits on it."""
    port = free_port()
    scheduler = start([*DASK, "scheduler", f"--port={port}", *LOCAL], env=without_the_package())
    wait_until(lambda: psutil.Process(scheduler.pid).net_connections())
    address = f"tcp://127.0.0.1:{port}"
    command = [*FORAGER, "sweep", "s.toml", "--out=s.csv", f"--scheduler={address}"]
    sweep = start(command, stderr=subprocess.PIPE)
    next(line for line in sweep.stderr if "Waiting for a worker" in line)
    return scheduler, address, sweep


def without_the_package():
    Path("bare").mkdir(exist_ok=True)
    Path("bare/forager_abm.py").write_text(
        "raise ModuleNotFoundError('No module named forager_abm')"
    )
    return os.environ | {"PYTHONPATH": str(Path("bare").resolve())}


def test_a_worker_without_the_package_is_reported(start):
    _, address, sweep = start_sweep(start)
    start([*DASK, "worker", address, "--no-nanny", *LOCAL], env=without_the_package())
    assert "install it on every worker" in sweep.communicate(timeout=60)[1]
    assert sweep.returncode == 1


def test_a_lost_scheduler_is_reported(start):
    scheduler, _, sweep = start_sweep(start)
    scheduler.kill()
    err = sweep.communicate(timeout=60)[1]
    assert "run the same command to carry on" in err
    assert "Traceback" not in err
