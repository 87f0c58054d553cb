"""The Code tab of the site. Its editor is the page's own, in `web/site/code.js`."""

import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

from forager_abm.homework import Result, marked_runs
from forager_abm.ui import widgets
from forager_abm.ui.drafts import load_draft
from forager_abm.ui.messages import Draft
from forager_abm.ui.panels.panel import Rows, TabPanel
from forager_abm.worlds.maps import BUILT_IN

HOMEWORK = Path("../homework")  # from the folder in which the site's Python runs


def homework_starter() -> Draft:
    text = (HOMEWORK / "hand-ins/starter.py").read_text("utf-8")
    return {
        "title": "Homework",
        "role": "brain",
        "file": "hand_in.py",
        "name": "Brain",
        "text": text,
    }


class Marking:
    """Of one brain. A map that the teacher has added as a file stays unknown to the students."""

    def __init__(self, draft: Draft) -> None:
        rules = tomllib.loads((HOMEWORK / "marking.toml").read_text("utf-8"))
        self.maps = [name for name in rules["vary"]["map"] if name in BUILT_IN]
        self.replicates, self.results = rules["replicates"], list[Result]()
        self.runs: Iterator[Result | None] | None = marked_runs(load_draft(draft), rules, self.maps)

    def work(self, deadline: float) -> bool:
        """At the end, raises the first failure, if a run had one."""
        while self.runs and time.perf_counter() < deadline:
            if result := next(self.runs):
                self.results.append(result)
            if len(self.results) == len(self.maps) * self.replicates:
                self.runs = None
                for failure in filter(None, (result.failure for result in self.results)):
                    raise failure
        return bool(self.runs)

    def rows(self) -> Rows:
        most = len(self.maps) * self.replicates
        if self.runs:
            return [[widgets.text(f"Marking: run {len(self.results) + 1} of {most}…", "soft")]]
        earned = [result.map for result in self.results if result.has_point]
        maps = (f"{name} {earned.count(name)} of {self.replicates}" for name in self.maps)
        total = widgets.text(f"Marks: {len(earned)} of {most}", "strong")
        return [[total, widgets.text(", ".join(maps), "soft")]]


class Code(TabPanel):
    title = "Code"
    marking: Marking | None = None

    def rows(self) -> Rows:
        return self.marking.rows() if self.marking else []

    def work(self, deadline: float) -> bool:
        return bool(self.marking and self.marking.work(deadline))
