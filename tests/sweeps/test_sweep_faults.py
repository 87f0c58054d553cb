"""Real processes: workers, a Dask cluster on loopback, and every way of being cut short."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest

from benchmarks.serving import free_port
from forager_abm import sweep
from tests.helpers import FORAGER, wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")

# The brain idles while a file named `hold` exists, so a test can catch the sweep in mid-run.
# The large step limit makes the sweep expect slow runs, and so start its workers at once.
BRAIN = """import os, time
class Holding:
    def __init__(self, setup):
        self.rng = setup.rng
        while setup.params.alpha == 0.9 and os.path.exists("hold"):
            time.sleep(0.05)
    def act(self, observation):
        return self.rng.integers(4)
"""
SWEEP = """world = "grid"
replicates = 20
record = "episode"
[fixed]
episodes = 10
max_steps_per_episode = 1_000_000
map = "map.txt"
[vary]
alpha = [0.1, 0.5, 0.9]
brain = ["sarsa", "brain.py:Holding"]
"""
COMMAND = [*FORAGER, "sweep", "s.toml", "--out", "s.csv"]


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """The bytes that one worker writes."""
    monkeypatch.chdir(tmp_path)
    for name, text in (("brain.py", BRAIN), ("s.toml", SWEEP), ("map.txt", "S.#\n..F\n")):
        (tmp_path / name).write_text(text)
    sweep("s.toml", "alone.csv", workers=1, progress=False)
    return written(tmp_path, "alone")


def written(folder, name="s"):
    return [(folder / f"{name}{suffix}").read_bytes() for suffix in (".csv", ".summary.csv")]


def runs_done(folder):
    with suppress(FileNotFoundError):
        return json.loads((folder / "s.csv.partial/progress.json").read_text())["runs"]
    return 0


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("blow", ["ctrl-c", "kill", "kill a worker"])
def test_an_interrupted_sweep_carries_on_to_the_same_bytes(tmp_path, forager, expected, blow):
    (tmp_path / "hold").touch()
    command = [*COMMAND, "--workers=2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            wait_until(lambda: runs_done(tmp_path) >= 8)
            children = psutil.Process(process.pid).children(recursive=True)
            workers = [child for child in children if "popen_loky" in " ".join(child.cmdline())]
            assert len(workers) == 2
            assert "another sweep is writing" in forager(*COMMAND[3:])[2]
            if blow == "ctrl-c":
                os.killpg(process.pid, signal.SIGINT)
            else:
                (process if blow == "kill" else workers[0]).kill()
            assert b"Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode
    wait_until(lambda: all(map(is_gone, children)), 20)
    assert not (tmp_path / "s.csv").exists()

    (tmp_path / "hold").unlink()
    (tmp_path / "map.txt").write_text("S..\n..F\n")
    assert "has changed" in forager(*COMMAND[3:])[2]
    (tmp_path / "map.txt").write_text("S.#\n..F\n")
    done = runs_done(tmp_path)
    status, _, err = forager(*COMMAND[3:], "--workers=1")
    assert status == 0 and f" {done}/120" in err and " 0/120" not in err
    assert written(tmp_path) == expected


def test_a_full_disk_loses_nothing_and_two_workers_write_the_same_bytes(tmp_path, expected):
    import resource

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    full = subprocess.run([*COMMAND, "--workers=1"], preexec_fn=fill_up, capture_output=True)
    assert full.returncode and b"Traceback" not in full.stderr
    assert runs_done(tmp_path) and not (tmp_path / "s.csv").exists()
    assert b"Warning" not in subprocess.run([*COMMAND, "--workers=2"], capture_output=True).stderr
    assert written(tmp_path) == expected


def test_dask_workers_with_no_shared_disk_write_the_same_bytes(tmp_path, expected):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    port, local = (
        free_port(),
        ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"],
    )
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    worker = [*dask, "worker", address, "--nthreads=1", "--no-nanny", *local]
    with ExitStack() as cluster:
        for command in ([*dask, "scheduler", f"--port={port}", *local], worker, worker):
            process = cluster.enter_context(subprocess.Popen(command, cwd=elsewhere))
            cluster.callback(process.kill)
        wait_until(lambda: any(link.laddr.port == port for link in psutil.net_connections()))
        subprocess.run([*COMMAND, f"--scheduler={address}"], check=True, timeout=120)
    assert written(tmp_path) == expected
