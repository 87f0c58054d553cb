"""The floor plan of docs/architecture.md holds."""

import ast

from importlinter.cli import lint_imports

from tests.helpers import ROOT

PACKAGE = ROOT / "forager_abm"


def test_imports_run_down_the_layers_and_in_no_circle():
    assert lint_imports(str(ROOT / "pyproject.toml"), no_cache=True) == 0


def test_only_the_bridge_to_numba_reads_bytecode():
    for file in set(PACKAGE.rglob("*.py")) - set((PACKAGE / "jit").glob("*.py")):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = {getattr(node, "module", None), *(alias.name for alias in node.names)}
                assert not modules & {"dis", "opcode"}, file
