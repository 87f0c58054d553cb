"""What each release stored still opens, and its seeds give the same histories."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from forager_abm import ArenaModel, GridModel, PatchModel, sweep, train
from tests.helpers import trained
from tests.released.make import HERE, RUNS, TRAINING, model_of
from tests.released.second import make as second


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.usefixtures("always_compiled")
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


@pytest.mark.parametrize("name", second.RUNS)
def test_a_seed_of_the_second_release_gives_the_same_history(name):
    stored = pd.read_csv(second.HERE / f"histories/{name}.csv")
    history = pd.read_csv(io.StringIO(second.history_of(name).to_csv(index=False)))
    is_float32 = second.RUNS[name][0] == "ArenaModel"  # whose last digits depend on the CPU
    pd.testing.assert_frame_equal(history, stored, rtol=1e-5 if is_float32 else 1e-12, atol=0)


def test_a_table_of_the_second_release_opens_whole():
    model = GridModel(checkpoint=second.HERE / "table")
    stored = load_file(second.HERE / "table/brain.safetensors")["q"]
    assert stored.any()
    assert np.array_equal(model.q_table(), stored)


def test_unfinished_training_of_the_second_release_opens_and_carries_on(tmp_path):
    folder = shutil.copytree(second.HERE / "unfinished-arena", tmp_path / "cut")
    with pytest.warns(match="unfinished"):
        ArenaModel(checkpoint=folder).step()
    rows = []
    result = train(
        "arena",
        out=folder,
        progress=False,
        device="cpu",
        on_iteration=rows.append,
        **second.TRAINING,
    )
    assert [row["iteration"] for row in rows] == [3, 4]
    unbroken = load_file(second.HERE / "arena-ppo/brain.safetensors")
    resumed = result.checkpoint.arrays
    assert resumed.keys() == unbroken.keys()
    pair = (np.concat([one[name].ravel() for name in unbroken]) for one in (resumed, unbroken))
    assert np.corrcoef(*pair)[0, 1] > 0.98  # CPUs round differently


@pytest.mark.parametrize("name", second.SWEEPS)
def test_a_sweep_of_the_second_release_is_recognised_and_repeats(tmp_path, capsys, name):
    folder = shutil.copytree(second.HERE, tmp_path / "released")
    file, stored = folder / f"{name}.toml", pd.read_csv(folder / f"{name}.csv")
    assert sweep(file, folder / f"{name}.csv").equals(stored)
    assert "already finished" in capsys.readouterr().err
    assert sweep(file, folder / "again.csv", workers=1, progress=False).equals(stored)
    again, summary = (pd.read_csv(folder / f"{stem}.summary.csv") for stem in ("again", name))
    no_longer = ["step_low", "step_high", "step_n"] * (name == "model")
    pd.testing.assert_frame_equal(again, summary.drop(columns=no_longer))
    if name == "search":
        again, best = (
            json.loads((folder / f"{s}.best.json").read_bytes()) for s in ("again", name)
        )
        assert again["setting"] == best["setting"]
