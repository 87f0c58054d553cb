"""`forager app`."""

import os
import sys
from typing import Annotated

from cyclopts import Parameter, validators


def app(
    *,
    host: str = "127.0.0.1",
    port: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=65535))] = 8765,
    world: Annotated[list[str] | None, Parameter(negative=())] = None,
    brain: Annotated[list[str] | None, Parameter(negative=())] = None,
    open: bool = True,
) -> None:
    """The web app.

    Parameters
    ----------
    host
        Where to listen. 0.0.0.0 lets everyone on your network in, as a class needs.
    port
        The port to listen on.
    world
        Add path/to/file.py:ClassName to the app's worlds, and open on it. Can be given several
        times.
    brain
        Add path/to/file.py:ClassName to the app's list of brains. Can be given several times.
    open
        Open the page in a browser.
    """
    from forager_abm.ui.choices import check_offers

    for variable, named in {"FORAGER_WORLDS": world, "FORAGER_BRAINS": brain}.items():
        if named:
            os.environ[variable] = ",".join(named)
    check_offers()  # a mistake is reported now, and not in the page

    from solara.__main__ import cli

    options = ["--host", host, "--port", str(port), "--production", "--no-check-version"]
    sys.argv = [
        "solara",
        "run",
        "forager_abm.ui.hosts.solara_page",
        *options,
        "--open" if open else "--no-open",
    ]
    cli(standalone_mode=False)
