"""The cache spares work, and never serves what an edit has made out of date."""

import os
import subprocess
import sys

import pytest

from forager_abm.jit import cache
from forager_abm.jit.calling import Caller
from forager_abm.jit.decorators import is_declaration
from forager_abm.jit.packing import class_digest

HELPERS = """
import enum, typing, numba
import kit.inner.sizes
class Level(enum.IntEnum):
    HIGH = 1
class Cell(typing.NamedTuple):
    worth: int = 1
FAVOURITE = Level.HIGH
@numba.vectorize
def scaled(x): return 1 * x
@numba.njit
def shifted(x): return x + 1
def keyed(*, by=1): return by
"""
SCRIPT = """
from forager_abm import compiled
from forager_abm.jit.calling import Caller
from helpers import *
@compiled
class Reader:
    def read(self): return {}
"""


def write_kit(folder):
    (folder / "kit/inner").mkdir(parents=True)
    (folder / "kit/inner/sizes.py").write_text("WIDE = 1")
    (folder / "helpers.py").write_text(HELPERS)


@pytest.mark.parametrize(
    ("used", "file", "text"),
    [
        ("Level.HIGH.value", "helpers.py", "HIGH = 1"),
        ("FAVOURITE.value", "helpers.py", "HIGH = 1"),
        ("Cell().worth", "helpers.py", "int = 1"),
        ("scaled(1)", "helpers.py", "return 1"),
        ("shifted(1)", "helpers.py", "x + 1"),
        ("keyed()", "helpers.py", "by=1"),
        ("kit.inner.sizes.WIDE", "kit/inner/sizes.py", "WIDE = 1"),
    ],
)
def test_the_digest_changes_with_an_edit_and_only_then(tmp_path, monkeypatch, used, file, text):
    def digest():
        exec(SCRIPT.format(used), notebook := {"__name__": "__main__"})
        for name in ("helpers", "kit", "kit.inner", "kit.inner.sizes"):
            del sys.modules[name]
        return class_digest(notebook["Reader"])

    write_kit(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    before = digest()
    assert digest() == before
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(text, f"{text}0"))
    assert digest() != before


def test_a_new_process_sees_an_edit_even_to_what_no_digest_covers(tmp_path):
    write_kit(tmp_path)
    overloaded = """
def bonus(): return 100
numba.extending.overload(bonus)(lambda: lambda: 100)
"""
    (tmp_path / "helpers.py").write_text(HELPERS + overloaded)
    script = SCRIPT.format("Level.HIGH.value + scaled(2) + kit.inner.sizes.WIDE")
    script += """    def extra(self): return bonus()
call = Caller(Reader(), True)
print(call("read"), call("extra"))
"""
    (tmp_path / "main.py").write_text(script)

    def start():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "main.py"]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert start() == ["4", "100"]
    assert len(list((tmp_path / "cache").iterdir())) == 2  # `read`, whole and as a piece
    (tmp_path / "helpers.py").write_text(HELPERS.replace("HIGH = 1", "HIGH = 5") + overloaded)
    assert start() == ["8", "100"]


ANNOTATED = """
from typing import TYPE_CHECKING
from forager_abm import compiled
if TYPE_CHECKING:
    from nowhere import Number
def twice(x: Number) -> Number: return 2 * x
@compiled
class Typed:
    size: Number = 3
    def read(self, x: Number, by: Number = 1) -> Number: return twice(x) * self.size // by
    def fail(self, x: Number): return self.size // x
"""


def test_annotations_are_never_evaluated_and_a_moved_class_names_its_new_lines():
    for blank_lines in (0, 5):
        exec("\n" * blank_lines + ANNOTATED, notebook := {"__name__": "__main__"})
        call = Caller(notebook["Typed"](), True)
        assert call("read", 2) == 12
        with pytest.raises(ZeroDivisionError) as caught:
            call("fail", 0)
        assert caught.traceback[-1].lineno + 1 == 11 + blank_lines


@pytest.mark.skipif(sys.version_info < (3, 15), reason="they are new in Python 3.15")
def test_lazy_imports_and_frozendicts(tmp_path, monkeypatch):
    (tmp_path / "lazily_used.py").write_text("RATE = 2\ndef half(x): return x / 2")
    monkeypatch.syspath_prepend(tmp_path)
    source = """
lazy import math
lazy import lazily_used
lazy import not_installed
lazy from lazily_used import half
from forager_abm import compiled
@compiled
class Modern:
    defaults = frozendict(alpha=0.5)
    def __init__(self, options=frozendict(size=16.0)): self.size = options["size"]
    def read(self): return half(math.sqrt(self.size)) * lazily_used.RATE
    def plot(self): return not_installed.plot()
"""
    exec(source, notebook := {"__name__": "__main__"})
    modern = notebook["Modern"]
    before = class_digest(modern)
    assert Caller(modern(), True)("read") == modern().read() == 4
    assert class_digest(modern) == before and is_declaration("defaults", modern.defaults)


def test_an_answer_is_worked_out_once(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert cache.remembered("one", lambda: False) is False
    assert cache.remembered("one", lambda: True) is False
    assert cache.remembered("two", lambda: True) is True
