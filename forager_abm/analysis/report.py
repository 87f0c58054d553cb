"""`analyze`: every table, its figure, and the page that shows them."""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from forager_abm.analysis import drawing
from forager_abm.analysis.params import AnalysisParams
from forager_abm.analysis.study import Study
from forager_abm.files import PathLike, refuse_to_overwrite, write_text
from forager_abm.params.declaring import document
from forager_abm.plots.style import figure
from forager_abm.usercode.seeding import Seed

# Each is a method of `Study`, a function of `drawing`, a section of the page, and three files.
ANALYSES = (
    "push_intervals",
    "against_noise",
    "matching",
    "decoding",
    "decoding_example",
    "error_correlations",
)


def analyze(
    *,
    out: PathLike | None = None,
    seed: Seed = 0,
    force: bool = False,
    progress: bool = True,
    **settings: Any,
) -> dict[str, pd.DataFrame]:
    """All of a `Study`'s tables, by name. With `out`, also their figures and `index.html`."""
    study = Study(seed=seed, progress=progress, **settings)
    if out is not None:
        refuse_to_overwrite(out, force, folder=True)
    tables = {name: getattr(study, name)() for name in ANALYSES}
    if out is not None:
        for name, table in tables.items():
            write_text(Path(out, f"{name}.csv"), table.to_csv(index=False, lineterminator="\n"))
            with figure(Path(out, f"{name}.png"), Path(out, f"{name}.pdf")) as sheet:
                getattr(drawing, name)(sheet, table)
        write_text(Path(out, "index.html"), _page(study, tables))
    return tables


document(analyze, AnalysisParams)


def _page(study: Study, tables: dict[str, pd.DataFrame]) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    noise = tables["against_noise"]
    waits = tables["push_intervals"].groupby(["brain", "obs_std", "patch"], sort=False)
    shown = {
        "push_intervals": waits.push_interval.mean().unstack()[list(drawing.PATCH_NAMES)],
        "against_noise": _spread(noise, ["measure", "brain"], "obs_std"),
        "matching": _spread(tables["matching"], ["brain"], "obs_std"),
        "decoding": tables["decoding"].set_index(["condition", "readout"]),
        "error_correlations": tables["error_correlations"].set_index(
            ["condition", "patch", "pairing"]
        ),
    }
    html = {
        name: table.to_html(float_format="{:.3f}".format, na_rep="gap", border=0)
        for name, table in shown.items()
    }
    return pages.get_template("page.html").render(
        settings=study.settings, task=study.task, seed=study.seed, tables=html
    )


def _spread(table: pd.DataFrame, rows: list[str], across: str) -> pd.DataFrame:
    return table.pivot(index=rows, columns=across, values="mean")
