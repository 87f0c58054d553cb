import pickle

import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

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


KINDS = st.sampled_from(["?", "u1", "i2", "i4", "u8", "f2", "f4", "f8"])
ARRAYS = arrays.arrays(KINDS, arrays.array_shapes(min_side=0, max_side=3))


@given(st.dictionaries(st.text("aé.q", min_size=1), ARRAYS, max_size=4))
def test_the_safetensors_package_reads_our_files_and_we_read_its(tmp_path, given):
    def exactly(found):
        return {name: (one.dtype, one.shape, one.tobytes()) for name, one in found.items()}

    file = tmp_path / checkpoints.BRAIN_FILE
    checkpoints.Checkpoint("grid", "dqn", {}, given).save(tmp_path)
    with safetensors.safe_open(file, "numpy") as opened:
        assert exactly(opened.get_tensors()) == exactly(given)
        theirs = safetensors.numpy.save(given, opened.metadata())
    file.write_bytes(theirs)
    assert exactly(checkpoints.read_checkpoint(file).arrays) == exactly(given)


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
