"""What the first release stored still opens, and its seeds give the same histories."""

import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from forager_abm import GridModel, PatchModel, sweep, train
from tests.helpers import trained
from tests.released.make import HERE, RUNS, TRAINING, model_of


@pytest.mark.parametrize("name", RUNS)
def test_a_seed_gives_the_same_history(name):
    history = trained(model_of(name)).history.to_csv(index=False)
    assert history.splitlines() == (HERE / f"histories/{name}.csv").read_text().splitlines()


def test_a_saved_table_opens_whole():
    model = GridModel(map="maze", checkpoint=HERE / "tabular")
    assert np.array_equal(model.q_table(), load_file(HERE / "tabular/brain.safetensors")["q"])


@pytest.mark.parametrize(
    ("world", "kind", "whole"),
    [("patches", PatchModel, "recurrent"), ("grid", GridModel, "recurrent-grid")],
)
def test_unfinished_training_opens_and_carries_on(tmp_path, world, kind, whole):
    folder = shutil.copytree(HERE / f"unfinished-{world}", tmp_path / "cut")
    with pytest.warns(match="unfinished"):
        assert len(trained(kind(checkpoint=folder, episodes=1)).history) == 1
    result = train(world, out=folder, progress=False, device="cpu", **TRAINING)
    assert result.log.iteration.tolist() == [1, 2, 3, 4]
    unbroken = load_file(HERE / whole / "brain.safetensors")["actor.weight_ih_l0"]
    resumed = result.checkpoint.arrays["actor.weight_ih_l0"]
    assert np.corrcoef(resumed.ravel(), unbroken.ravel())[0, 1] > 0.98  # CPUs round differently


def test_a_finished_sweep_is_recognised_and_runs_to_the_same_rows(tmp_path, capsys):
    folder = shutil.copytree(HERE, tmp_path / "released")
    stored = pd.read_csv(HERE / "sweep.csv")
    assert sweep(folder / "sweep.toml", folder / "sweep.csv").equals(stored)
    assert "already finished" in capsys.readouterr().err
    assert sweep(folder / "sweep.toml", folder / "again.csv", progress=False).equals(stored)
    summaries = (pd.read_csv(folder / f"{name}.summary.csv") for name in ("again", "sweep"))
    pd.testing.assert_frame_equal(*summaries)
