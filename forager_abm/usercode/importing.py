"""Runs a file that a user names, with the files beside it that it imports.

All their text is read first, so it can travel to a worker that has no such files. Their modules get
names of their own, so two folders can each have a `helpers.py`, and an edit takes effect.
"""

import ast
import builtins
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from importlib.util import module_from_spec, resolve_name, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from forager_abm.files import read_text
from forager_abm.usercode.opened_files import Opened, opened_files
from forager_abm.usercode.origins import LOADED, is_users_module
from forager_abm.usercode.seeding import GlobalGenerators

MAX_SOURCE_BYTES = 10_000_000
MOST_PROGRAMS = 256


class Source(NamedTuple):
    module: str  # the name by which the user's files import it
    label: str  # its path in messages
    path: str
    text: str


class Program(NamedTuple):
    """A named file first, and then all that it may import from beside it."""

    sources: tuple[Source, ...]
    borrowed: tuple[tuple[str, ModuleType], ...] = ()  # those that the user has imported already

    @classmethod
    def of_text(cls, label: str, text: str) -> Self:
        return cls((Source(Path(label).stem, label, str(Path(label).resolve()), text),))

    @classmethod
    def read(cls, label: str, path: str) -> Self:
        """Nothing is run."""
        file, text = Path(path).resolve(), read_text(path, MAX_SOURCE_BYTES)
        packages = _packages_around(file, text)
        name = ".".join([*reversed([folder.name for folder in packages]), file.stem])
        roots = [file.parent, *(folder.parent for folder in packages[-1:])]
        sources, borrowed = [Source(name, label, str(file), text)], {}
        known = {name}
        for source in sources:  # which grows as we go
            for wanted in _modules_wanted(source):
                for module, found in _find(wanted, roots):
                    if module in known:
                        continue
                    known.add(module)
                    if _file_of(imported := sys.modules.get(module)) == found:
                        borrowed[module] = imported
                    beside = os.path.relpath(found, file.parent)
                    shown = os.path.normpath(Path(label).parent / beside)
                    text = read_text(found, MAX_SOURCE_BYTES) if found.exists() else ""
                    sources.append(Source(module, shown, str(found), text))
        return cls((sources[0], *sorted(sources[1:])), tuple(borrowed.items()))  # type: ignore[arg-type]

    def imports(self) -> Imports:
        """Its modules. The file is run again only if it, or the data that it read, has changed."""
        imports = _programs.pop(self, None)
        if not imports or imports.data != {path: _stamp(path) for path in imports.data}:
            imports = Imports(self)
        _programs[self] = imports
        if len(_programs) > MOST_PROGRAMS:
            del _programs[next(iter(_programs))]
        return imports

    def forget(self) -> None:
        """Have the file run again when it is next named."""
        _programs.pop(self, None)

    def imports_so_far(self) -> Imports | None:
        return _programs.get(self)


_programs: dict[Program, Imports] = {}


def _packages_around(file: Path, text: str) -> list[Path]:
    """The folders of the package that this file imports from, the innermost first."""
    folders = []
    for folder in file.parents:
        if not (folder / "__init__.py").exists():
            break
        folders.append(folder)
    imports = _imports_in(text)
    depth = max((level for level, _ in imports), default=0)
    if folders and any(name.partition(".")[0] == folders[-1].name for _, name in imports):
        return folders
    return list(file.parents[: depth and max(depth, len(folders))])


@lru_cache(maxsize=1024)
def _imports_in(text: str) -> list[tuple[int, str]]:
    """Each name that may be a module, with its number of leading dots."""
    found: list[tuple[int, str]] = []
    with suppress(SyntaxError, ValueError, RecursionError):  # running it will say what is wrong
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                found += [(0, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                inside = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
                found += [(node.level, name) for name in (node.module or "", *inside)]
    return found


def _package_of(source: Source) -> str:
    is_package = Path(source.path).name == "__init__.py"
    return source.module if is_package else source.module.rpartition(".")[0]


def _modules_wanted(source: Source) -> Iterator[str]:
    yield source.module
    for level, name in _imports_in(source.text):
        with suppress(ImportError):  # too many dots
            yield resolve_name("." * level + name, _package_of(source))


def _find(module: str, roots: list[Path]) -> list[tuple[str, Path]]:
    """A module's file, after those of its packages. As in Python, an imported library wins."""
    parts = module.split(".")
    if not module or (parts[0] in sys.modules and not is_users_module(parts[0])):
        return []
    for root in roots:
        files = [root.joinpath(*parts[:n], "__init__.py") for n in range(1, len(parts) + 1)]
        for last in (files[-1], root.joinpath(*parts[:-1], f"{parts[-1]}.py")):
            if last.is_file():
                names = (".".join(parts[:n]) for n in range(1, len(parts) + 1))
                return list(zip(names, [*files[:-1], last], strict=True))
    return []


def _file_of(module: Any) -> Path | None:
    return Path(file).resolve() if (file := getattr(module, "__file__", None)) else None


def _stamp(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = Path(path).stat()
        return status.st_mtime_ns, status.st_size
    return None


@contextmanager
def _on_the_path(folder: Path, opened: Opened) -> Iterator[None]:
    """For `importlib.import_module`. What that finds here counts as data that the file has read."""
    before = set(sys.modules)
    sys.path.append(str(folder))
    caches, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # which miss a quick edit
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = caches
        for name in filter(is_users_module, sys.modules.keys() - before):
            file = _file_of(sys.modules[name])
            if file and file.is_relative_to(folder) and not name.startswith(LOADED):
                opened[str(file)] = True
                del sys.modules[name]


class Imports:
    """A program's modules, which are its attributes. One that a run imports is that run's own."""

    __slots__ = ("__dict__", "__weakref__", "_builtins", "_prefix", "data", "main", "program")

    def __init__(self, program: Program) -> None:
        self.program = program
        self._prefix = LOADED + sha256(repr(program.sources).encode()).hexdigest()[:12]
        self._builtins = vars(builtins) | {"__import__": self._import}
        vars(self).update({f"module {name}": module for name, module in program.borrowed})
        with (
            GlobalGenerators(0),  # so that its draws are always the same
            opened_files() as opened,
            _on_the_path(Path(program.sources[0].path).parent, opened),
        ):
            self.main = self.module(program.sources[0].module)
        self.data = {path: _stamp(path) for path, is_read in opened.items() if is_read}

    def module(self, name: str) -> ModuleType:
        package, _, child = name.rpartition(".")
        parent = package and self.module(package)
        if module := vars(self).get(f"module {name}"):
            return module  # type: ignore[no-any-return]
        if not (source := self._source(name)):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        is_main = source is self.program.sources[0]
        spec = spec_from_file_location(self._prefix + f".{name}" * (not is_main), source.path)
        module = module_from_spec(spec)  # type: ignore[arg-type]
        vars(module).update(__builtins__=self._builtins, __forager_source__=(self, source))
        vars(self)[f"module {name}"] = sys.modules[module.__name__] = module
        try:
            exec(compile(source.text, source.label, "exec"), vars(module))
        except BaseException:
            del vars(self)[f"module {name}"]
            raise
        if parent and not (is_main and is_users_module(package) and package in sys.modules):
            setattr(parent, child, module)
        return module

    def _source(self, name: str) -> Source | None:
        return next((one for one in self.program.sources if one.module == name), None)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """Stands in for `__import__` in the program's files."""
        _, source = (globals or {}).get("__forager_source__", (self, self.program.sources[0]))
        full = resolve_name("." * level + name, _package_of(source))
        top = full.partition(".")[0]
        is_namesake = top == self.program.sources[0].module and top in sys.modules
        if not self._source(top) or (is_namesake and not is_users_module(top)):
            return builtins.__import__(full, None, None, fromlist)
        module = self.module(full)
        for item in fromlist or ():
            is_hidden = not isinstance(vars(module).get(item, module), ModuleType)
            if self._source(f"{full}.{item}") and not is_hidden:
                setattr(module, item, self.module(f"{full}.{item}"))
        return module if fromlist else self.module(top)


def imports_of(module: Any) -> Imports | None:
    """The program that this module is part of, if a user named it."""
    return vars(module).get("__forager_source__", (None,))[0] if module else None  # type: ignore[no-any-return]
