import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from forager_abm import GridModel
from tests.helpers import FORAGER, OWN_BRAIN, trained


def test_a_run_prints_gamas_lines_and_writes_the_history(forager):
    status, out, err = forager("run", "grid", "--seed=0", "--alpha", "0.2", "--out", "deep/run.csv")
    history = trained(GridModel(alpha=0.2, rng=0)).history
    assert status == 0
    assert pd.read_csv("deep/run.csv").equals(history)
    row = history.iloc[380]
    assert out.splitlines()[380] == (
        f"Ep 381 | Steps: {row.steps} | Reward: {row.reward:.0f} | Eps: 0.149 "
        f"| Q-size: {row.q_size} | Found: true"
    )
    assert "total_regret" in err and "optimal_from" in err


def test_results_are_replaced_only_when_asked(forager):
    Path("run.csv").write_text("mine")
    status, _, err = forager("run", "grid", "--out", "run.csv")
    assert status and "--force" in err
    assert Path("run.csv").read_text() == "mine"
    assert forager("run", "grid", "--out", "run.csv", "--force")[0] == 0
    assert len(pd.read_csv("run.csv")) == 500


def test_a_closed_pipe_loses_no_results(tmp_path):
    command = [*FORAGER, "run", "grid", "--episodes=20000", f"--out={tmp_path / 'run.csv'}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        run.stdout.close()
        assert b"Traceback" not in run.stderr.read()
    assert len(pd.read_csv(tmp_path / "run.csv")) == 20_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run grid --alpha 2", "alpha"),
        ("run grid --gamma nan", "gamma"),
        ("run grid --episodes 1.5", "episodes"),
        ("run grid --alpah 0.2", "alpah"),
        ("run grid --map missing.txt", "missing.txt"),
        ("run grid --brain missing.py:Mine", "missing.py"),
        ("run grid --out .", "not a plain file"),
        ("app --port 99999", "port"),
        ("run grid --seed=-1", "seed"),
        ("run grid --brain random --save-brain kept", "tabular"),
        ("run patches --checkpoint grid", "grid world"),
        ("solve --foragers 2", "lone forager"),
        ("train patches --out x --units 0", "units"),
        ("analyze --out x --episodes 0", "episodes"),
        ("sweep missing.toml --out x.csv", "missing.toml"),
        ("plot missing.csv", "missing.csv"),
    ],
)
def test_a_mistake_gets_a_message(forager, arguments, cause):
    status, _, err = forager(*arguments.split())
    assert status and cause in err


def test_a_students_brain_and_its_mistakes(forager):
    assert forager("run", "patches", "--brain", OWN_BRAIN, "--episodes", 1)[0] == 0
    Path("bad.py").write_text("class Bad:\n    def act(self, observation):\n        return 1 / 0\n")
    status, _, err = forager("run", "grid", "--brain", "bad.py:Bad")
    assert status and "brain Bad raised ZeroDivisionError: division by zero (bad.py, line 3)" in err


def test_solve(forager):
    _, out, _ = forager("solve", "--map", "cliff", "--food-reward=-2", "--json")
    assert json.loads(out)["start_value"] == -14


def test_a_brain_is_saved_and_loaded(forager):
    forager("run", "grid", "--save-brain", "kept", "--seed", 0)
    _, out, _ = forager("run", "grid", "--checkpoint", "kept", "--epsilon", 0, "--episodes", 1)
    assert "Reward: 83" in out


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numpy"),
        ("run grid --help", "numba"),
        ("run grid", "torch"),
        ("run patches --episodes=1", "torch"),
    ],
)
def test_a_command_imports_no_more_than_it_needs(arguments, unwanted):
    script = f"""
import sys
from forager_abm.cli import main
assert main({arguments.split()}) == 0
assert {unwanted!r} not in sys.modules"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
