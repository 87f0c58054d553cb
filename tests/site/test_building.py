"""`forager site` when things go wrong, and the outputs of the pages' Python."""

import json
import os
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from forager_abm.core.checkpoints import SHIPPED
from forager_abm.site import building, libraries, manual
from forager_abm.site.outputs import outputs_of
from tests.helpers import ROOT

PAGE = """# A page

[The app](http://localhost:8765/?seed=2), and `table[0](other)`.

```python
from pathlib import Path
word = "hello"
print(word.upper(), 6 * 7)
```

![Kept](old.svg)

```python
Path("dot.svg").write_text(f"<svg xmlns='http://www.w3.org/2000/svg'><!-- {word} --></svg>")
```

![Stale](old.svg)
"""
PACKS = """folder = next(one for one in sys.argv if "destination" in one).partition("=")[2]
open(f"{folder}/thing.tgz", "w").write("sound")"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FORAGER_SITE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def npm(tmp_path, monkeypatch):
    """Gives a function that puts an npm of this Python code on PATH, in place of the real one."""
    if os.name != "posix":
        pytest.skip("a script cannot stand in for a program here")
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def install(code):
        for name in ("npm", "node"):
            (folder / name).write_text(f"#!{sys.executable}\nimport sys\n{code}")
            (folder / name).chmod(0o755)

    return install


def test_without_node_or_a_network_it_says_so(forager, npm):
    status, _, errors = forager("site", "out")
    assert status and "needs Node.js" in errors
    npm("sys.exit('no route' + '\\n    at its own code' * 20)")
    status, _, errors = forager("site", "out")
    assert status and "no route" in errors and "offline" in errors.splitlines()[-1]
    assert len(errors.splitlines()) < 10
    assert not list(Path().glob("out/*"))


def test_a_library_is_checked_and_kept(npm, monkeypatch):
    thing = libraries.Library("thing", "1.0", sha256(b"sound").hexdigest())
    monkeypatch.setattr(libraries, "SCRIPTS", {"thing": thing})
    monkeypatch.setattr(libraries, "WHEELS", {})
    npm(PACKS.replace("sound", "other"))
    with pytest.raises(ValueError, match=r"thing 1\.0 came with another SHA-256"):
        libraries.fetch_libraries(print)
    assert not thing.archive.exists()
    npm(PACKS)
    libraries.fetch_libraries(print)
    npm("sys.exit(1)")
    libraries.fetch_libraries(print)
    thing.archive.write_text("damaged")
    with pytest.raises(ValueError, match="npm could not fetch"):
        libraries.fetch_libraries(print)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "already exists"),
        (["--brain", "sarsa"], "path/to/file.py:ClassName"),
        (["--world", "nowhere.py:World"], "cannot read nowhere.py"),
        (["--checkpoint", str(SHIPPED["best"])], "a name of its own"),
        (["--checkpoint", str(ROOT / "tests/released/tabular")], "Q-table"),
    ],
)
def test_a_mistake_is_refused_before_any_work(forager, npm, flags, cause):
    npm("sys.exit(1)")
    Path("out").mkdir()
    Path("out/index.html").write_text("mine")
    status, _, errors = forager("site", "out", *flags)
    assert status and cause in errors and Path("out/index.html").read_text() == "mine"


def test_force_replaces_the_old_sites_files_and_no_others(forager, npm, monkeypatch):
    npm("")
    monkeypatch.setattr(building, "fetch_libraries", lambda _: None)
    monkeypatch.setattr(building, "write_app", lambda *_: None)
    for page in ("old.html", "new.html"):
        monkeypatch.setattr(building, "write_manual", lambda at, *_, p=page: (at / p).touch())
        assert not forager("site", "out", "--force")[0]
        if page == "old.html":
            Path("out/CNAME").touch()
            Path("outside").touch()
            listed = json.loads(Path("out/contents.json").read_text())
            listed["files"].append("../outside")
            Path("out/contents.json").write_text(json.dumps(listed))
    left = {file.name for file in Path("out").iterdir()}
    assert left == {"CNAME", "new.html", "contents.json", "offline.js", ".nojekyll"}
    assert Path("outside").exists()


def test_a_page_shows_what_its_python_printed_and_drew(tmp_path, monkeypatch):
    pages = {"syllabus": "# Course\n[It](lessons/a.md)", "homework": "# Work", "lessons/a": PAGE}
    (tmp_path / "docs/lessons").mkdir(parents=True)
    (tmp_path / "docs/lessons/old.svg").write_text("<svg/>")
    (tmp_path / "README.md").write_text("# About")
    for name, text in pages.items():
        (tmp_path / f"docs/{name}.md").write_text(text)
    monkeypatch.setattr(manual, "COURSE", tmp_path)
    manual.write_manual(tmp_path / "site", True, print)
    page = (tmp_path / "site/lessons/a.html").read_text("utf-8")
    assert "HELLO 42" in page and 'href="../app/?seed=2"' in page and "table[0](other)" in page
    assert "_images/a-1-dot.svg" in page and 'alt="Kept"' in page and "Stale" not in page
    assert "hello" in (tmp_path / "site/_images/a-1-dot.svg").read_text()


def test_outputs_are_kept_until_the_code_changes():
    blocks = ["import secrets\nprint(secrets.token_hex())"]
    assert outputs_of("a", blocks) == outputs_of("a", blocks) != outputs_of("a", [f"{blocks[0]}\n"])
    with pytest.raises(ValueError, match=r"(?s)Python of a failed.*ZeroDivisionError"):
        outputs_of("a", ["1 / 0"])
