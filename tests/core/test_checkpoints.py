import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forager_abm import GridModel, PatchModel
from forager_abm.core import checkpoints
from forager_abm.files import atomically

SOUND = (checkpoints.SHIPPED["early"] / checkpoints.BRAIN_FILE).read_bytes()


@given(st.integers(0, len(SOUND) - 1) | st.integers(0, 1500), st.booleans())
def test_damage_anywhere_is_noticed(tmp_path, where, cut):
    rest = b"" if cut else bytes([SOUND[where] ^ 1]) + SOUND[where + 1 :]
    (tmp_path / checkpoints.BRAIN_FILE).write_bytes(SOUND[:where] + rest)
    with pytest.raises(ValueError, match="damaged"):
        PatchModel(checkpoint=tmp_path)


def test_a_pickle_is_never_loaded(tmp_path):
    (tmp_path / checkpoints.BRAIN_FILE).write_bytes(pickle.dumps({"weights": [1]}))
    with pytest.raises(ValueError, match="not one of ours"):
        PatchModel(checkpoint=tmp_path)


def test_a_checkpoint_that_does_not_suit_the_run_is_refused(tmp_path):
    with pytest.raises(ValueError, match="for the patches world, not the grid"):
        GridModel(checkpoint="best")
    with pytest.raises(ValueError, match="holds a recurrent brain, but brain is bayes"):
        PatchModel(checkpoint="best", brain="bayes")
    with pytest.raises(ValueError, match="neither a folder"):
        PatchModel(checkpoint=tmp_path / "nothing")


def test_a_later_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    saved = checkpoints.shipped("early")
    with monkeypatch.context() as future:
        future.setattr(checkpoints, "FORMAT_VERSION", 99)
        saved.save(tmp_path)
    with pytest.raises(ValueError, match="version 99: upgrade"):
        PatchModel(checkpoint=tmp_path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomically(tmp_path / "kept") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
