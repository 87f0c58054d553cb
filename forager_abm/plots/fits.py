"""Pictures of a fit: each subject's choices beside a brain's chances, and parameter recovery."""

import math
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from forager_abm.files import check_suffix, refuse_to_overwrite
from forager_abm.plots.style import COLOURS, figure

MAX_SUBJECTS = 120  # in one picture
MAX_ACTIONS = 5  # of more, only the most chosen are drawn
LEAST_WINDOW, WINDOWS = 5, 20  # a curve is a running mean over about a twentieth of the trials


def check_plot(out: Path, subjects: int, force: bool) -> None:
    check_suffix(out, (".png", ".pdf", ".svg"), "a picture")
    refuse_to_overwrite(out, force)
    if not 1 <= subjects <= MAX_SUBJECTS:
        raise ValueError(
            f"a picture holds from 1 to {MAX_SUBJECTS} subjects, not {subjects}: "
            "choose some, with where or with Fitting.plot's subjects"
        )


def plot_subjects(out: Path, fits: pd.DataFrame, chances: pd.DataFrame, names: list[str]) -> None:
    """A panel for each row of `fits`, whose index is the subject. `names` are the parameters."""
    counts = chances["action"].value_counts()
    in_order = sorted(
        counts.index[:MAX_ACTIONS], key=lambda one: list(chances).index(f"chance_{one}")
    )
    actions = in_order[:1] if len(chances.filter(like="chance_").columns) == 2 else in_order
    across = min(len(fits), 2 if len(fits) <= 4 else 3 if len(fits) <= 24 else 4)
    down, trials_of = math.ceil(len(fits) / across), chances.groupby(["subject", "brain"])
    with figure(out, size=(2 + 4.5 * across, 0.6 + 2.5 * down)) as drawing:
        for number, (subject, fit) in enumerate(fits.iterrows()):
            axes = drawing.add_subplot(down, across, number + 1)
            _subject(axes, trials_of.get_group((subject, fit["brain"])), actions)
            values = ", ".join(f"{name} {value:.3g}" for name, value in fit[names].dropna().items())
            brain = fit["brain"].rpartition(":")[2]
            axes.set_title(
                f"Subject {subject!s:.32}: {brain}\n{values}".strip(), loc="left", fontsize=10
            )
            axes.set_xlabel("trial" * (number + across >= len(fits)))
            axes.set_ylabel("share of choices" * (number % across == 0))
        keys = [Line2D([], [], color=colour, lw=6) for colour in COLOURS[: len(actions)]]
        keys += [Line2D([], [], color="black", lw=1, ls=":"), Line2D([], [], color="black")]
        labels = [*(f"action {one!s:.20}" for one in actions), "subject", "model"]
        drawing.legend(keys, labels, loc="outside upper center", ncols=min(len(keys), 4 * across))


def _subject(axes: Axes, trials: pd.DataFrame, actions: list[object]) -> None:
    """Each choice is a tick above the curves, and both curves are smoothed alike."""
    window = max(LEAST_WINDOW, len(trials) // WINDOWS)
    for row, (action, colour) in enumerate(zip(actions, COLOURS, strict=False)):
        chosen = trials["action"] == action
        both = pd.DataFrame({"subject": chosen, "model": trials[f"chance_{action}"]})
        smooth = both.rolling(window, min_periods=1, center=True).mean()
        axes.plot(trials["trial"], smooth["subject"], color=colour, lw=1, ls=":")
        axes.plot(trials["trial"], smooth["model"], color=colour, lw=1.6)
        axes.vlines(trials["trial"][chosen], 1.04 + 0.05 * row, 1.08 + 0.05 * row, colour, lw=0.6)
    axes.set_ylim(-0.02, 1.06 + 0.05 * len(actions))
    axes.set_yticks([0, 0.5, 1])
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def plot_recovery(out: Path, recovery: pd.DataFrame) -> None:
    """A panel for each brain's parameter. Perfect recovery lies on the diagonal."""
    groups = recovery.groupby(["brain", "parameter"], sort=False)
    across = min(groups.ngroups, 3)
    down = math.ceil(groups.ngroups / across)
    with figure(out, size=(3.8 * across, 3.8 * down)) as drawing:
        for number, ((brain, parameter), rows) in enumerate(groups):
            axes = drawing.add_subplot(down, across, number + 1)
            both = rows[["simulated", "recovered"]]
            ends = both.min(axis=None), both.max(axis=None)
            axes.plot(ends, ends, color="grey", lw=1)
            axes.scatter(rows["simulated"], rows["recovered"], 16, alpha=0.7)
            title = (
                f"{str(brain).rpartition(':')[2]}: {parameter}, r = {both.corr().iloc[0, 1]:.2f}"
            )
            axes.set(title=title, xlabel="simulated", ylabel="recovered")
