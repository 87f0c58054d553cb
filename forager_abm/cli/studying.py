"""`forager sweep` and `forager plot`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from forager_abm.cli.flags import Switch


def sweep(
    file: Path,
    /,
    *,
    out: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    force: Switch = False,
) -> None:
    """Many runs, from a sweep file to CSV. Run again after an interruption, it carries on.

    Parameters
    ----------
    file
        The sweep file, in TOML.
    out
        The CSV file. A summary and a record are written beside it.
    workers
        Processes to use. Unset, one for each core.
    scheduler
        Run on the Dask scheduler at this address, such as tcp://127.0.0.1:8786.
    force
        Replace results that exist, and the unfinished work of another sweep.
    """
    from forager_abm.sweeps import sweep_to_csv

    sweep_to_csv(file, out, workers=workers, scheduler=scheduler, force=force)


def plot(
    file: Path,
    /,
    *,
    out: Path | None = None,
    y: str | None = None,
    y_range: Annotated[tuple[float, float] | None, Parameter(negative=())] = None,
    force: Switch = False,
) -> None:
    """Pictures of a run or a sweep: learning curves with bands, and a heatmap for two parameters.

    Parameters
    ----------
    file
        A CSV from run, sweep or train, Mesa's batch_run, BehaviorSpace or stable-baselines3.
    out
        The picture: PNG, PDF or SVG. Unset, a PNG beside the CSV.
    y
        The column to show. Unset, the reward.
    y_range
        The lowest and highest value on that axis. Unset, all values fit.
    force
        Replace a picture that exists.
    """
    from forager_abm.plots.results import plot_csv

    print(plot_csv(file, out, y, y_range, force))
