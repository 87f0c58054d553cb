"""The lessons, the manual and the notebook run, and what they say of the code is true."""

import re
import shutil

import nbclient
import nbformat
import pytest

from docs import make_reference
from tests.helpers import ROOT

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pages
def test_the_code_runs_and_its_claims_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    assert "assert" in code or page.parent.name != "lessons"
    exec(compile(code, page.name, "exec"), {"__name__": "lesson"})


@pages
def test_the_links_lead_somewhere(page):
    """The browser tests open those that lead to the app."""
    for link in re.findall(r"\]\((.*?)\)", page.read_text("utf-8")):
        if not link.startswith("http"):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists()
            if anchor:
                assert f"# {anchor.replace('-', ' ')}\n" in target.read_text("utf-8").lower()


def test_the_notebook():
    notebook = nbclient.execute(nbformat.read(ROOT / "docs/tour.ipynb", 4))
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    boards = [data for data in shown if "Board" in data.get("text/plain", "")]
    assert sum("application/vnd.jupyter.widget-view+json" in data for data in boards) == 2


def test_the_reference_is_up_to_date():
    """Its tables, that is: the look of a command's help belongs to the library that prints it."""
    tables = (
        text.split("## Commands")[0]
        for text in (make_reference.PAGE.read_text("utf-8"), make_reference.page())
    )
    assert len(set(tables)) == 1, "run python docs/make_reference.py"
