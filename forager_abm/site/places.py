"""Where the site's sources are, and where it keeps things between builds."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parents[1]
_IN_A_WHEEL = PACKAGE / "site/course"
COURSE = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else PACKAGE.parent
"""The folder that holds README.md, docs/ and examples/."""


def cache_folder(name: str) -> Path:
    usual = platformdirs.user_cache_path("forager-abm") / "site"
    folder = Path(os.environ.get("FORAGER_SITE_CACHE") or usual).resolve() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def package_files() -> list[Path]:
    """The code and data of `forager_abm`, less the making of sites."""
    folders = (one for one in PACKAGE.iterdir() if one.is_dir() and one.name != "site")
    files = [*PACKAGE.glob("*.py"), *(file for one in folders for file in one.rglob("*.*"))]
    return sorted(file for file in files if file.is_file() and "__pycache__" not in file.parts)
