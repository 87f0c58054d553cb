"""Nothing is lost, and nothing is silently wrong, when things go badly."""

import errno
import json
import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest

from forager_abm import GridModel, PatchModel, train
from forager_abm.analysis import Study
from tests.helpers import FORAGER, trained, wait_until

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


@posix
def test_ctrl_c_at_any_moment_neither_crashes_nor_spoils_the_run():
    script = """
import random, signal
from forager_abm import GridModel
model, armed = GridModel(episodes=6000, rng=0), False
model.run_episodes(1)
def interrupt(*_):
    if armed: raise KeyboardInterrupt
signal.signal(signal.SIGINT, interrupt)
signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
count = 0
while model.episode < 6000 and count < 1000:
    try:
        armed = True
        signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 6e-4))
        while model.running: model.run_episodes(1)
        armed = False
    except KeyboardInterrupt:
        armed, count = False, count + 1
model.run_episodes()
whole = GridModel(episodes=6000, rng=0)
whole.run_episodes()
assert count > 100 and model.history.equals(whole.history) and model.steps == whole.steps
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@posix
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM])
def test_a_run_has_its_name_to_itself_and_keeps_its_episodes_when_cut_short(forager, blow):
    command = [*FORAGER, "run", "grid", "--seed=1", "--episodes=9000000", "--out=run.csv"]
    ctrl_c = signal.SIG_IGN if blow == signal.SIGTERM else signal.SIG_DFL  # as in the background
    start = {"preexec_fn": lambda: signal.signal(signal.SIGINT, ctrl_c)}
    with Path("log").open("w") as log, subprocess.Popen(command, stdout=log, **start) as process:
        try:
            wait_until(lambda: Path("log").stat().st_size)
            status, _, err = forager("run", "grid", "--out=run.csv", "--force")
            assert status and "another command is writing" in err
        finally:
            process.send_signal(blow)
    kept = pd.read_csv("run.unfinished.csv")
    assert process.returncode and not Path("run.csv").exists()
    assert kept.head(500).equals(trained(GridModel(rng=1)).history)
    assert json.loads(Path("run.unfinished.record.json").read_text())["episodes_done"] == len(kept)


def test_a_failed_run_keeps_its_episodes(forager):
    Path("b.py").write_text(
        "class B:\n"
        "    left = 3\n"
        "    def act(self, observation): return 1 // self.left\n"
        "    def end_episode(self): self.left -= 1\n"
    )
    for name in ("run.unfinished.csv", "run.unfinished-2.csv"):
        status, _, err = forager("run", "grid", "--brain=b.py:B", "--out=run.csv")
        assert status and "ZeroDivisionError" in err and name in err
        assert len(pd.read_csv(name)) == 3


def test_a_failed_run_keeps_its_steps(forager):
    Path("b.py").write_text(
        "class B:\n"
        "    left = 250\n"
        "    def act(self, observation): return 0 // self.left\n"
        "    def learn(self, transition): self.left -= 1\n"
    )
    status, _, err = forager("run", "grid", "--brain=b.py:B", "--steps-out=steps.csv")
    assert status and "steps.unfinished.csv" in err and not Path("steps.csv").exists()
    assert len(pd.read_csv("steps.unfinished.csv")) == 250


def test_a_runs_record_repeats_it(forager):
    forager("run", "grid", "--map=cliff", "--brain=sarsa", "--episodes=9", "--out=run.csv")
    record = json.loads(Path("run.record.json").read_text())
    again = trained(GridModel(rng=record["seed"], **record["parameters"]))
    assert pd.read_csv("run.csv").equals(again.history)
    assert record["format_version"] == 1


def test_a_pipe_closed_as_windows_reports_it_loses_nothing(forager, monkeypatch):
    def closed(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    with Path(os.devnull).open("w") as console, monkeypatch.context() as windows:
        windows.setattr(console, "write", closed)
        windows.setattr(sys, "stdout", console)
        forager("run", "grid", "--episodes=9000", "--out=run.csv")
    assert len(pd.read_csv("run.csv")) == 9000


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    (blocked := tmp_path / "file").touch()
    homeless = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked / "home"))
    command = [*FORAGER, "run", "patches", "--brain=random", "--episodes=1", "--compile=always"]
    assert "Ep 1" in subprocess.check_output(command, env=os.environ | homeless, text=True)


@pytest.mark.filterwarnings("ignore:training ended without")
def test_a_checkpoint_brings_its_task_and_says_when_it_is_used_on_another(forager):
    slow = {"mean_intervals": (10, 20, 30), "max_steps_per_episode": 200}
    train(iterations=1, worlds=6, units=4, out="slow", progress=False, device="cpu", **slow)
    with warnings.catch_warnings(action="error"):
        model = PatchModel(checkpoint="slow", obs_std=0.5, episodes=1)
        study = Study(checkpoint="slow", brain="recurrent,oracle", episodes=2)
    assert sorted(model.patches["mean"]) == [10, 20, 30]
    assert study.trace("oracle").means.shape == (2, 200, 3)
    assert study.trace("oracle").means.max() == 30
    with pytest.warns(match="trained with another mean_intervals") as said:
        assert PatchModel(checkpoint="slow", mean_intervals="3,6,9").patches["mean"].max() == 9
    assert len(said) == 1
    with pytest.warns(match="trained with another push_cost"):
        costly = Study(push_cost=0.5, brain="recurrent", episodes=2, max_steps_per_episode=50)
    assert set(costly.trace("recurrent").rewards.flat) == {-0.5, 0, 0.5}
    with pytest.warns(match="trained with another map"):
        GridModel(brain="recurrent", map="maze")


def test_a_saved_table_brings_its_map(tmp_path):
    trained(GridModel(map="S.F\n", food_reward=7, episodes=50)).save_brain(tmp_path)
    assert trained(GridModel(checkpoint=tmp_path, episodes=1)).test_episode().reward[0] == 6
    assert GridModel(checkpoint=tmp_path, food_reward=9).food_reward == 9
