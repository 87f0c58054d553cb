"""The `forager` command. Each command imports what it needs only when it runs."""

import os
import sys
import warnings

from cyclopts import App, Parameter

from forager_abm import names
from forager_abm.cli import fitting, publishing, running, serving, studying, training
from forager_abm.cli.flags import OPTIONS, Tokens, dispatch, flags_for, given

app = App(
    name="forager",
    help="Reinforcement learning inside an agent-based model.",
    default_parameter=Parameter(group=OPTIONS, negative_none=()),
    result_action="return_value",
)
app.command(serving.app)
app.command(publishing.site)
for command in (running.run, running.solve, training.train):
    app.command(command, help_flags=(), version_flags=())  # their flags depend on the world


def _add_worlds_command(name: str, entry: str, help: str) -> None:
    """The entry is given the maker of flags, and gives back the command."""

    def command(*tokens: Tokens) -> None:
        dispatch(name, names.load(entry)(flags_for, given), None, tokens)

    app.command(command, name=name, help=help, help_flags=(), version_flags=())


for name, (entry, help) in names.COMMANDS.items():
    _add_worlds_command(name, entry, help)
app.command(studying.sweep)
app.command(studying.plot)
app.command(fitting.fit)


def main(arguments: list[str] | None = None) -> int:
    """Run a command. A mistake gets one line that names its cause, and a non-zero status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: print(f"forager: {text}", file=sys.stderr)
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
