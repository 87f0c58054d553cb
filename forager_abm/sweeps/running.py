"""A sweep from start to finish."""

import csv
import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from tqdm import tqdm

from forager_abm.files import PathLike, read_toml, refuse_to_overwrite
from forager_abm.params.declaring import document
from forager_abm.sweeps.executors import chunk_results
from forager_abm.sweeps.journal import Journal
from forager_abm.sweeps.plan import Plan
from forager_abm.sweeps.reports import is_finished, rebuild_reports, reports_beside, write_reports
from forager_abm.sweeps.spec import Spec
from forager_abm.sweeps.subprocesses import dismiss

MAX_WORKERS = 1024
FAILURES_SHOWN = 10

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
    read = _spec_of(source or {}, spec)
    if out is None and read[0].keep_networks:
        raise ValueError("keep_networks needs out, beside which the networks are kept")
    if out is None and read[0].agents:
        raise ValueError("agents needs out, beside which the agents' rows are written")
    with TemporaryDirectory() as scratch:
        path = Path(out or Path(scratch, "sweep.csv"))
        try:
            _carry_out(*read, path, workers, scheduler, force, progress)
        except FailedRunsError as error:
            error.results, error.failures = _read(path), _read(reports_beside(path).failures)
            raise
        return _read(path)


document(sweep, Spec)


def _read(path: Path) -> pd.DataFrame:
    """Only what we write for a gap is one, so a level called None or NA stays as it is."""
    gaps = ["", "nan"]  # and with low_memory, one column could come in two types
    return pd.read_csv(path, na_values=gaps, keep_default_na=False, low_memory=False)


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
    _carry_out(*_spec_of(source, spec), out, workers, scheduler, force, progress)


def _carry_out(
    given: Spec,
    folder: Path,
    text: str | None,
    out: Path,
    workers: int | None,
    scheduler: str | None,
    force: bool,
    progress: bool,
) -> None:
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise ValueError(f"workers must be from 1 to {MAX_WORKERS}, not {workers}")
    out = out.resolve() if out.is_symlink() else out
    refuse_to_overwrite(out, force=True)
    reports, run = reports_beside(out), partial(chunk_results, workers=workers, scheduler=scheduler)
    with ExitStack() as cleanup:
        cleanup.callback(dismiss)
        plan = Plan(given, folder)
        journal = Journal(out, plan)
        if not force and is_finished(plan, out, reports):
            journal.tidy()
            rebuild_reports(plan, journal, out, reports, run)
            print(f"{out} is already finished: nothing to do", file=sys.stderr)
        elif plan.forecast.objection:
            raise ValueError(plan.forecast.objection)
        else:
            cleanup.enter_context(journal.locked())
            refuse_to_overwrite(out, force)
            if not journal.resume(force):
                for path in reports:
                    refuse_to_overwrite(path, force, folder=path == reports.networks)
                journal.begin((*plan.keys, *plan.recipe.outputs))
            _work(plan, journal, run, progress)
            refuse_to_overwrite(out, force)
            write_reports(plan, journal, text, reports, run)
            journal.path("rows").replace(out)
    if reports.failures.exists():
        raise FailedRunsError(_describe_failures(reports.failures))


def _spec_of(source: Source, keywords: dict[str, Any]) -> tuple[Spec, Path, str | None]:
    """The sweep, the folder in which its paths begin, and its file's text."""
    if isinstance(source, Mapping):
        return Spec(**{**source, **keywords}), Path(), None
    contents, text = read_toml(source)
    return Spec(**contents | keywords), Path(source).parent, text


def _work(plan: Plan, journal: Journal, run: Any, progress: bool) -> None:
    if plan.spec.design == "search":
        plan.design.hear(journal.path("figures").read_bytes())
    bar = tqdm(None, "Sweep", plan.runs, initial=journal.runs, unit="run", disable=not progress)
    with bar, closing(run(plan, first=journal.runs)) as results:
        for result in results:
            journal.append(result)
            bar.update(result.runs)


def _describe_failures(path: Path) -> str:
    """One line for each different error, since replicates tend to fail alike."""
    count, lines = 0, dict[str, str]()
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            count += 1
            if len(lines) < FAILURES_SHOWN:
                line = ", ".join(f"{name} = {value}" for name, value in row.items())
                lines.setdefault(row["error"], line)
    more = [f"The full list is {path.name}"] * (count > len(lines))
    opening = f"{count} of the runs failed, and the rest are kept:"
    return "\n  ".join([opening, *lines.values(), *more])
