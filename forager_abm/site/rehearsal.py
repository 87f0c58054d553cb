"""Runs in Pyodide while a site is built, so that a visitor meets no fault and waits less.

It opens each of the teacher's worlds and brains. Then it compiles all that has been imported, which
every visitor's browser would otherwise do at every visit.
"""

import marshal
import sys
import warnings
import zipfile
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path

from forager_abm.ui.choices import Choices
from forager_abm.ui.hosts.browser import BrowserVisit
from forager_abm.ui.offered import brains_for, own_brains, worlds

PACKAGES, STANDARD = Path("/forager/site-packages"), Path(zipfile.__file__).parents[1]
OURS = PACKAGES / "forager_abm"
UNCHECKED = (1).to_bytes(4, "little") + bytes(8)  # PEP 552: the source's date is not looked at


def write_bytecode(source: bytes, name: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # The libraries' docstrings would add much to the download. Ours are shown under About.
    code = compile(source, name, "exec", dont_inherit=True, optimize=2 * (OURS not in name.parents))
    target.write_bytes(MAGIC_NUMBER + UNCHECKED + marshal.dumps(code))


def compile_imports() -> None:
    """Our own source stays, as the Code tab shows it."""
    files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
    with zipfile.ZipFile(STANDARD) as standard:
        for file in (Path(name) for name in files if name.endswith(".py")):
            if file.is_relative_to(STANDARD):
                name = file.relative_to(STANDARD).as_posix()
                write_bytecode(standard.read(name), file, Path(f"/forager/stdlib/{name}c"))
            elif file.is_relative_to(OURS):
                write_bytecode(file.read_bytes(), file, Path(cache_from_source(file)))
            elif file.is_relative_to(PACKAGES):
                write_bytecode(file.read_bytes(), file, file.with_suffix(".pyc"))
                file.unlink()


def open_everything() -> None:
    untried, visit = set(own_brains()), BrowserVisit()
    for name, world in worlds().items():
        Choices(name, 0).run().advance(cycles=1)
        visit.answer({"do": "open", "link": f"world={name}&seed=0"})
        visit.answer({"do": "finish", "run": visit.page.session.id})
        for brain in untried.intersection(brains_for(world)):
            Choices(name, 0, {"brain": brain}).run()
            untried.remove(brain)
    if untried:
        raise ValueError(f"brain {min(untried)} suits none of the site's worlds")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        open_everything()
    compile_imports()
