"""A sweep from start to finish."""

import csv
import sys
from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from tqdm import tqdm

from forager_abm.core.params.declaring import document
from forager_abm.files import PathLike, refuse_to_overwrite
from forager_abm.sweeps.executors import chunk_results
from forager_abm.sweeps.journal import Journal
from forager_abm.sweeps.plan import Plan
from forager_abm.sweeps.reports import is_finished, rebuild_reports, reports_beside, write_reports
from forager_abm.sweeps.spec import Spec, read_sweep_file

MAX_WORKERS = 1024
FAILURES_SHOWN = 5

type Source = PathLike | Mapping[str, Any]


class FailedRunsError(ValueError):
    """Some runs failed. From Python, `failures` lists them, and `results` holds the others."""

    results: pd.DataFrame
    failures: pd.DataFrame


def sweep(
    source: Source | None = None,
    /,
    out: PathLike | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = True,
    **spec: Any,
) -> pd.DataFrame:
    """Run a sweep, given as a file, a dict or keywords, and return its rows.

    >>> sweep(world="grid", replicates=30, vary={"alpha": [0.1, 0.5]})

    With `out`, the files are kept, and the same call carries on after an interruption.
    """
    with TemporaryDirectory() as scratch:
        path = Path(out or Path(scratch, "sweep.csv"))
        try:
            sweep_to_csv(source or {}, path, workers, scheduler, force, progress, **spec)
        except FailedRunsError as error:
            error.results, error.failures = _read(path), _read(reports_beside(path).failures)
            raise
        return _read(path)


document(sweep, Spec)


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, low_memory=False)  # or one column could come in two types


def sweep_to_csv(
    source: Source,
    out: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = True,
    **spec: Any,
) -> None:
    """The same, without ever holding the rows in memory."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise ValueError(f"workers must be from 1 to {MAX_WORKERS}, not {workers}")
    if isinstance(source, Mapping):
        plan, text = Plan(Spec(**{**source, **spec}), Path()), None
    else:
        contents, text = read_sweep_file(source)
        plan = Plan(Spec(**contents | spec), Path(source).parent)
    out = out.resolve() if out.is_symlink() else out
    refuse_to_overwrite(out, force=True)
    reports, journal = reports_beside(out), Journal(out, plan.fingerprint)

    if not force and is_finished(plan, out, reports):
        journal.tidy()
        rebuild_reports(plan, journal, out, reports)
        print(f"{out} is already finished: nothing to do", file=sys.stderr)
    else:
        with journal.locked():
            refuse_to_overwrite(out, force)
            if not journal.resume(force):
                for path in reports:
                    refuse_to_overwrite(path, force)
                journal.begin(plan.header)
            _work(plan, journal, workers, scheduler, progress)
            refuse_to_overwrite(out, force)
            write_reports(plan, journal, text, reports)
            journal.path("rows").replace(out)
    if reports.failures.exists():
        raise FailedRunsError(_describe_failures(reports.failures))


def _work(
    plan: Plan, journal: Journal, workers: int | None, scheduler: str | None, progress: bool
) -> None:
    bar = tqdm(None, "Sweep", plan.runs, initial=journal.runs, unit="run", disable=not progress)
    with bar, closing(chunk_results(plan, journal.runs, workers, scheduler)) as results:
        for result in results:
            journal.append(result)
            bar.update(result.runs)


def _describe_failures(path: Path) -> str:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        shown = list(islice(rows, FAILURES_SHOWN))
        count = len(shown) + sum(1 for _ in rows)
    lines = (", ".join(f"{name} = {value}" for name, value in row.items()) for row in shown)
    return "\n  ".join([f"{count} of the runs failed, and the rest are kept:", *lines])
