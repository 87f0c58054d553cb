"""What `forager run` does, and how it keeps its results whatever happens."""

import errno
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from forager_abm import names, results
from forager_abm.core.contract import has_transitions
from forager_abm.engine import interrupts
from forager_abm.engine.run import Run
from forager_abm.engine.saving import table_checkpoint
from forager_abm.files import (
    atomically,
    check_suffix,
    refuse_to_overwrite,
    sole_writer,
    versions,
    write_text,
)
from forager_abm.params.composing import run_params
from forager_abm.solver.optimum import Solution, solution_if_any
from forager_abm.usercode.loading import label_of

RECORD_VERSION = 1
UPDATES_BETWEEN_LINES = 50_000
MOST_LINES = 10  # in the summary


class Outputs(NamedTuple):
    csv: Path | None
    brain: Path | None
    picture: Path | None
    movie: Path | None
    steps: Path | None
    steps_network: bool
    force: bool

    def places(self) -> list[Path]:
        return [place for place in self if isinstance(place, Path)]


def beside(out: Path, suffix: str) -> Path:
    return out.with_name(out.name.removesuffix(".csv") + suffix)


def carry_out(
    world: str, given: dict[str, Any], seed: int | None, to: Outputs, quiet: bool
) -> None:
    params = run_params(world, **given)
    _check(to)
    solving = params.is_quick_to_solve(params.episodes)
    with ExitStack() as claims:
        if to.csv:
            claims.enter_context(sole_writer(to.csv, to.force))
            refuse_to_overwrite(beside(to.csv, ".record.json"), to.force or _is_orphan(to.csv))
        for file in filter(None, (to.picture, to.movie, to.steps)):
            claims.enter_context(sole_writer(file, to.force))
        solution = solution_if_any(params) if solving else None
        run = Run(params, seed, solution)
        given = _point_out_unused(run, given)
        if to.brain and run.table(0) is None:
            raise ValueError(f"--save-brain saves a tabular brain, not {run.brain_name(0)}")
        if to.brain:
            claims.enter_context(sole_writer(to.brain, to.force, folder=True))
        movie = to.movie and names.load("plots.movie:Movie")(run)
        try:
            with _ending_gently(), _writing_steps(run, to):
                print(f"Seed: {run.seed}", file=sys.stderr)
                closed = _run_to_the_end(run, movie or run, quiet, has_files=bool(to.places()))
        finally:
            _keep(run, world, to)
        if movie:
            movie.save(to.movie)
        if to.picture:
            names.load("plots.policy:save_picture")(run, to.picture)
    if closed:
        raise closed
    _point_out_unused(run, given)
    print(*_summary_lines(run, solution), sep="\n", file=sys.stderr)
    if not solving and has_transitions(run.world):
        print(
            "The optimum would take longer than this run: forager solve finds it", file=sys.stderr
        )


def _summary_lines(run: Run, solution: Solution | None) -> Iterator[str]:
    """A line for each forager, or in a crowd for each kind of brain."""
    groups: dict[str, list[dict[str, Any]]] = {}
    is_crowd = run.params.foragers > MOST_LINES
    for figures in results.summary(run, solution):
        forager = figures.pop("forager")
        title = run.brain_name(forager) if is_crowd else f"Forager {forager}"
        groups.setdefault(title, []).append(figures)
    for title, rows in groups.items():
        known = (name for name, value in rows[0].items() if value is not None)
        shown = (f"{name} {sum(row[name] for row in rows) / len(rows):.6g}" for name in known)
        who = f"Mean of {len(rows):,} foragers with {title}" if is_crowd else title
        yield f"{who}: {', '.join(shown)}"


def _point_out_unused(run: Run, given: dict[str, Any]) -> dict[str, Any]:
    """Gives back the flags that may matter."""
    unused = run.unused_parameters() if given else {}
    for name in filter(unused.get, given):
        print(f"--{name.replace('_', '-')} has no effect: {unused[name]}", file=sys.stderr)
    return {name: value for name, value in given.items() if name not in unused}


def _check(to: Outputs) -> None:
    places = [place.resolve() for place in to.places()]
    if len(set(places)) < len(places):
        raise ValueError("--out, --save-brain and the other results each need a name of their own")
    if to.steps_network and not to.steps:
        raise ValueError("--steps-network adds to --steps-out, so give that too")
    if to.picture:
        check_suffix(to.picture, names.load("plots.policy:FORMATS"), "a picture")
    if to.movie:
        check_suffix(to.movie, names.load("plots.movie:FORMATS"), "a movie")


@contextmanager
def _writing_steps(run: Run, to: Outputs) -> Iterator[None]:
    if not to.steps:
        yield
        return
    from forager_abm.engine.step_table import StepTable

    with atomically(to.steps) as scratch, scratch.open("wb") as file:
        table = StepTable(run, to.steps_network, file)
        try:
            yield
        except KeyboardInterrupt, ValueError:  # after an OSError the file may end in mid-row
            if run.episodes_done:
                table.recorder.drain()
                file.close()
                kept = scratch.replace(_unfinished(to.steps.resolve()))
                print(f"The steps so far are in {kept}", file=sys.stderr)
            raise
        table.recorder.drain()


def _unfinished(out: Path) -> Path:
    """A name of its own, so that what a run has left never passes for a whole run."""
    names = (beside(out, f".unfinished{f'-{n}' * (n > 1)}.csv") for n in range(1, 10**6))
    return next(name for name in names if not name.exists())


def _is_orphan(out: Path) -> bool:
    """Whether the record there is that of a run whose CSV has been deleted."""
    with suppress(OSError, ValueError):
        return "episodes_done" in json.loads(beside(out, ".record.json").read_bytes())
    return False


def _as_ctrl_c(_: int, frame: Any) -> None:
    handler = signal.getsignal(signal.SIGINT)  # a job in the background ignores Ctrl-C itself
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


@contextmanager
def _ending_gently() -> Iterator[None]:
    """`kill`, and a cluster's time limit, count as Ctrl-C."""
    try:
        before = signal.signal(signal.SIGTERM, _as_ctrl_c)
    except ValueError:  # only the main thread has signals
        yield
        return
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _run_to_the_end(run: Run, driver: Any, quiet: bool, has_files: bool) -> OSError | None:
    """`driver` is the run, or a movie of it. Gives the console's error, if that was closed."""
    closed, cycles = None, max(1, UPDATES_BETWEEN_LINES // run.params.foragers)
    while not run.finished and (has_files or not closed):  # files are wanted with no console too
        first, is_silent = run.episodes_done, quiet or closed
        with interrupts.held(run.guard.compiles):
            driver.advance(cycles=None if is_silent else cycles)
        if is_silent:
            continue
        text = "".join(f"{line}\n" for line in results.console_lines(run, first))
        try:
            print(end=text, flush=True)
        except OSError as error:
            is_closed = error.errno in (errno.EPIPE, errno.EINVAL)  # the second on Windows
            closed = BrokenPipeError() if is_closed else error
    return closed


def _keep(run: Run, world: str, to: Outputs) -> None:
    if run.finished and to.brain:
        table_checkpoint(run.brain_name(0), run.brains[0], run.params).save(to.brain)
    if not to.csv or not run.episodes_done:
        return
    out = to.csv if run.finished else _unfinished(to.csv)
    with atomically(out) as scratch:
        results.history(run).to_csv(scratch, index=False, lineterminator="\n")
    write_text(beside(out, ".record.json"), json.dumps(_record(run, world), indent=2) + "\n")
    if not run.finished:
        print(f"The {run.episodes_done} finished episodes are in {out}", file=sys.stderr)


def _record(run: Run, world: str) -> dict[str, Any]:
    params = run.params
    own = {
        "brain": ",".join(map(label_of, params.brain)),
        "checkpoint": params.checkpoint and str(params.checkpoint),
    }
    return {
        "format_version": RECORD_VERSION,
        "world": world,
        "seed": run.seed,
        "parameters": own | params.plain(),
        "speed": "compiled" if run.has_run_compiled else "python",
        "episodes_done": run.episodes_done,
        "versions": versions(),
    }
