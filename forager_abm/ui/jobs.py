"""What `background.start` runs."""

import json
import os
import sys
import threading
from contextlib import redirect_stdout, suppress
from itertools import product
from typing import Any

from forager_abm.ui.choices import Choices
from forager_abm.ui.offered import brains_for, worlds


def report(row: dict[str, Any]) -> None:
    print(json.dumps(row), file=sys.__stdout__, flush=True)


def compile_brains() -> None:
    for foragers, (name, world) in product((1, 2), worlds().items()):  # company has its own code
        for brain in dict.fromkeys([Choices(name).brain, *brains_for(world)]):
            with suppress(ValueError):  # whoever chooses that brain is told why
                Choices(name, 0, {"brain": brain, "foragers": foragers}).model().fast_forward(
                    cycles=1
                )


def train_agent(folder: str, world: str, **settings: Any) -> None:
    from forager_abm.training.training import train

    try:
        trained = train(worlds()[world], progress=False, on_iteration=report, **settings)
    except ValueError as error:
        report({"failure": str(error)})
        sys.exit(1)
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
