"""`forager fit`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from forager_abm.cli.flags import Switch
from forager_abm.files import inert, sole_writer, write_text

if TYPE_CHECKING:
    import pandas as pd

    from forager_abm.fitting import Fitting

ACTIONS_SHOWN = 12


def fit(
    file: Path,
    /,
    *,
    out: Path,
    plot: Path | None = None,
    recover: Switch = False,
    force: Switch = False,
) -> None:
    """Fit brains to each subject's choices, and compare them.

    Parameters
    ----------
    file
        The fit file, in TOML.
    out
        The CSV file, with a row for each subject and brain.
    plot
        Draw each subject's choices and the best brain's chances, in this .png, .pdf or .svg.
    recover
        Simulate from the fits and fit again, to NAME.recovery.csv and NAME.recovery.png.
    force
        Replace results that exist.
    """
    from forager_abm.fitting import Fitting

    stem = out.name.removesuffix(".csv")
    recovery = [out.with_name(f"{stem}.recovery.{kind}") for kind in ("csv", "png") if recover]
    with ExitStack() as claims:
        for path in (out, *recovery, *[plot] * bool(plot)):
            claims.enter_context(sole_writer(str(path), force))
        fitting = Fitting.from_file(file, progress=True)
        if out.resolve() in {Path(one.source).resolve() for one in fitting.choices.subjects}:
            raise ValueError(f"{out} is among the data: choose another name")
        if plot:
            fitting.plot(plot, force=force)
        _write(fitting.fits, out)
        _report(fitting)
        if recover:
            _recover(fitting, *recovery)


def _report(fitting: Fitting) -> None:
    subjects, actions, _ = fitting.choices
    trials, missed = sum(len(one.trials) for one in subjects), sum(one.missed for one in subjects)
    print(f"Subjects: {len(subjects):,} | Trials: {trials:,} | Missed: {missed:,}")
    print(f"Actions ({len(actions)}):", ", ".join(map(str, actions[:ACTIONS_SHOWN])))
    print(fitting.compare().to_string(index=False, float_format="{:.1f}".format))
    if on_bound := (fitting.fits["on_bound"] != "").sum():
        print(f"Fits with an estimate on a bound: {on_bound}. See the column on_bound.")


def _recover(fitting: Fitting, table: Path, picture: Path) -> None:
    from forager_abm.plots.fits import plot_recovery

    _write(recovery := fitting.recover(), table)
    plot_recovery(picture, recovery)
    for (brain, parameter), rows in recovery.groupby(["brain", "parameter"], sort=False):
        correlation = rows[["simulated", "recovered"]].corr().iloc[0, 1]
        print(f"Recovery of {parameter} in {brain}: r = {correlation:.2f}")


def _write(rows: pd.DataFrame, out: Path) -> None:
    names = [inert(name) if isinstance(name, str) else name for name in rows["subject"]]
    write_text(out, rows.assign(subject=names).to_csv(index=False, lineterminator="\n"))
