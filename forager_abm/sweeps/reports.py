"""Beside a finished sweep's CSV: its summary, sensitivity indices, failures and record."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from forager_abm.files import atomically, versions, write_text
from forager_abm.intervals import Estimate, estimate
from forager_abm.sweeps.designs import Sampled
from forager_abm.sweeps.executors import chunk_results
from forager_abm.sweeps.fingerprints import CODE
from forager_abm.sweeps.journal import Journal
from forager_abm.sweeps.plan import Plan
from forager_abm.sweeps.recipe import label
from forager_abm.sweeps.rows import csv_line

FORMAT_VERSION = 1
RUNS_AT_A_TIME = 5000


class Reports(NamedTuple):
    summary: Path
    sensitivity: Path
    failures: Path
    record: Path


def reports_beside(out: Path) -> Reports:
    suffixes = (".summary.csv", ".sensitivity.csv", ".failures.csv", ".record.json")
    stem = out.name.removesuffix(".csv")
    return Reports(*(out.with_name(stem + suffix) for suffix in suffixes))


def write_reports(plan: Plan, journal: Journal, text: str | None, reports: Reports) -> None:
    _write_summary(plan, journal, reports.summary)
    if isinstance(plan.design, Sampled):
        _write_sensitivity(plan, plan.design, journal, reports.sensitivity)
    else:
        reports.sensitivity.unlink(missing_ok=True)  # of the sweep that this one replaces
    if failures := journal.path("failures").read_text("utf-8"):
        header = csv_line([*plan.header[: -len(plan.outputs)], "error"])
        write_text(reports.failures, header + failures)
    else:
        reports.failures.unlink(missing_ok=True)
    record = {
        "format_version": FORMAT_VERSION,
        "runs": plan.runs,
        "failed_runs": failures.count("\n"),
        "sweep_file": text,
        "sweep": json.loads(json.dumps(dict(plan.spec), default=label)),
        "sweep_fingerprint": plan.fingerprint,
        "csv_sha256": _sha256(journal.path("rows")),
        "code_fingerprint": CODE,
        "versions": versions(),
    }
    write_text(reports.record, json.dumps(record, indent=2) + "\n")


def rebuild_reports(plan: Plan, journal: Journal, out: Path, reports: Reports) -> None:
    """Write whichever of a finished sweep's summary and indices is missing, from its rows."""
    is_sampled = isinstance(plan.design, Sampled)
    if reports.summary.exists() and (reports.sensitivity.exists() or not is_sampled):
        return
    with journal.locked():
        figures_from_csv(plan, out).tofile(journal.path("figures"))
        if not reports.summary.exists():
            _write_summary(plan, journal, reports.summary)
        if isinstance(plan.design, Sampled) and not reports.sensitivity.exists():
            _write_sensitivity(plan, plan.design, journal, reports.sensitivity)


def figures_from_csv(plan: Plan, out: Path) -> np.ndarray:
    """Each run's figures. Rows by episode lack some, so those runs are made again."""
    if plan.spec.record == "episode":
        with closing(chunk_results(plan, 0, None, None)) as chunks:
            return np.concatenate([np.frombuffer(chunk.figures, "<f8") for chunk in chunks])
    import pandas as pd

    by_run = pd.read_csv(out, usecols=["run", *plan.figures]).groupby("run").mean()
    return by_run.reindex(range(plan.runs))[list(plan.figures)].to_numpy("<f8").ravel()


def is_finished(plan: Plan, out: Path, reports: Reports) -> bool:
    """Whether `out` is, byte for byte, what this very sweep wrote."""
    try:
        record = json.loads(reports.record.read_bytes())
        same_sweep = record["sweep_fingerprint"] == plan.fingerprint
        return same_sweep and record["csv_sha256"] == _sha256(out)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _estimates(plan: Plan, journal: Journal) -> Iterator[Estimate]:
    """For a block of settings at a time, the estimate of each figure over the replicates."""
    shape = plan.spec.replicates, len(plan.figures)
    block = max(1, RUNS_AT_A_TIME // shape[0]) * shape[0] * shape[1]
    with journal.path("figures").open("rb") as file:
        while len(figures := np.fromfile(file, "<f8", block)):
            yield estimate(figures.reshape(-1, *shape), axis=1)


def _write_summary(plan: Plan, journal: Journal, path: Path) -> None:
    columns = [name + end for name in plan.figures for end in ("", "_low", "_high", "_n")]
    rows = (row for block in _estimates(plan, journal) for row in np.stack(block, -1))
    with atomically(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_line(["setting", *plan.design.values, *columns]))
        for setting, row in enumerate(rows):
            cells: list[Any] = [setting, *map(label, plan.design[setting].values())]
            for *bounds, count in row.tolist():
                cells += [*(None if number != number else number for number in bounds), int(count)]
            file.write(csv_line(cells))


def _write_sensitivity(plan: Plan, design: Sampled, journal: Journal, path: Path) -> None:
    """Indices of each figure that every setting has, and that differs between them."""
    means = np.concatenate([block.mean for block in _estimates(plan, journal)])
    columns = ["figure", "parameter", "S1", "S1_conf", "ST", "ST_conf"]
    lines = [csv_line(columns)]
    for figure, outcomes in zip(plan.figures, means.T, strict=True):
        if np.ptp(outcomes) > 0:
            rows = ({"figure": figure} | row for row in design.indices(outcomes.copy()))
            lines += (csv_line(map(row.get, columns)) for row in rows)
    write_text(path, "".join(lines))
