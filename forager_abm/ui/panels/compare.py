"""The main chart: this run, the runs that are pinned, and their settings over 100 seeds."""

import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from forager_abm.ui import limits, widgets
from forager_abm.ui.band import SEEDS, Band
from forager_abm.ui.charts import BLUE, GREEN, floor_of, number, series, short, smoothed
from forager_abm.ui.driving import in_slices
from forager_abm.ui.messages import Chart, Series
from forager_abm.ui.panels.panel import Panel, Rows
from forager_abm.ui.session import Session, Stage
from forager_abm.usercode.loading import label_of

if TYPE_CHECKING:
    from forager_abm.ui.world_page import WorldPage

COLOURS = ("#d55e00", "#0072b2", "#cc79a7", "#8a7b00")
MOST_POINTS = 500
SYMBOLS = {"alpha": "α", "gamma": "γ", "epsilon": "ε", "trace_decay": "λ", "agent": ""}


@dataclass
class Pin:
    place: str
    settings: dict[str, str]  # as they were in its own run
    stages: list[Stage]
    curves: dict[str, np.ndarray]
    colour: str = BLUE
    band: Band | None = None
    drawn: dict[tuple[str, int], list[np.ndarray]] = field(default_factory=dict)


def pin_of(session: Session) -> Pin:
    driver, view = session.driver, session.view
    params, first = driver.params, session.stages[0].params
    settings = {"brain": "+".join(dict.fromkeys(map(label_of, params.brain)))}
    if agent := params.checkpoint:
        namesakes = session.options.setdefault(("agents", agent.name), [])
        namesakes += [agent] * (agent not in namesakes)
        rank = namesakes.index(agent)
        settings["agent"] = f"{agent} {rank + 1}" if rank else str(agent)
    unused = params.unused().keys() | {"episodes"}
    for name in (name for name in limits.settable(type(params)) if name not in unused):
        values = dict.fromkeys(getattr(one, name) for one in (first, params))
        settings[name] = "→".join(f"{one:g}" if type(one) is float else str(one) for one in values)
    settings["seed"] = str(driver.model.seed)
    curves = {column: view.curve(column) for column in view.columns().values()}
    return Pin(view.place(), settings, session.stages.copy(), curves)


def names_of(pins: list[Pin]) -> list[str]:
    """Each one's brain, and the settings in which they differ."""
    everything = dict.fromkeys(name for pin in pins for name in pin.settings if name != "brain")
    differing = [
        name
        for name in everything
        if len(values := {pin.settings[name] for pin in pins if name in pin.settings}) > 1
        or "→" in values.pop()
    ]
    return [
        ", ".join(
            [pin.settings["brain"]]
            + [
                f"{SYMBOLS.get(name, name)} {pin.settings[name]}".strip()
                for name in differing
                if name in pin.settings
            ]
        )
        for pin in pins
    ]


def chosen_column(session: Session) -> tuple[str, str]:
    columns = session.view.columns()
    title = session.options.get(("chart", session.view.place()), next(iter(columns)))
    return title, columns[title]


def run_chart(session: Session) -> Chart:
    title, column = chosen_column(session)
    values, episodes = session.view.curve(column), session.driver.params.episodes
    drawn = [*_optimum(session, column, episodes), series("", values, BLUE, "thin")]
    floor = floor_of(values) if column == "reward" else 0 if column == "steps" else None
    return {
        "title": title,
        "series": drawn,
        "x_end": episodes,
        "y_range": (floor, None),
        "height": 1.7,
    }


def _optimum(session: Session, column: str, end: int) -> list[Series]:
    """It steps where the world was changed, since each optimum holds for its own episodes."""
    if column not in ("reward", "steps"):
        return []
    x, y = [], []
    for stage, until in zip(
        session.stages, [*(one.episode for one in session.stages[1:]), end], strict=True
    ):
        level = getattr(stage.solution, f"episode_{column}", math.nan)
        x += [stage.episode, until]
        y += [level, level]
    name = "" if math.isnan(y[-1]) else f"optimum {number(y[-1])}"
    return [series(name, y, GREEN, "dashed", x=x)] if not np.isnan(y).all() else []


class Compare(Panel):
    title = "Compare"
    in_notebook = False

    def __init__(self, page: WorldPage) -> None:
        super().__init__(page)
        self.pins: list[Pin] = []

    def _here(self) -> list[Pin]:
        place = self.session.view.place()
        return [pin for pin in self.pins if pin.place == place]

    def rows(self) -> Rows:
        session = self.session
        title, _ = chosen_column(session)

        def chart(chosen: str) -> None:
            session.options["chart", session.view.place()] = chosen

        return [
            [
                widgets.button("Pin this run", self._pin_this_run),
                widgets.button(f"Run {SEEDS} seeds", self._run_seeds),
                widgets.button("Clear", self.pins.clear, disabled=not self.pins),
            ],
            [widgets.menu("Chart", title, session.view.columns(), chart)],
            [widgets.text(self._advice(), "soft")],
        ]

    def _advice(self) -> str:
        bands = [pin.band for pin in self.pins if pin.band]
        if not all(band.is_done for band in bands):
            return f"Run {sum(band.seeds_done for band in bands)} of {SEEDS * len(bands)}…"
        if hidden := len(self.pins) - len(self._here()):
            return f"Hidden, as the map differs: {hidden} pinned."
        return (
            "Change something, and run again."
            if self.pins
            else "Pin a run, to set the next beside it."
        )

    def _pin_this_run(self) -> str | None:
        if not self.session.driver.episodes:
            raise ValueError("there is nothing to pin until an episode has ended")
        return self._pin()

    def _pin(self) -> str | None:
        pin = pin_of(self.session)
        same = next((one for one in self._here() if one.settings == pin.settings), None)
        if same:
            if self.session.driver.episodes >= max(map(len, same.curves.values())):
                same.curves, same.stages = pin.curves, pin.stages
            return None
        dropped = self.pins.pop(0) if len(self.pins) == len(COLOURS) else None
        pin.colour = next(one for one in COLOURS if all(one != other.colour for other in self.pins))
        self.pins.append(pin)
        return f"The chart holds {len(COLOURS)} runs, so the oldest has gone." if dropped else None

    def _run_seeds(self) -> str | None:
        notice = self._pin()
        for pin in self._here():
            if (
                not pin.band
                or pin.band.stages[-1].params.episodes != pin.stages[-1].params.episodes
            ):
                pin.band, pin.drawn = (
                    Band(pin.stages, int(pin.settings["seed"]), self.session.view),
                    {},
                )
        return notice

    def work(self, deadline: float) -> bool:
        pin = next((pin for pin in self.pins if pin.band and not pin.band.is_done), None)
        if pin and pin.band and time.perf_counter() < deadline:
            band, pin.band = pin.band, None  # and so it stays, if a user's code raises
            in_slices(band.work, deadline)
            pin.band = band
        return pin is not None

    def charts(self, charts: list[Chart]) -> list[Chart]:
        if not (pins := self._here()):
            return charts
        now, (_, column) = pin_of(self.session), chosen_column(self.session)
        same = next((pin for pin in pins if pin.settings == now.settings), None)
        shown = pins if same else [*pins, now]
        end = max(pin.stages[-1].params.episodes for pin in [*pins, now])
        window = max(1, end // 25)
        drawn = _optimum(self.session, column, end)
        for pin, name in zip(shown, names_of(shown), strict=True):
            drawn.append(_curve(pin, f"{name} (this run)" if pin is now else name, column, window))
        if same and (_has_band(same) or len(now.curves[column]) != len(same.curves[column])):
            drawn.append(series("", smoothed(now.curves[column], window), same.colour, "thin"))
        notes = [f"Smoothed over {window} episodes."] * (window > 1)
        notes += [f"Bands: the middle 90% of {SEEDS} seeds."] * any(map(_has_band, pins))
        lows = np.concatenate(
            [one.get("low", one["y"]) for one in drawn if one["kind"] != "dashed"]
        )
        changes: Chart = {"title": charts[0]["title"], "series": drawn, "note": " ".join(notes)}
        changes["x_end"], changes["x_name"], changes["height"] = end, "Episode", 1.5
        if column == "reward":
            changes["y_range"] = floor_of(lows, 0.1), None
        return [charts[0] | changes, *charts[1:] * self.session.view.charts_follow_steps]


def _has_band(pin: Pin) -> bool:
    return bool(pin.band and pin.band.is_done)


def _curve(pin: Pin, name: str, column: str, window: int) -> Series:
    """A band is named with the mean of its last tenth, which a sweep calls final."""
    runs = pin.band.curves[column] if pin.band and pin.band.is_done else pin.curves[column][None]
    count = runs.shape[1]
    x = np.unique(np.linspace(1, count, MOST_POINTS if count else 0).round()).astype(int)
    if len(runs) == 1:
        return series(name, smoothed(runs[0], window)[x - 1], pin.colour, x=x)
    if (column, window) not in pin.drawn:
        curves = smoothed(runs, window)[:, x - 1]
        pin.drawn[column, window] = [
            curves.mean(axis=0),
            *np.quantile(curves, [0.05, 0.95], axis=0),
        ]
    mean, low, high = pin.drawn[column, window]
    final = short(float(runs[:, -math.ceil(count / 10) :].mean()))
    return series(f"{name} ends at {final}", mean, pin.colour, "band", x=x, low=low, high=high)
