"""Users' worlds, brains and models give the same rows wherever they run."""

import random
import subprocess
import sys
from contextlib import ExitStack

import mesa
import numpy as np
import pandas as pd
import psutil
import pytest

from benchmarks.serving import free_port
from examples.windy import Windy
from forager_abm import ForagerModel, sweep
from forager_abm.sweeps.shipping import pack
from tests.helpers import ROOT, trained, wait_until
from tests.sweeps.test_model_sweeps import AGENTS, MODEL

LEAKY = """import random
import numpy as np

TRIED = np.zeros(4)

class Leaky:
    table = np.zeros(4)
    def __init__(self, setup, boldness=0.0):
        self.boldness = boldness
    def act(self, observation):
        luck = np.random.random(4) + random.random() * np.arange(4)
        return int(np.argmax(self.boldness * luck + self.table - TRIED))
    def learn(self, move):
        self.table[move.action] += move.reward / 100
        TRIED[move.action] += 0.1
"""
SWAMP = """from forager_abm import Grid

class Swamp(Grid):
    letters = Grid.letters + "M"
    def __init__(self, setup, depth=1.0):
        super().__init__(setup)
        self.depth = depth
    def step(self, actions):
        rewards, terminated = super().step(actions)
        return rewards - self.depth * (self.terrain[self.cells] == ord("M")), terminated
"""
exec(LEAKY, NOTEBOOK := {"__name__": "__main__"})
SLOW = {"episodes": 3, "max_steps_per_episode": 1_000_000}  # so workers start at once
CORRIDOR = f"{ROOT / 'examples/corridor.py'}:Corridor"


class Counting(mesa.Model):
    def __init__(self, size=1, rng=None):
        super().__init__(rng=rng)
        SIZES.append(size * self.random.random())
        self.datacollector = mesa.DataCollector({"total": lambda model: sum(SIZES)})
        self.datacollector.collect(self)


SIZES = [0.5]
BRAINS = {"brain": ["brain.py:Leaky", NOTEBOOK["Leaky"]], "boldness": [0.5, 2.0]}
SWEEPS = {
    "swamp": {
        "world": "swamp.py:Swamp",
        "fixed": SLOW | {"map": "mud.txt"},
        "vary": BRAINS | {"depth": [0, 9]},
    },
    "corridor": {"world": CORRIDOR, "fixed": SLOW, "vary": {"length": [3, 5]}},
    "walk": {"model": "walk.py:Walk", "steps": 3, "vary": {"N": [1, 2]}, "timeout": 30},
    "counting": {"model": Counting, "steps": 0, "vary": {"size": [1, 2]}},
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    files = {"brain.py": LEAKY, "swamp.py": SWAMP, "walk.py": MODEL, "agents.py": AGENTS}
    for name, text in (files | {"mud.txt": "SM.\n.MF\n"}).items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def swept(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda name, **where: sweep(SWEEPS[name], replicates=2, progress=False, **where)


def test_each_run_starts_afresh_and_equals_a_direct_one(swept):
    states = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    rows = swept("swamp", workers=1)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == states  # noqa: NPY002
    assert rows.mean_reward[:8].tolist() == rows.mean_reward[8:].tolist()
    assert rows.mean_reward.nunique() > 4 and not NOTEBOOK["TRIED"].any()
    for row in rows[:8].itertuples():
        own = {"brain": row.brain, "boldness": row.boldness, "depth": row.depth, "rng": row.seed}
        model = ForagerModel(world="swamp.py:Swamp", map="mud.txt", **SLOW, **own)
        assert trained(model).history.reward.mean() == row.mean_reward
    assert swept("counting").total.between(0.5, 2.5).all() and SIZES == [0.5]
    pd.testing.assert_frame_equal(swept("swamp", workers=2), rows)


def test_a_table_that_a_file_draws_at_random_is_always_the_same(tmp_path):
    text = "import numpy as np\nclass B:\n    q = np.random.random((100, 4))\n"
    text += "    def act(self, observation): return self.q[observation.state].argmax()\n"
    tables = []
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(text)
        tables.append(ForagerModel(world="grid", brain=f"{tmp_path / name}.py:B").q_table())
    assert tables[0].equals(tables[1])


def test_dask_with_no_shared_disk(swept, tmp_path):
    port, local = (
        free_port(),
        ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"],
    )
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    worker = ["worker", address, "--nthreads=2", "--no-nanny"]
    with ExitStack() as cluster:
        for command in (["scheduler", f"--port={port}"], worker):
            process = cluster.enter_context(
                subprocess.Popen([*dask, *command, *local], cwd=tmp_path)
            )
            cluster.callback(process.kill)
        expected = {name: swept(name, workers=1) for name in SWEEPS}
        wait_until(lambda: any(link.laddr.port == port for link in psutil.net_connections()))
        for name, rows in expected.items():
            pd.testing.assert_frame_equal(swept(name, scheduler=address), rows)


def test_a_subclass_of_a_compiled_class_is_still_compiled_in_a_worker():
    ask = "import pickle, sys, forager_abm.jit as jit; "
    ask += "sys.exit(not jit.is_compiled(pickle.load(sys.stdin.buffer)))"
    assert subprocess.run([sys.executable, "-c", ask], input=pack(Windy)).returncode == 0
