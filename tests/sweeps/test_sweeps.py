"""What a sweep file means, and what comes out."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from forager_abm import GridModel, PatchModel, sweep, train
from forager_abm.files import read_toml
from forager_abm.sweeps import FailedRunsError
from forager_abm.sweeps.designs import Sampled
from forager_abm.sweeps.plan import Plan
from forager_abm.sweeps.spec import Spec
from tests.helpers import OWN_BRAIN, ROOT, scripted, trained

SWEEP = """world = "grid"
replicates = 5
[fixed]
episodes = 30
[vary]
alpha = [0.1, 0.5]
gamma = { from = 0.8, to = 1.0, step = 0.05 }
"""


def read(path):
    return pd.read_csv(path)


@pytest.fixture
def swept(forager):
    Path("s.toml").write_text(SWEEP)
    assert forager("sweep", "s.toml", "--out", "s.csv")[0] == 0
    return read("s.csv")


def test_each_setting_and_replicate_appears_once_with_paired_seeds(swept):
    assert ",".join(swept) == (
        "run,replicate,seed,alpha,gamma,forager,mean_reward,final_reward,best_reward,mean_steps,"
        "final_q_size,success_rate,total_regret,optimal_from"
    )
    assert swept.gamma.unique().tolist() == [0.8, 0.85, 0.9, 0.95, 1.0]
    assert swept.groupby(["alpha", "gamma", "replicate"]).size().tolist() == [1] * 50
    assert swept.run.tolist() == list(range(50))
    assert swept.seed.nunique() == len(swept.groupby(["replicate", "seed"])) == 5
    assert swept.mean_reward[:5].nunique() == 5


def test_any_row_can_be_run_again_and_summaries_follow_from_episodes(swept):
    episodes = sweep("s.toml", record="episode", progress=False)
    for row in swept.sample(5, random_state=0).itertuples():
        history = trained(
            GridModel(alpha=row.alpha, gamma=row.gamma, episodes=30, rng=row.seed)
        ).history
        assert (
            episodes[episodes.run == row.run][list(history)].reset_index(drop=True).equals(history)
        )
        rewards = history.reward
        expected = rewards.mean(), rewards[27:].mean(), rewards.max(), (83 - rewards).sum()
        assert (row.mean_reward, row.final_reward, row.best_reward, row.total_regret) == expected
        assert (row.mean_steps, row.success_rate) == (history.steps.mean(), history.found.mean())


def test_the_summary_and_the_record(swept):
    summary, rewards = read("s.summary.csv").iloc[3], swept.mean_reward[15:20]
    interval = stats.ttest_1samp(rewards, 0).confidence_interval()
    assert (summary.gamma, summary.mean_reward_n) == (0.95, 5)
    assert summary[
        ["mean_reward", "mean_reward_low", "mean_reward_high"]
    ].tolist() == pytest.approx([rewards.mean(), *interval])
    record = json.loads(Path("s.record.json").read_text())
    assert record["sweep_file"] == SWEEP
    assert {"forager-abm", "mesa", "python"} <= record["versions"].keys()


def test_a_finished_sweep_is_left_alone_and_a_changed_one_is_refused(forager, swept):
    before = {file: file.stat().st_mtime_ns for file in Path().glob("s.*[vn]")}
    status, _, err = forager("sweep", "s.toml", "--out", "s.csv")
    assert status == 0 and "already finished" in err
    Path("s.toml").write_text(SWEEP.replace("30", "31"))
    status, _, err = forager("sweep", "s.toml", "--out", "s.csv")
    assert status and "--force" in err
    assert {file: file.stat().st_mtime_ns for file in before} == before
    assert forager("sweep", "s.toml", "--out", "s.csv", "--force")[0] == 0
    assert not read("s.csv").equals(swept)
    assert not Path("s.csv.partial").exists()


def test_a_file_as_windows_saves_it(swept):
    messy = "\n" + SWEEP.replace("alpha", "Alpha ").replace("grid", "Grid").replace(
        "[vary]", "[VARY]"
    )
    Path("w.toml").write_bytes(messy.replace("\n", "\r\n").encode("utf-8-sig"))
    assert sweep("w.toml", progress=False).equals(swept)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("replicats = 3", "did you mean replicates"),
        ("[vary]\nalpah = [1]", "did you mean alpha"),
        ("[vary]\nunits = [8]", "did you mean train.units"),
        ("[vary]\nalpha = [0.5, 1.5]", "alpha = 1.5"),
        ("[vary]\nalpha = []", "alpha"),
        ("[vary]\nalpha = 0.5", "alpha needs a list"),
        ("[vary]\nalpha = [0.5, 0.5]", "twice"),
        ("[vary]\nalpha = {from = 0, to = 1, step = 0.3}", "do not land on 1"),
        ("[vary]\nalpha = {from = 1, to = 0, step = 0.5}", "backward"),
        ("[vary]\nalpha = {from = 0, to = 1, step = 1e-12}", "past the limit"),
        (
            "replicates = 9999999\n[vary]\nalpha = {from = 0, to = 1, step = 0.01}",
            "1,009,999,899 runs",
        ),
        ("[vary]\nmap = ['gama', 'gone.txt']", "gone.txt"),
        ("[vary]\nbrain = ['sarsa', 'sarsa,random']\nforagers = [2, 1]", "foragers is only 1"),
        ("[fixed]\nalpha = 1\n[vary]\nalpha = [0]", "both fixed and varied"),
        ("[fixed]\nbrain = 'sarsa'\ntrain.units = 8", "sarsa is not a network"),
        ("design = 'sobol'\nsamples = 20\n[vary]\nalpha = {from = 0, to = 1}", "power of 2"),
        ("format_version = 2", "format_version"),
        ("seed = ", "line 2"),
    ],
)
def test_the_whole_file_is_checked_first(forager, text, cause):
    Path("s.toml").write_text(f"world = 'grid'\n{text}")
    status, _, err = forager("sweep", "s.toml", "--out", "s.csv")
    assert status and cause in err
    assert [file.name for file in Path().iterdir()] == ["s.toml"]


def test_a_map_named_like_a_formula_stays_text_and_runs_again(forager):
    Path("=cmd").write_text("S.F\n")
    row = sweep(world="grid", vary={"map": ["=cmd"]}, progress=False).iloc[0]
    assert row["map"] == "./=cmd"
    forager("run", "grid", "--map", row["map"], "--seed", row.seed, "--out", "again.csv")
    assert read("again.csv").reward.mean() == row.mean_reward


def test_brains_of_every_kind_share_one_header():
    vary = {
        "brain": ["random", f"sarsa,{OWN_BRAIN}"],
        "mean_intervals": [[3, 6, 9]],
        "obs_std": [None],
    }
    fixed = {"foragers": 2, "episodes": 1}
    rows = sweep(world="patches", record="episode", fixed=fixed, vary=vary, progress=False)
    assert rows.q_size.notna().tolist() == [False, False, True, False]
    assert rows.forager_brain.tolist() == ["random", "random", "sarsa", OWN_BRAIN]
    assert (rows.mean_intervals[0], rows.obs_std[0]) == ("3,6,9", "drawn")


def test_a_failed_run_is_reported_and_the_others_are_kept(forager):
    Path("b.py").write_text(
        "class Fussy:\n"
        "    def __init__(self, setup): self.alpha = setup.params.alpha\n"
        "    def act(self, observation): return 9 if self.alpha == 0.5 else 1\n"
    )
    Path("s.toml").write_text(SWEEP.replace("episodes = 30", "episodes = 1\nbrain = 'b.py:Fussy'"))
    for _ in range(2):
        status, _, err = forager("sweep", "s.toml", "--out", "s.csv")
        assert status and "25 of the runs failed" in err and "alpha = 0.5" in err and "Fussy" in err
    assert set(read("s.csv").alpha) == {0.1}
    assert read("s.failures.csv").run.tolist() == list(range(25, 50))
    with pytest.raises(FailedRunsError) as failure:
        sweep("s.toml", progress=False)
    assert len(failure.value.results) == 25


def test_an_edited_class_is_another_sweep(tmp_path):
    def run(action):
        fixed = {"brain": scripted(action), "episodes": 1}
        return sweep({"world": "grid", "fixed": fixed}, tmp_path / "s.csv", progress=False)

    assert run(1).equals(run(1))
    with pytest.raises(FileExistsError):
        run(2)


def test_training_settings_can_be_swept():
    fixed = {"episodes": 2, "train": {"iterations": 2, "worlds": 12}}
    rows = sweep(
        world="patches", fixed=fixed, vary={"train.units": [4, 8]}, workers=1, progress=False
    )
    seed = rows.seed[1]
    brain = train(seed=seed, units=8, progress=False, **fixed["train"]).checkpoint
    model = trained(PatchModel(checkpoint=brain, episodes=2, rng=seed))
    assert model.history.reward.mean() == rows.mean_reward[1] != rows.mean_reward[0]


@pytest.mark.parametrize("design", ["lhs", "sobol"])
def test_sensitivity_finds_the_parameter_that_matters(tmp_path, design):
    vary = {"food_reward": {"from": 0, "to": 100}, "phase1_episodes": {"from": 3, "to": 6}}
    spec = {
        "world": "grid",
        "design": design,
        "samples": 128,
        "fixed": {"map": "SF\n", "episodes": 3, "schedule": "two-phase"},
    }
    rows = sweep(spec, tmp_path / "s.csv", vary=vary, progress=False)
    assert set(rows.phase1_episodes) == {3, 4, 5, 6}
    indices = read(tmp_path / "s.sensitivity.csv").set_index("figure").loc["best_reward"]
    assert indices.S1.tolist() == pytest.approx([1, 0], abs=0.15)


def test_a_latin_hypercube_has_one_point_in_each_stratum():
    design = Sampled(
        Spec(world="grid", design="lhs", samples=20, vary={"alpha": {"from": 0, "to": 1}}),
        {"alpha": float},
    )
    design.begin(())
    assert np.sort([int(design[n]["alpha"] * 20) for n in range(20)]).tolist() == list(range(20))


@pytest.mark.parametrize(
    "file", sorted((ROOT / "batch_runs").glob("*.toml")), ids=lambda file: file.stem
)
def test_the_ready_sweep_files_are_sound(file):
    assert Plan(Spec(**read_toml(file)[0]), file.parent).runs > 10


@pytest.mark.parametrize("record", ["run", "episode"])
def test_plot(forager, record):
    Path("s.toml").write_text(f"record = '{record}'\n{SWEEP}")
    forager("sweep", "s.toml", "--out", "s.csv")
    assert forager("plot", "s.csv")[:2] == (0, "s.png\n")
    assert "--force" in forager("plot", "s.csv")[2]
    assert "no column rewrd" in forager("plot", "s.csv", "--y", "rewrd", "--force")[2]
    picture = Path("s.png").read_bytes()
    rows = read("s.csv")
    rows["seed"] = rows.pop("seed")  # a spreadsheet's user has moved a column
    rows.to_csv("s.csv", sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    assert forager("plot", "s.csv", "--force")[0] == 0
    assert Path("s.png").read_bytes() == picture
    assert "lower one first" in forager("plot", "s.csv", "--y-range", "0", "-9", "--force")[2]
    assert forager("plot", "s.csv", "--y-range", "-9", "0", "--force")[0] == 0
    assert Path("s.png").read_bytes() != picture
