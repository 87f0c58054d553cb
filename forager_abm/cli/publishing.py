"""`forager site`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Several = Annotated[list[str] | None, Parameter(negative=())]


def site(
    out: Path,
    /,
    *,
    world: Several = None,
    brain: Several = None,
    checkpoint: Several = None,
    outputs: bool = True,
    force: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """The course and the app as a folder that any file host can serve. Needs Node.js.

    Parameters
    ----------
    out
        The folder to write.
    world
        Add path/to/file.py:ClassName to the app's worlds, and open on it. Can be given several
        times.
    brain
        Add path/to/file.py:ClassName to the app's list of brains. Can be given several times.
    checkpoint
        Add a trained network to the app's list of agents. Can be given several times.
    outputs
        Run the pages' Python, and show what it prints and draws. The first time takes minutes.
    force
        Replace the site that is in the folder.
    """
    from forager_abm.site import build_site

    build_site(out, world or (), brain or (), checkpoint or (), outputs=outputs, force=force)
    print(f'Wrote the site. To try it: python -m http.server --bind 127.0.0.1 --directory "{out}"')
