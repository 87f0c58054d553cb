"""What `background.start` runs."""

import json
import os
import pickle
import sys
import threading
import warnings
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from forager_abm.engine.run import Run
from forager_abm.jit import calling, compiling
from forager_abm.params.composing import run_params
from forager_abm.solver.optimum import solution_for
from forager_abm.ui.hosts.background import agree_on_digests
from forager_abm.ui.offered import worlds


def report(row: dict[str, Any]) -> None:
    print(json.dumps(row), file=sys.__stdout__, flush=True)


def compile_run(file: str) -> None:
    """The file is one that the server has just written."""
    agree_on_digests()
    world, given = pickle.loads(Path(file).read_bytes())
    with warnings.catch_warnings(action="ignore"):  # the page has told
        Run(run_params(world, **given), 0).advance(cycles=1, compiles=True)


def compile_exact_kernels() -> None:
    """The solver's and the traces'. The server plays them in Python until their work adds up."""
    calling.WORTH_LOADING = -1
    params = run_params(brain="sarsa-lambda")
    solution_for(params)
    Run(params, 0).advance(cycles=3, compiles=False)


def train_agent(folder: str, world: str, **settings: Any) -> None:
    from forager_abm.training.training import train

    try:
        trained = train(worlds()[world], progress=False, on_iteration=report, **settings)
    except ValueError as error:
        report({"failure": str(error)})
        sys.exit(1)
    if trained.shortfall:
        report({"failure": trained.shortfall})
    trained.checkpoint.save(folder)


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the server's end of the pipe closes
    os._exit(1)


if __name__ == "__main__":
    if os.name == "posix":  # on Windows, a read that waits makes imports hang
        threading.Thread(target=_end_with_the_server, daemon=True).start()
    compiling.listeners.clear()  # nobody is waiting, so the console need not hear of it
    jobs: dict[str, Any] = {
        job.__name__: job for job in (compile_run, compile_exact_kernels, train_agent)
    }
    with redirect_stdout(sys.stderr), suppress(KeyboardInterrupt):  # what a user's world prints
        jobs[sys.argv[1]](**json.loads(sys.argv[2]))
        sys.exit(0)
    sys.exit(1)
