"""A visitor's own copy of a brain or a world. Only a browser runs one, and never a server."""

import ast
import inspect
import re
import sys
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Literal

from forager_abm.core.contract import is_built_in
from forager_abm.ui.messages import Draft
from forager_abm.usercode.importing import imports_of
from forager_abm.usercode.loading import find_world, load_brain

COMPILER_MARKS = re.compile(
    r"^(@compiled|@kernel|from forager_abm\.jit import compiled(, kernel)?)\r?\n", re.MULTILINE
)
IN_A_BROWSER = (
    "Here you can import NumPy, the standard library, and our brains and worlds. Models such as "
    "GridModel, plots and training need a desktop"
)


@cache
def copy_of(cls: type, role: Literal["brain", "world"], name: str) -> Draft:
    """The file of a class, as plain Python: so whatever is added to it runs on a desktop too."""
    module, class_name = sys.modules[cls.__module__], cls.__name__
    if imports := imports_of(module):  # a teacher's, whose copy goes beside it
        main = imports.program.sources[0]
        file, text = Path(main.label), main.text
    else:
        file, text = Path(re.sub(r"\W", "_", name)), inspect.getsource(module)
    if role == "world" and is_built_in(cls):
        text, class_name = _as_subclass(text, cls), f"My{class_name}"
    return {
        "title": f"{role.capitalize()}: {name}",
        "role": role,
        "file": file.with_name(f"my_{file.stem}.py").as_posix(),
        "name": class_name,
        "text": COMPILER_MARKS.sub("", text),
    }


def _as_subclass(text: str, world: type) -> str:
    """A subclass keeps the world's page and its trained agents.

    Methods that the world takes from other files are left to be inherited. One is its table for
    the solver, which must not vouch for rules that may now be edited.
    """
    name, lines = world.__name__, text.splitlines(keepends=True)
    body = ast.parse(text).body
    defined = next(one for one in body if isinstance(one, ast.ClassDef) and one.name == name)
    for statement in reversed(defined.body):
        targets = ast.walk(statement.targets[0]) if isinstance(statement, ast.Assign) else ()
        members = (vars(world).get(one.id) for one in targets if isinstance(one, ast.Name))
        if any(isinstance(member, FunctionType) for member in members):
            del lines[statement.lineno - 1 : statement.end_lineno]
    lines[defined.lineno - 1] = f"class My{name}({name}):\n"
    last_import = [one for one in body if isinstance(one, ast.ImportFrom)][-1]
    lines.insert(last_import.end_lineno or 0, f"from {world.__module__} import {name}\n")
    return "".join(lines).rstrip() + "\n"


def load_draft(draft: Draft) -> type:
    """Saves it and runs it, as `forager run` would its download."""
    file = Path(draft["file"])
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(draft["text"], "utf-8")
    load = find_world if draft["role"] == "world" else load_brain
    try:
        return load(f"{file}:{draft['name']}")
    except ValueError as error:
        if isinstance(error.__cause__, ModuleNotFoundError):
            raise ValueError(f"{error}. {IN_A_BROWSER}") from error.__cause__
        raise
