"""The look that every saved picture shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from forager_abm.files import atomically

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
STYLE = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # text stays editable
    "text.parse_math": False,  # a $ in a user's file name stays a $
}


@contextmanager
def figure(*paths: Path, size: tuple[float, float] = (6.4, 4)) -> Iterator[Figure]:
    """A figure to draw on, which is then saved to each path in the format of its suffix."""
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        drawing = Figure(size, layout="constrained")
        yield drawing
        for path in paths:
            with atomically(path) as scratch:
                drawing.savefig(scratch, format=path.suffix[1:].lower(), dpi=160)
