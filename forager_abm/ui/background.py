"""Work for a low-priority process, which nobody waits for: training, and compiling ahead."""

import atexit
import json
import subprocess
import sys
from contextlib import suppress
from typing import Any

import psutil

PRIORITIES = {
    "train_agent": getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10),
    "compile_brains": getattr(psutil, "IDLE_PRIORITY_CLASS", 19),
}


def start(job: str, **details: Any) -> subprocess.Popen[bytes]:
    """Run a function of `jobs.py`. It reports as lines of JSON, and ends when this process does."""
    command = [sys.executable, "-m", "forager_abm.ui.jobs", job, json.dumps(details)]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with suppress(psutil.Error):
        psutil.Process(child.pid).nice(PRIORITIES[job])
    return child


def warm_up() -> subprocess.Popen[bytes]:
    """Fill the cache of compiled code, so that nobody waits for it in class."""
    child = start("compile_brains")
    atexit.register(child.kill)
    return child
