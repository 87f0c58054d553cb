"""What `background.start` runs."""

import json
import os
import sys
import threading
import warnings
from contextlib import redirect_stdout, suppress
from typing import Any

from forager_abm.ui.choices import Choices
from forager_abm.ui.offered import brains_for, worlds
from forager_abm.ui.view import view_of


def report(row: dict[str, Any]) -> None:
    print(json.dumps(row), file=sys.__stdout__, flush=True)


def compile_brains() -> None:
    """First what each page opens with. Then the same in company, which has other code."""
    opening: list[tuple[str, Any]] = [
        (name, values)
        for name, world in worlds().items()
        for values in ({}, *({"brain": one} for one in view_of(world).baselines))
    ]
    usual = [(name, {"foragers": count}) for count in (1, 2) for name in worlds()]
    others = [
        (name, {"brain": one}) for name, world in worlds().items() for one in brains_for(world)
    ]
    for name, values in (*opening, *usual, *others):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # the page will tell
            Choices(name, 0, values).run().advance(cycles=1)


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
    jobs: dict[str, Any] = {"compile_brains": compile_brains, "train_agent": train_agent}
    with redirect_stdout(sys.stderr), suppress(KeyboardInterrupt):  # what a user's world prints
        jobs[sys.argv[1]](**json.loads(sys.argv[2]))
        sys.exit(0)
    sys.exit(1)
