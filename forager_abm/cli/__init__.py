"""The `forager` command. Each command imports what it needs only when it runs."""

import os
import sys
from typing import Any

from cyclopts import App, Parameter

from forager_abm.cli import running, serving, studying, training
from forager_abm.cli.flags import OPTIONS

app = App(
    name="forager",
    help="Reinforcement learning inside an agent-based model.",
    default_parameter=Parameter(group=OPTIONS, negative_none=()),
    result_action="return_value",
)
COMMANDS: list[Any] = [serving.app, running.run, running.solve, training.train]
COMMANDS += [studying.analyze, studying.sweep, studying.plot]
for command in COMMANDS:
    app.command(command)


def main(arguments: list[str] | None = None) -> int:
    """Run a command. A mistake gets one line that names its cause, and a non-zero status."""
    try:
        return app(arguments) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"forager: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nforager: interrupted", file=sys.stderr)
        return 130
