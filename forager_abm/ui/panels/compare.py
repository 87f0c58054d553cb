"""The main chart: this run, the runs that are pinned, and their settings over 100 seeds."""

import math
import time

import numpy as np

from forager_abm.ui import widgets
from forager_abm.ui.charts import BLUE, GREEN, number, scaled, series, short, smoothed
from forager_abm.ui.driving import in_slices
from forager_abm.ui.messages import Chart, Series
from forager_abm.ui.panels.panel import Rows, TabPanel
from forager_abm.ui.pins import SEEDS, Band, Pin, labels_of
from forager_abm.ui.session import Session
from forager_abm.ui.workspace import Workspace

COLOURS = ("#d55e00", "#0072b2", "#cc79a7", "#8a7b00")
MOST_POINTS = 500


def chosen_column(session: Session) -> tuple[str, str]:
    columns = session.view.columns()
    title = session.options.get(_chart_option(session), next(iter(columns)))
    return title, columns[title]


def _chart_option(session: Session) -> tuple[str, str]:
    return "chart", session.view.place(session.stages[0].params)


def run_chart(session: Session) -> Chart:
    title, column = chosen_column(session)
    values, episodes = session.view.curve(column), session.driver.params.episodes
    drawn = [*_optimum(session, column, episodes), series("", values, BLUE, "thin")]
    return scaled({"title": title, "series": drawn, "x_end": episodes, "height": 1.7}, column, 0.03)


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


class Compare(TabPanel):
    title = "Compare"
    in_notebook = False

    def __init__(self, page: Workspace) -> None:
        super().__init__(page)
        self.pins: list[Pin] = []
        self._latest: tuple[object, Pin] | None = None

    def _now(self) -> Pin:
        """The run on show as a pin."""
        session = self.session
        moment = id(session.stages[-1]), session, session.driver.episodes
        if not self._latest or self._latest[0] != moment:
            self._latest = moment, Pin(session)
        return self._latest[1]

    def _here(self) -> list[Pin]:
        return [pin for pin in self.pins if pin.place == self._now().place]

    def _same(self) -> Pin | None:
        return next((pin for pin in self.pins if pin.is_same_run(self._now())), None)

    def rows(self) -> Rows:
        session = self.session
        title, _ = chosen_column(session)

        def chart(chosen: str) -> None:
            session.options[_chart_option(session)] = chosen

        return [
            [
                widgets.button("Pin this run", self._pin),
                widgets.button("Stop the seeds", self._stop_seeds)
                if self._unfinished()
                else widgets.button(f"Run {SEEDS} seeds", self._run_seeds),
                widgets.button("Clear", self.pins.clear, disabled=not self.pins),
            ],
            [widgets.menu("Chart", title, session.view.columns(), chart)],
            [widgets.text(self._advice(), "soft")],
        ]

    def _advice(self) -> str:
        bands = [pin.band for pin in self.pins if pin.band]
        if self._unfinished():
            return f"Run {sum(band.seeds_done for band in bands)} of {SEEDS * len(bands)}…"
        if self.session.stages[-1].episode == self.session.driver.params.episodes:
            return "The run had ended before your last change. Press Reset to run with it."
        if hidden := len(self.pins) - len(self._here()):
            return f"Hidden, as the map differs: {hidden} pinned."
        if self.pins:
            return "Change something, and run again."
        return "Pin a run, to set the next beside it."

    def _pin(self) -> str | None:
        if self._same():
            return None
        dropped = self.pins.pop(0) if len(self.pins) == len(COLOURS) else None
        pin = Pin(self.session)
        pin.colour = next(one for one in COLOURS if all(one != other.colour for other in self.pins))
        self.pins.append(pin)
        return f"The chart holds {len(COLOURS)} runs, so the oldest has gone." if dropped else None

    def _run_seeds(self) -> str | None:
        notice = self._pin()
        for pin in self._here():
            pin.band = pin.band or Band(pin, self.session.view)
        return notice

    def _unfinished(self) -> list[Pin]:
        return [pin for pin in self.pins if pin.band and not pin.band.is_done]

    def _stop_seeds(self) -> None:
        for pin in self._unfinished():
            pin.band = None

    def work(self, deadline: float) -> bool:
        if same := self._same():
            same.follow(self._now())
        has_time = time.perf_counter() < deadline
        for pin in self.pins:
            if pin is not same and pin.episodes_done < pin.episodes:
                if has_time:
                    pin.complete(deadline)
                return True
            if (band := pin.band) and not band.is_done:
                if has_time:
                    pin.band = None  # and so it stays, if a user's code raises
                    in_slices(band.work, deadline)
                    pin.band = band
                return True
        return False

    def charts(self, charts: list[Chart]) -> list[Chart]:
        if not (pins := self._here()):
            return charts
        now, same, (_, column) = self._now(), self._same(), chosen_column(self.session)
        shown = pins if same else [*pins, now]
        end = max(pin.episodes for pin in [*pins, now])
        window = max(1, end // 25)
        drawn = _optimum(self.session, column, end)
        for pin, label in zip(shown, labels_of(shown), strict=True):
            drawn.append(_curve(pin, label + " (this run)" * (pin is now), column, window))
        if same and (_has_band(same) or now.episodes_done != same.episodes_done):
            drawn.append(series("", smoothed(now.curves[column], window), same.colour, "thin"))
        notes = [f"Smoothed over {window} episodes."] * (window > 1)
        notes += [f"Bands: the middle 90% of {SEEDS} seeds."] * any(map(_has_band, pins))
        chart: Chart = {"title": charts[0]["title"], "series": drawn, "note": " ".join(notes)}
        chart["x_end"], chart["x_name"], chart["height"] = end, "Episode", 1.5
        chart["y_range"] = charts[0].get("y_range", (None, None))
        return [scaled(chart, column, 0.1), *charts[1:] * self.session.view.charts_follow_steps]


def _has_band(pin: Pin) -> bool:
    return bool(pin.band and pin.band.is_done)


def _curve(pin: Pin, name: str, column: str, window: int) -> Series:
    """A band is named with the mean of its last tenth, which a sweep calls final."""
    band, colour = pin.band if _has_band(pin) else None, pin.colour or BLUE
    runs = band.curves[column] if band else pin.curves[column][None]
    count = runs.shape[1]
    x = np.unique(np.linspace(1, count, MOST_POINTS if count else 0).round()).astype(int)
    if not band:
        return series(name, smoothed(runs[0], window)[x - 1], colour, x=x)
    if (column, window) not in band.drawn:
        curves = smoothed(runs, window)[:, x - 1]
        band.drawn[column, window] = [curves.mean(0), *np.quantile(curves, [0.05, 0.95], axis=0)]
    mean, low, high = band.drawn[column, window]
    final = short(float(runs[:, -math.ceil(count / 10) :].mean()))
    return series(f"{name} ends at {final}", mean, colour, "band", x=x, low=low, high=high)
