"""The app's picture of the patches: each is a gauge, at the end of its scrolling timeline."""

from dataclasses import dataclass, field

import numpy as np

from forager_abm.core.picture import INK
from forager_abm.ui import marks
from forager_abm.ui.messages import GroundLayers, Mark
from forager_abm.worlds.patches.rules import PATCHES

COLOURS = {
    "cue": "#b9c2d0",
    "paid": "#32b432",
    "unpaid": "#d55e00",
    "truth": INK,
    "LSTM": "#0072b2",
    "Bayes": "#cc79a7",
}
STEPS, PITCH = 50, 8  # the timeline's length, and the width of a step
END, GAUGE, GAUGE_WIDTH, LANE = STEPS * PITCH, STEPS * PITCH + 10, 118, 172
LOWEST, HIGHEST = -0.15, 1.7  # the cues that fit
DOTTED = {"outline": "#667085", "width": 1, "dashed": True}


@dataclass
class Moment:
    """What there was to see before a step, and what was done."""

    cues: list[float]
    lines: dict[str, list[float]]  # the truth, and beliefs about it
    pushes: dict[int, bool] = field(default_factory=dict)  # for each patch pushed, whether it paid
    memory: np.ndarray | None = None


def _y(patch: int, value: float) -> float:
    share = (min(max(value, LOWEST), HIGHEST) - LOWEST) / (HIGHEST - LOWEST)
    return round(LANE * (patch + 1) - 10 - share * (LANE - 40), 1)


def ground() -> GroundLayers:
    lanes = [
        marks.rectangle(0, LANE * n + 2, END, LANE - 10, colour="#f5f7fa") for n in range(PATCHES)
    ]
    return {"size": (GAUGE + GAUGE_WIDTH + 2, LANE * PATCHES), "under": lanes, "over": []}


def draw(moments: list[Moment], lines: list[str], means: list[float]) -> list[Mark]:
    drawn = [mark for patch in range(PATCHES) for mark in _timeline(patch, moments, lines)]
    drawn.append(marks.rectangle(END, 0, 2 * GAUGE_WIDTH, LANE * PATCHES, colour="white"))
    for patch in range(PATCHES):
        drawn += _gauge(patch, moments[-1], lines, means[patch])
    return drawn


def _timeline(patch: int, moments: list[Moment], lines: list[str]) -> list[Mark]:
    placed = list(
        zip(range(END - PITCH * len(moments) + PITCH // 2, END, PITCH), moments, strict=True)
    )
    zero, top = _y(patch, 0), LANE * patch + 16
    outline: list[tuple[float, float]] = []  # of all the bars, as one shape
    for x, moment in placed:
        y = _y(patch, moment.cues[patch])
        outline += (x - 3, zero), (x - 3, y), (x + 3, y), (x + 3, zero)
    drawn = [marks.line(outline, colour=COLOURS["cue"])]
    for x, moment in placed:
        if moment.pushes.get(patch):
            drawn.append(marks.circle(x, top, 6, colour=COLOURS["paid"]))
        elif patch in moment.pushes:
            drawn.append(marks.label(x, top, "×", 21, COLOURS["unpaid"]))
    for name in lines:
        points = [(x, _y(patch, one.lines[name][patch])) for x, one in placed if name in one.lines]
        drawn.append(marks.line(points, outline=COLOURS[name], width=2.2))
    for mark in drawn:
        mark["motion"] = "scroll"
    return drawn


def _gauge(patch: int, now: Moment, lines: list[str], mean: float) -> list[Mark]:
    top, middle, is_revealed = LANE * patch + 3, GAUGE + GAUGE_WIDTH / 2, "truth" in lines
    is_armed = is_revealed and now.lines["truth"][patch] >= 1
    look = {"colour": "#ddf5dd" if is_armed else "white", "outline": "#cfd6e0", "width": 1.5}
    if patch in now.pushes:
        look |= {"outline": COLOURS["paid" if now.pushes[patch] else "unpaid"], "width": 4}
    drawn = [
        marks.rectangle(GAUGE, top, GAUGE_WIDTH, LANE - 12, size=10, **look),
        marks.label(middle, top + 16, f"Patch {patch + 1}", 18),
    ]
    if is_revealed:
        words = "armed" if is_armed else f"mean wait {mean:g}"
        drawn.append(marks.label(middle, top + 35, words, 14, "#4a5568"))
    bars = {"cue": now.cues} | {name: now.lines[name] for name in lines if name in now.lines}
    zero, width = _y(patch, 0), (GAUGE_WIDTH - 20) / len(bars)
    for index, (name, values) in enumerate(bars.items()):
        y = _y(patch, min(max(values[patch], 0), 1.35))
        drawn.append(
            marks.rectangle(
                GAUGE + 12 + index * width, y, width - 4, zero - y, colour=COLOURS[name]
            )
        )
    return [
        *drawn,
        marks.line([(0, _y(patch, 1)), (GAUGE + GAUGE_WIDTH - 6, _y(patch, 1))], **DOTTED),
    ]
