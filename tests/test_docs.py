"""The lessons, the manual and the notebook run, and what they say of the code is true."""

import ast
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


def test_imports_run_down_the_architecture_pages_table():
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split("## ")[1].split("|---|---|")[1]
    rows = [re.findall(r"`(\w+)", row.split("|")[1]) for row in table.splitlines() if "|" in row]
    depth = {name: depth for depth, names in enumerate(rows) for name in names}
    for file in (ROOT / "forager_abm").rglob("*.py"):
        part = file.relative_to(ROOT / "forager_abm").parts[0].removesuffix(".py")
        if part == "worlds" and file.name.startswith(("page", "map_page", "map_editor")):
            continue  # a world's part of the app
        nodes = [] if part.startswith("__") else ast.walk(ast.parse(file.read_text("utf-8")))
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                path = [*getattr(node, "module", "").split("."), *node.names[0].name.split(".")]
                package, other, *_ = [*filter(None, path), ""]
                assert package != "torch" or part == "training", file
                assert package != "forager_abm" or other == part or depth[other] > depth[part], file
