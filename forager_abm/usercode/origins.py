"""Tells a user's code from ours, Python's and that of installed packages."""

import os
import sys
import sysconfig
from functools import cache
from pathlib import Path

PACKAGE = str(Path(__file__).parents[1]) + os.sep
LOADED = "forager_user_"  # begins the module name of each file that a user has named
_STANDARD = sysconfig.get_path("stdlib"), str(Path(os.__file__).parent)  # the latter may be a zip
_NOT_USERS = PACKAGE, *(folder + os.sep for folder in _STANDARD), "<frozen"


def is_users_file(file: str) -> bool:
    return not file.startswith(_NOT_USERS) and "-packages" not in file


def is_users_module(name: object) -> bool:
    """One that has no file counts too: it is a notebook, or was sent from another process."""
    return name == "__main__" or (isinstance(name, str) and _is_users(name, sys.modules.get(name)))


@cache
def _is_users(name: str, module: object) -> bool:
    package = name.partition(".")[0]
    if file := getattr(module, "__file__", None) or getattr(
        sys.modules.get(package), "__file__", None
    ):
        return name.startswith(LOADED) or is_users_file(file)
    return package not in sys.stdlib_module_names
