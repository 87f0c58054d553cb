"""Beside a finished sweep's CSV: its summary, sensitivity indices, failures and record."""

import csv
import json
import shutil
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from forager_abm.files import atomically, naming_if_full, versions, write_text
from forager_abm.intervals import Estimate, estimate
from forager_abm.sweeps.chunks import ChunkResult
from forager_abm.sweeps.data_files import sha256_of
from forager_abm.sweeps.designs import Sampled
from forager_abm.sweeps.fingerprints import CODE
from forager_abm.sweeps.journal import Journal
from forager_abm.sweeps.plan import Plan
from forager_abm.sweeps.recipe import label
from forager_abm.sweeps.rows import csv_line

FORMAT_VERSION = 1
RUNS_AT_A_TIME = 5000
LEAST_FRESH_RUNS = 10

type Runner = Callable[[Plan], Generator[ChunkResult]]


class Reports(NamedTuple):
    summary: Path
    sensitivity: Path
    failures: Path
    record: Path
    best: Path
    networks: Path  # a folder
    agents: Path


def reports_beside(out: Path) -> Reports:
    suffixes: tuple[str, ...] = (
        ".summary.csv",
        ".sensitivity.csv",
        ".failures.csv",
        ".record.json",
    )
    suffixes += (".best.json", ".networks", ".agents.csv")
    stem = out.name.removesuffix(".csv")
    return Reports(*(out.with_name(stem + suffix) for suffix in suffixes))


def write_reports(
    plan: Plan, journal: Journal, text: str | None, reports: Reports, run: Runner
) -> None:
    """Whatever this sweep has none of is removed: it is from the sweep that this one replaces."""
    wanted = _wanted(plan, journal, reports, run)
    for path in (reports.summary, reports.sensitivity, reports.best, reports.agents):
        wanted[path](path) if path in wanted else path.unlink(missing_ok=True)
    if failures := journal.path("failures").read_text("utf-8"):
        write_text(reports.failures, csv_line([*plan.keys, "error"]) + failures)
    else:
        reports.failures.unlink(missing_ok=True)
    has_networks = journal.path("networks").exists()
    if reports.networks.exists() and (has_networks or not plan.spec.keep_networks):
        shutil.rmtree(reports.networks)
    if has_networks:
        journal.path("networks").replace(reports.networks)
    record = {
        "format_version": FORMAT_VERSION,
        "runs": plan.runs,
        "failed_runs": sum(1 for _ in csv.reader(failures.splitlines(keepends=True))),
        "sweep_file": text,
        "sweep": _as_json(dict(plan.spec)),
        "sweep_fingerprint": plan.fingerprint,
        "csv_sha256": sha256_of(journal.path("rows")),
        "data_files": plan.data_files.digests,
        "seeds_repeat": plan.seeds_repeat,
        "speed": plan.recipe.speed,
        "code_fingerprint": CODE,
        "versions": versions(),
    }
    write_text(reports.record, json.dumps(record, indent=2) + "\n")


def _as_json(thing: Any) -> Any:
    if isinstance(thing, dict):
        return {str(name): _as_json(value) for name, value in thing.items()}
    if isinstance(thing, list | tuple):
        return list(map(_as_json, thing))
    thing = thing.tolist() if isinstance(thing, np.generic | np.ndarray) else thing
    if isinstance(thing, float) and not np.isfinite(thing):
        return None
    return thing if isinstance(thing, int | float | str | None) else label(thing)


def _wanted(
    plan: Plan, journal: Journal, reports: Reports, run: Runner
) -> dict[Path, Callable[[Path], None]]:
    """The reports that follow from the runs, each with what writes it."""
    wanted = {reports.summary: partial(_write_summary, plan, journal)}
    if isinstance(plan.design, Sampled):
        wanted[reports.sensitivity] = partial(_write_sensitivity, plan, plan.design, journal)
    if plan.spec.design == "search":
        wanted[reports.best] = partial(_write_best, plan, plan.design, run)
    if plan.spec.agents:
        wanted[reports.agents] = partial(_write_agents, plan, journal)
    return wanted  # type: ignore[return-value]


def rebuild_reports(plan: Plan, journal: Journal, out: Path, reports: Reports, run: Runner) -> None:
    """Write whichever of a finished sweep's reports is missing."""
    wanted = _wanted(plan, journal, reports, run)
    if missing := [path for path in wanted if not path.exists()]:
        with journal.locked():
            has_figures = plan.spec.record == "run" and plan.spec.design != "search"
            with naming_if_full(journal.folder):
                if has_figures and reports.agents not in missing:
                    journal.path("figures").write_bytes(_figures_in(plan, out))
                else:
                    _run_again(plan, journal, out, run)
            for path in missing:
                wanted[path](path)


def _figures_in(plan: Plan, out: Path) -> bytes:
    import pandas as pd

    figures = list(plan.recipe.figures)
    rows = pd.read_csv(out, usecols=["run", *figures], low_memory=False)
    by_run = rows.apply(pd.to_numeric, errors="coerce").groupby("run").mean()
    return by_run.reindex(range(plan.runs))[figures].to_numpy("<f8").tobytes()


def _run_again(plan: Plan, journal: Journal, out: Path, run: Runner) -> None:
    """For what the rows lack: some of the figures, a search's path, or the agents."""
    with (
        out.open("rb") as stored,
        journal.path("figures").open("wb") as figures,
        journal.path("agents").open("wb") as agents,
        closing(run(plan)) as chunks,
    ):
        stored.read(len(csv_line([*plan.keys, *plan.recipe.outputs]).encode()))
        for chunk in chunks:
            if stored.read(len(chunk.rows)) != chunk.rows:
                raise ValueError(
                    f"a report of {out} is missing, and its runs no longer give the same rows: "
                    "run the sweep afresh, under another name or with --force"
                )
            figures.write(chunk.figures)
            agents.write(chunk.agents)


def is_finished(plan: Plan, out: Path, reports: Reports) -> bool:
    """Whether `out` is, byte for byte, what this very sweep wrote."""
    try:
        record = json.loads(reports.record.read_bytes())
        same_sweep = record["sweep_fingerprint"] == plan.fingerprint
        same_data = not plan.data_files.first_edited(record.get("data_files", {}))
        return same_sweep and same_data and record["csv_sha256"] == sha256_of(out)
    except OSError, ValueError, KeyError, TypeError:
        return False


def _estimates(plan: Plan, journal: Journal) -> Iterator[Estimate]:
    """For a block of settings at a time, the estimate of each figure over the replicates."""
    shape = plan.spec.replicates, len(plan.recipe.figures)
    block = max(1, RUNS_AT_A_TIME // shape[0]) * shape[0] * shape[1]
    with journal.path("figures").open("rb") as file:
        while len(figures := np.fromfile(file, "<f8", block)):
            yield estimate(figures.reshape(-1, *shape), axis=1)


def _write_summary(plan: Plan, journal: Journal, path: Path) -> None:
    ends = [
        ("",) if name in plan.recipe.without_interval else ("", "_low", "_high", "_n")
        for name in plan.recipe.figures
    ]
    columns = [
        name + end for name, its in zip(plan.recipe.figures, ends, strict=True) for end in its
    ]
    rows = (row for block in _estimates(plan, journal) for row in np.stack(block, -1))
    with atomically(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_line(["setting", *plan.design.names, *columns]))
        for setting, row in enumerate(rows):
            cells: list[Any] = [setting, *plan.labels(setting)]
            for (*bounds, count), its in zip(row.tolist(), ends, strict=True):
                numbers = [None if number != number else number for number in bounds]
                cells += [*numbers, int(count)][: len(its)]
            file.write(csv_line(cells))


def _write_agents(plan: Plan, journal: Journal, path: Path) -> None:
    """A copy, as the journal must stay whole until the sweep has finished."""
    with atomically(path) as scratch, scratch.open("wb") as file:
        file.write(csv_line([*plan.keys, *plan.recipe.agent_outputs]).encode())
        with journal.path("agents").open("rb") as rows:
            shutil.copyfileobj(rows, file)


def _write_sensitivity(plan: Plan, design: Sampled, journal: Journal, path: Path) -> None:
    """Indices of each figure that every setting has, and that differs between them."""
    means = np.concatenate([block.mean for block in _estimates(plan, journal)])
    columns = ["figure", "parameter", "S1", "S1_conf", "ST", "ST_conf"]
    lines = [csv_line(columns)]
    for figure, outcomes in zip(plan.recipe.figures, means.T, strict=True):
        if np.ptp(outcomes) > 0:
            rows = ({"figure": figure} | row for row in design.indices(outcomes.copy()))
            lines += (csv_line(map(row.get, columns)) for row in rows)
    write_text(path, "".join(lines))


def _write_best(plan: Plan, search: Any, run: Runner, path: Path) -> None:
    """The winner's score flatters it, since luck helped it win. Fresh seeds give a fair one."""
    index = int(np.argmax(search.scores))
    best = {"format_version": FORMAT_VERSION, "setting": None, search.direction: search.goal}
    if search.scores[index] > -np.inf:
        again = plan.on_fresh_seeds(search[index], max(plan.spec.replicates, LEAST_FRESH_RUNS))
        with closing(run(again)) as chunks:
            fresh = estimate(search.outcomes_in(b"".join(chunk.figures for chunk in chunks)))
        best |= {
            "setting": search[index],
            "setting_number": index,
            "score_in_search": search.sign * search.scores[index],
            "score_on_fresh_seeds": dict(zip(("mean", "low", "high", "n"), fresh, strict=True)),
            "fresh_seeds": list(range(again.first_seed, again.first_seed + again.runs)),
        }
    else:
        warnings.warn(
            f"no setting has {search.goal} in all its runs, so none is best", stacklevel=1
        )
    write_text(path, json.dumps(_as_json(best), indent=2) + "\n")
