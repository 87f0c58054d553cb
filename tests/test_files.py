"""Writing when the disk is full."""

import errno
import os
import re

import pytest

from forager_abm.files import atomically, write_text
from forager_abm.sweeps.journal import Journal
from forager_abm.sweeps.plan import Plan
from forager_abm.sweeps.spec import Spec


@pytest.fixture
def full_disk(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path, full_disk):
    (file := tmp_path / "rows.csv").write_text("old")
    with pytest.raises(OSError, match=re.escape(file.name)) as caught:
        write_text(file, "new")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(file))
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]


def test_of_two_files_under_way_the_one_that_failed_is_named(tmp_path, full_disk):
    with pytest.raises(OSError, match=r"inner\.csv"), atomically(tmp_path / "outer.csv"):
        write_text(tmp_path / "inner.csv", "")


def test_a_sweeps_journal_is_named(tmp_path, full_disk):
    journal = Journal(tmp_path / "s.csv", Plan(Spec(world="grid"), tmp_path))
    with journal.locked(), pytest.raises(OSError, match=r"s\.csv\.partial.+rows"):
        journal.begin(("run",))
