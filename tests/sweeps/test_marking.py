"""Marking by sweep: whatever one hand-in does, the others are marked."""

import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from forager_abm import GridModel, sweep
from tests.helpers import OWN_BRAIN, ROOT, trained

GOOD = (ROOT / "examples/my_brain.py").read_text().replace("ExpectedSarsa", "Brain")
PLAIN = GOOD.replace("@compiled", "")
ACT = "import os, sys\nclass Brain:\n    def act(self, observation):\n        {}\n"
ENDLESS = """from forager_abm import compiled
@compiled
class Brain:
    def __init__(self, setup):
        self.rng = setup.rng
    def act(self, observation):
        while self.rng.random() < 2:
            pass
        return 0
"""
BROKEN = {
    "typo": ("class Brain\n", "SyntaxError"),
    "misnamed": ("class Brian: pass\n", "no class Brain"),
    "raises": (ACT.format("return 1 / 0"), "ZeroDivisionError"),
    "asks": (ACT.format("return int(input())"), "EOFError"),
    "greedy": (ACT.format("return bytearray(10**15)"), "MemoryError"),
    "quits": ("import sys\nsys.exit(0)\n", "SystemExit"),
    "vanishes": (ACT.format("os._exit(3)"), "status 3"),
    "loops": (ACT.format("while True: pass"), "timeout of 1.5 s (homework/loops.py, in act)"),
    "loops_compiled": (ENDLESS, "timeout of 1.5 s"),
}
ANSWER = """from forager_abm.brains.dyna_q import DynaQ
class Brain(DynaQ):
    def __init__(self, setup):
        super().__init__(setup, initial_q=100)
        self.planning_steps, self.schedule.alpha, self.schedule.epsilon = 50, 1.0, 0.0
"""
MARKING = """world = "grid"
timeout = 1.5
test_episodes = 3
[fixed]
episodes = 20
map = "S..\\n#.F"
[vary]
brain = ["homework/*.py:Brain", "random"]
"""


def test_each_broken_hand_in_is_one_failure_and_the_rest_are_marked(forager):
    (folder := Path("course/homework")).mkdir(parents=True)
    for name, (text, _) in BROKEN.items():
        (folder / f"{name}.py").write_text(text)
    (folder / "Doe, Jo.py").write_bytes(PLAIN.replace("\n", "\r\n").encode("utf-8-sig"))
    (folder / "zed.py").write_text(PLAIN + "print('hello')\n")
    Path("course/marks.toml").write_text(MARKING)
    status, _, err = forager("sweep", "course/marks.toml", "--out", "m.csv", "--workers", 1)
    assert status == 1 and "9 of the runs failed" in err
    reasons = pd.read_csv("m.failures.csv").set_index("brain").error
    assert len(reasons) == len(BROKEN)
    for name, (_, reason) in BROKEN.items():
        assert reason in reasons[f"homework/{name}.py:Brain"]
    marks = pd.read_csv("m.csv")
    assert marks.brain.tolist() == ["homework/Doe, Jo.py:Brain", "homework/zed.py:Brain", "random"]
    assert marks.test_reward[0] == marks.test_reward[1] == 98
    assert forager("plot", "m.csv", "--y", "test_reward")[0] == 0


@pytest.mark.parametrize(
    "meddling",
    [
        "np.ndim = None",
        "np.seterr(all='raise')",
        "import warnings; warnings.simplefilter('error')",
        "import forager_abm.worlds.grid as g; g.Grid.arrive = lambda s, c, t, h: (t, 5.0, False)",
    ],
)
def test_what_one_hand_in_changes_does_not_reach_the_next(tmp_path, meddling):
    (tmp_path / "a.py").write_text(f"{PLAIN}\n{meddling}")
    (tmp_path / "b.py").write_text(f"{PLAIN}\nnp.ndim(np.ones(1) / 0)")
    brains = {"brain": [f"{tmp_path}/*.py:Brain"]}
    rows = sweep(world="grid", fixed={"episodes": 3}, vary=brains, workers=1, progress=False)
    alone = trained(GridModel(brain=OWN_BRAIN, episodes=3, rng=rows.seed[1]))
    assert rows.mean_reward[1] == alone.history.reward.mean()


def test_well_behaved_runs_share_one_process(tmp_path, monkeypatch):
    (tmp_path / "a.py").write_text(GOOD)
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(a) or start(*a, **k))
    usual = {"timeout": 60, "replicates": 3, "workers": 1, "progress": False}
    sweep(world="grid", vary={"brain": [f"{tmp_path}/*.py:Brain"]}, **usual)
    sweep(model="mesa.examples:Schelling", steps=1, **usual)
    assert sum("own.serve" in str(one) for one in started) == 2


def test_the_courses_homework_can_earn_full_marks(tmp_path, capsys):
    shutil.copytree(ROOT / "examples/homework", tmp_path, dirs_exist_ok=True)
    (tmp_path / "hand-ins/typo.py").write_text("class Brain\n")
    (tmp_path / "hand-ins/answer.py").write_text(ANSWER)
    runpy.run_path(str(tmp_path / "mark.py"), run_name="__main__")
    _, answer, starter, typo, reason = map(str.split, capsys.readouterr().out.splitlines())
    assert answer[1:] == ["5", "5", "5", "15"] and starter[-1] == typo[-1] == "0"
    assert reason[0] == "hand-ins/typo.py:Brain" and "SyntaxError:" in reason


def test_test_reward_is_the_mean_of_a_models_test_episodes(tmp_path):
    fixed = {"episodes": 60, "slip": 0.2, "map": "S..\n#.F"}
    spec = {"world": "grid", "fixed": fixed, "replicates": 2, "test_episodes": 7}
    rows = sweep(spec, tmp_path / "s.csv", progress=False)
    for row in rows.itertuples():
        model = trained(GridModel(rng=row.seed, **fixed))
        assert row.test_reward == np.mean([model.test_episode().reward[0] for _ in range(7)])
        assert row.mean_reward == model.history.reward.mean()
    summary = pd.read_csv(tmp_path / "s.summary.csv")
    assert summary.test_reward[0] == pytest.approx(rows.test_reward.mean())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[vary]\nbrain = ['nowhere/*.py:Brain']", "no file fits nowhere/*.py"),
        ("[fixed]\nbrain = '*.py:Brain'", "under [vary]"),
        ("[vary]\nbrain = ['*.py:Brain']\nalpha = [1, 2]", "alpha = 2"),
        ("[vary]\nbrain = ['typo.py:Brain']", "SyntaxError"),
        ("timeout = 0", "timeout"),
    ],
)
def test_the_markers_own_mistakes_stop_the_sweep(forager, text, cause):
    Path("typo.py").write_text("class Brain\n")
    Path("s.toml").write_text(f"world = 'grid'\n{text}")
    status, _, err = forager("sweep", "s.toml", "--out", "s.csv")
    assert status and cause in err and not Path("s.csv").exists()
