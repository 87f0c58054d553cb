"""What a user installs."""

import shutil
import subprocess
import zipfile

import pytest

from tests.helpers import ROOT


@pytest.mark.skipif(not shutil.which("uv"), reason="building the wheel needs uv on PATH")
def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run(
        ["uv", "build", "--wheel", "--quiet", f"--out-dir={tmp_path}"], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = set(wheel.namelist())
    files = (
        file for file in (ROOT / "forager_abm").rglob("*.*") if "__pycache__" not in file.parts
    )
    assert {file.relative_to(ROOT).as_posix() for file in files} <= packed
    course = ["README.md", "docs/lessons/q-learning.md", "examples/homework/marking.toml"]
    assert {f"forager_abm/site/course/{name}" for name in course} <= packed
