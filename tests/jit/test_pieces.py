"""A world is compiled once, for any brain and any crowd, also across processes."""

import os
import subprocess
import sys

from tests.helpers import ROOT

WORLD = """
import numpy as np
from forager_abm import compiled
@compiled
class Lane:
    actions = ("stay", "on")
    def __init__(self, setup):
        self.states, self.at, self.rng = 9, np.zeros(setup.foragers, int), setup.rng
    def reset(self):
        self.at[:] = 0
        print("reset")
    def state(self, forager):
        return self.at[forager]
    def step(self, actions):
        self.at += actions
        return np.array([7.0 * at for at in self.at]) + self.rng.random(len(actions)), self.at == 8
"""
SCRIPT = """
import sys
from forager_abm import compiled
from forager_abm.engine.run import Run
from forager_abm.jit import functions, separating
from forager_abm.params.composing import run_params

@compiled
class Brain:
    needs = ("features",)
    def act(self, observation):
        return {action}

separating.LARGE = 60_000
usual, made = functions.compile_function, set()
functions.compile_function = lambda one, *rest: made.add(one.__qualname__) or usual(one, *rest)
params = run_params("lane.py:Lane", brain=Brain, foragers={foragers}, episodes=2)
quick, slow = (Run(params, 0) for _ in "12")
quick.advance(compiles=True)
slow.advance(compiles=False)
assert quick.rows.tobytes() == slow.rows.tobytes() and separating._loaded
print(*made & {{"Lane.step", "Lane.reset", "Brain.act"}})
"""


def test_an_edit_to_the_brain_or_the_crowd_leaves_the_world_compiled(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT)}

    def compiled_in_a_new_process(**choices):
        command = [sys.executable, "-c", SCRIPT.format(**choices)]
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert printed.count("reset\n") >= 6
        return set(printed.split("\n")[-2].split())

    (tmp_path / "lane.py").write_text(WORLD)
    everything = {"Lane.step", "Lane.reset", "Brain.act"}
    assert compiled_in_a_new_process(action=1, foragers=2) == everything
    assert compiled_in_a_new_process(action=1, foragers=50) == set()
    assert compiled_in_a_new_process(action=0, foragers=3) == {"Brain.act"}
