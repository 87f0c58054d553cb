"""One name for one thing."""

import ast
from collections import defaultdict

from tests.helpers import ROOT

PACKAGE = ROOT / "forager_abm"


def test_no_two_classes_have_the_same_name():
    files_with = defaultdict(list)
    for file in sorted(PACKAGE.rglob("*.py")):
        for node in ast.parse(file.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef):
                files_with[node.name].append(file.relative_to(PACKAGE).as_posix())
    assert files_with["Run"] == ["engine/run.py"]
    assert {name: files for name, files in files_with.items() if len(files) > 1} == {}
