"""The site's `app/` folder: our scripts, the libraries' scripts, and Python in one archive."""

import json
import shutil
import subprocess
import tarfile
import zipfile
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2

from forager_abm.files import write_text
from forager_abm.site.libraries import SCRIPTS, WHEELS, node_program
from forager_abm.site.own_files import OwnFiles
from forager_abm.site.places import COURSE, PACKAGE, package_files

WEB = PACKAGE / "ui/web"
HOMEWORK = "marking.toml", "hand-ins/starter.py"  # and never a student's hand-in
# Some hosts do not know .mjs for a script, and then no browser will import it.
PYODIDE = {
    "pyodide.mjs": "pyodide.js",
    "pyodide.asm.mjs": "pyodide.asm.js",
    "pyodide.asm.wasm": "pyodide.asm.wasm",
    "pyodide-lock.json": "pyodide-lock.json",
    "python_stdlib.zip": "python_stdlib.zip",
}
UNUSED = (
    *("*/tests/*", "*.pyi", "*.pxd", "*.a", "*.h", "*_tests.*", "*/RECORD", "*/_examples/*"),
    *("numpy/f2py/*", "pydantic/v1/*", "forager_abm/ui/web/*", "forager_abm/cli/*"),
)


def write_app(app: Path, own: OwnFiles) -> None:
    shutil.copytree(
        WEB, app / "web", ignore=shutil.ignore_patterns("*.ts", "index.html", "offline.js")
    )
    imports = _write_scripts(app / "libraries")
    with TemporaryDirectory() as scratch:
        python = Path(scratch)
        _write_python(python, own)
        _rehearse(app, python)
        _replace_standard_library(app / "libraries/pyodide/python_stdlib.zip", python / "stdlib")
        _zip(python, app / "python.zip")
    large = "python.zip", *(f"libraries/pyodide/{name}" for name in PYODIDE.values())
    size = sum((app / name).stat().st_size for name in large if not name.endswith(".js"))
    page = jinja2.Template((WEB / "site/index.html").read_text("utf-8"), autoescape=True)
    write_text(app / "index.html", page.render(imports={"imports": imports}, size=size))


def _write_scripts(folder: Path) -> dict[str, str]:
    """Gives the page's import map."""
    for name, library in SCRIPTS.items():
        files = PYODIDE if name == "pyodide" else {library.module: "index.js"}
        with tarfile.open(library.archive) as archive:
            for member in archive:
                path = member.name.partition("/")[2]
                target = path if path in ("LICENSE", "NOTICE") else files.get(path)
                if target and (content := archive.extractfile(member)):
                    (folder / name).mkdir(parents=True, exist_ok=True)
                    (folder / name / target).write_bytes(content.read())
    return {name: f"./libraries/{name}/index.js" for name, one in SCRIPTS.items() if one.module}


def _write_python(folder: Path, own: OwnFiles) -> None:
    """The files that Pyodide finds under /forager."""
    packages = folder / "site-packages"
    for library in WHEELS.values():
        with zipfile.ZipFile(library.archive) as wheel:
            wheel.extractall(packages, [name for name in wheel.namelist() if _is_used(name)])
    copies = {file: packages / file.relative_to(PACKAGE.parent) for file in package_files()}
    copies |= {COURSE / "examples/homework" / name: folder / "homework" / name for name in HOMEWORK}
    for file, copy in copies.items():
        if _is_used(copy.relative_to(packages, walk_up=True).as_posix()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    write_text(folder / "own/.environment.json", json.dumps(own.copy_to(folder / "own")))


def _is_used(name: str) -> bool:
    return not any(fnmatch(name, pattern) for pattern in UNUSED)


def _rehearse(app: Path, python: Path) -> None:
    """Run `rehearsal.py` in Pyodide, which Node.js can do as a browser does."""
    here = Path(__file__).parent
    with TemporaryDirectory() as runtime:  # with the names that Node.js needs
        for name, published in PYODIDE.items():
            shutil.copyfile(app / "libraries/pyodide" / published, Path(runtime, name))
        script = Path(shutil.copyfile(WEB / "site/start-python.js", Path(runtime, "start.mjs")))
        arguments = here / "rehearse.mjs", script.parent, python, here / "rehearsal.py"
        done = subprocess.run(
            [node_program("node"), *arguments], capture_output=True, text=True, errors="replace"
        )
    if done.returncode:
        raise ValueError(
            "the app does not start in a browser's Python, which has NumPy and pydantic but no "
            f"other package: {done.stderr.strip()[-2000:]}"
        )


def _replace_standard_library(archive: Path, compiled: Path) -> None:
    """The modules that the app imports give way to their bytecode."""
    with zipfile.ZipFile(archive) as original:
        others = (name for name in original.namelist() if not (compiled / f"{name}c").exists())
        original.extractall(compiled, list(others))
    _zip(compiled, archive)
    shutil.rmtree(compiled)


def _zip(folder: Path, archive: Path) -> None:
    """With no dates, so that the same files give the same archive."""
    with zipfile.ZipFile(archive, "w") as zipped:
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder).as_posix() + "/" * file.is_dir()
            content = b"" if file.is_dir() else file.read_bytes()
            zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)
