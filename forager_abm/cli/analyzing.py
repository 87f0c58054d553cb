"""`forager analyze`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from forager_abm.analysis.params import SET_BY_THE_ANALYSES, AnalysisParams


def analyze(flags_for: Callable[..., Any], given: Callable[[Any], Any]) -> Callable[..., None]:
    flags_type: Any = flags_for(AnalysisParams, without=SET_BY_THE_ANALYSES)

    def command(
        *,
        out: Path,
        seed: int = 0,
        force: Annotated[bool, Parameter(negative=(), show_default=False)] = False,
        flags: flags_type = None,
    ) -> None:
        """The patch task's figures, the CSV behind each, and a page that shows them.

        Parameters
        ----------
        out
            The folder to write to.
        seed
            Repeats the analysis.
        force
            Replace results that exist.
        """
        settings = given(flags)
        AnalysisParams(**settings)  # a mistake is reported before the libraries are loaded

        from forager_abm.analysis import report

        report.analyze(out=out, seed=seed, force=force, **settings)
        print(f"Open {out / 'index.html'}", file=sys.stderr)

    return command
