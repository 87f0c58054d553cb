"""Sweeps of any Mesa model."""

import random
import subprocess
import sys
from pathlib import Path

import mesa
import numpy as np
import pandas as pd
import pytest
from mesa import examples
from mesa.experimental.scenarios import Scenario

from forager_abm import GridModel, sweep
from tests.helpers import FORAGER, trained

SMALL = {"width": 6, "height": 6}
SWEPT = {
    "BoltzmannWealth": (SMALL, {"n": [5, 20]}),
    "EpsteinCivilViolence": (
        SMALL | {"cop_vision": 2, "citizen_vision": 2},
        {"legitimacy": [0.1, 0.9]},
    ),
    "PdGrid": (SMALL, {"activation_order": ["Random", "Simultaneous"]}),
    "Schelling": (SMALL, {"density": [0.3, 0.8]}),
    "SugarscapeG1mt": ({"initial_population": 30}, {"vision_max": [3]}),
    "VirusOnNetwork": ({}, {"num_nodes": [8, 20]}),
    "WolfSheep": (SMALL | {"initial_sheep": 9, "initial_wolves": 3}, {"grass": [False, True]}),
}
REFUSED = {
    "BoidFlockers": "give it a self.datacollector",
    "ConwaysGameOfLife": "give it a self.datacollector",
    "MultiLevelAllianceModel": "has only Network",
}


def directly(cls, values, seed):
    """As Mesa's documentation makes one."""
    members = vars(__import__(cls.__module__, fromlist=["model"])).values()
    for scenario in members:
        if isinstance(scenario, type) and Scenario in scenario.__bases__:
            inside = {name: values.pop(name) for name in list(values) if hasattr(scenario, name)}
            return cls(scenario=scenario(rng=seed, **inside), **values)
    return cls(rng=seed, **values)


@pytest.mark.parametrize("name", examples.__all__)
def test_each_of_mesas_examples_gives_the_rows_of_a_direct_run_or_is_refused(name, recwarn):
    spec = {"model": f"mesa.examples:{name}", "steps": 4, "record": "step"}
    if name in REFUSED:
        with pytest.raises(ValueError, match=REFUSED[name]):
            sweep(spec)
        return
    fixed, vary = SWEPT[name]
    rows = sweep(spec, fixed=fixed, vary=vary, replicates=2, workers=1, progress=False)
    assert any("random.seed" in str(one.message) for one in recwarn) == (name == "VirusOnNetwork")
    [(varied, values)] = vary.items()
    assert rows.run.nunique() == 2 * len(values)
    for number, own in rows.groupby("run"):
        given = fixed | {varied: values[number // 2]}
        seed = int(own.seed.iloc[0])
        random.seed(seed if name == "VirusOnNetwork" else 0)  # its network ignores the model's seed
        model = directly(getattr(examples, name), given, seed)
        while model.running and model.steps < 4:
            model.step()
        expected = model.datacollector.get_model_vars_dataframe()
        assert own.step.iloc[-1] == model.steps
        np.testing.assert_array_equal(own[list(expected)].astype(float), expected.astype(float))


MODEL = """import random
import mesa
from agents import Walker

class Walk(mesa.Model):
    def __init__(self, N=1, strides=(1,), drift=0, rng=None):
        super().__init__(rng=rng)
        Walker.create_agents(self, N)
        self.strides, self.drift = strides, drift
        self.datacollector = mesa.DataCollector({
            "far": lambda m: sum(agent.x for agent in m.agents), "made": lambda m: len(Walker.made),
            "N": lambda m: len(m.agents), "mood": lambda m: "=calm", "all": lambda m: [1, 2],
        }, agent_reporters={"x": "x", "drift": lambda a: a.model.drift, "way": lambda a: [a.x]})
    def step(self):
        assert self.drift >= 0, "no going back"
        self.agents.do("step")
        self.datacollector.collect(self)
"""
AGENTS = """import random
import mesa

class Walker(mesa.Agent):
    made = []
    def __init__(self, model):
        super().__init__(model)
        self.x = 0
        self.made.append(1)
    def step(self):
        self.x += sum(self.model.strides) + self.model.drift + random.random() / 100
"""
WALK = 'model = "src/walk.py:Walk"\nsteps = 10\n'


@pytest.fixture
def walk(forager):
    Path("src").mkdir()
    Path("src/walk.py").write_text(MODEL)
    Path("src/agents.py").write_text(AGENTS)

    def run(text, *flags):
        Path("s.toml").write_text(text)
        return forager("sweep", "s.toml", "--out", "s.csv", *flags)

    return run


def test_a_model_in_files_of_its_own(walk, forager):
    text = WALK + "replicates = 2\n[fixed]\nstrides = [1, 2]\n[vary]\nn = [1, 3]"
    state = random.getstate()
    status, _, err = walk(text)
    assert status == 0 and "reporter all is left out" in err and random.getstate() == state
    rows, summary = pd.read_csv("s.csv"), Path("s.summary.csv").read_bytes()
    assert ",".join(rows) == "run,replicate,seed,N,step,far,made,N_reported,mood"
    assert summary.startswith(b"setting,N,step,far,far_low,far_high,far_n,made,")
    assert rows.far.astype(int).tolist() == [30, 30, 90, 90] and rows.far.is_unique
    assert rows.made.tolist() == [1, 1, 3, 3] and rows.mood[0] == "./=calm"
    assert forager("plot", "s.csv", "--y", "far")[0] == 0
    Path("s.summary.csv").unlink()
    assert "already finished" in walk(text)[2] and Path("s.summary.csv").read_bytes() == summary
    Path("src/agents.py").write_text(AGENTS.replace("+=", "-="))
    assert "--force" in walk(text)[2]
    assert walk(text, "--force")[0] == 0 and pd.read_csv("s.csv").far.equals(-rows.far)


def test_a_setting_that_raises_fails_alone(walk):
    status, _, err = walk(WALK + "[vary]\ndrift = [-1, 1]")
    assert status == 1 and "no going back" in err and "walk.py, line 15" in err
    assert pd.read_csv("s.csv").drift.tolist() == [1]


@pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX signal")
def test_a_killed_sweep_carries_on_to_the_same_bytes(walk):
    fatal = "        if self.drift == 2 and os.path.exists('fatal'): os.kill(os.getpid(), 9)\n"
    Path("src/walk.py").write_text("import os\n" + MODEL + fatal)
    text = WALK + "replicates = 9\nrecord = 'step'\nagents = true\n[vary]\ndrift = [0, 1, 2, 3]"
    walk(text, "--workers=1")
    whole = {file: file.read_bytes() for file in Path().glob("s.*csv")}
    for file in Path().glob("s.*[vn]"):
        file.unlink()
    Path("fatal").touch()
    assert subprocess.run([*FORAGER, "sweep", "s.toml", "--out=s.csv"]).returncode == -9
    Path("fatal").unlink()
    status, _, err = walk(text)
    assert status == 0 and " 0/36" not in err
    assert {file: file.read_bytes() for file in Path().glob("s.*csv")} == whole
    assert whole[Path("s.agents.csv")].count(b"\n") == 1 + 36 * 10


@pytest.mark.parametrize(("record", "steps"), [("run", [10]), ("step", range(1, 11))])
def test_agent_reporters_get_a_file_of_their_own(walk, record, steps):
    text = WALK + f"record = '{record}'\nagents = true\n[fixed]\nN = 2\n[vary]\ndrift = [0, 2]"
    status, _, err = walk(text)
    assert status == 0 and "reporter way is left out" in err
    rows, written = pd.read_csv("s.agents.csv"), Path("s.agents.csv").read_bytes()
    assert ",".join(rows) == "run,replicate,seed,drift,step,agent_id,x,drift_reported"
    expected = [[d, step, who, step * (1 + d)] for d in (0, 2) for step in steps for who in (1, 2)]
    assert rows[["drift", "step", "agent_id", "x"]].astype(int).to_numpy().tolist() == expected
    Path("s.agents.csv").unlink()
    assert "already finished" in walk(text)[2] and Path("s.agents.csv").read_bytes() == written
    assert walk(text.replace("true", "false"), "--force")[0] == 0
    assert not Path("s.agents.csv").exists()


def test_reporters_for_one_type_of_agent_share_its_row(tmp_path):
    class Sheep(mesa.Agent):
        size, wool = 2, 7

    class Wolf(mesa.Agent):
        size, teeth = 3, 42

    class Farm(mesa.Model):
        def __init__(self, rng=None):
            super().__init__(rng=rng)
            Sheep(self), Wolf(self)
            by_type = {Sheep: {"wool": "wool"}, Wolf: {"size": "teeth"}}
            self.datacollector = mesa.DataCollector(None, {"size": "size"}, by_type)
            self.datacollector.collect(self)

    with pytest.raises(ValueError, match="agents needs out"):
        sweep(model=Farm, steps=0, agents=True)
    sweep(model=Farm, steps=0, agents=True, out=tmp_path / "s.csv", progress=False)
    lines = (tmp_path / "s.agents.csv").read_text().splitlines()
    assert [line.split(",", 4)[-1] for line in lines] == [
        "agent_id,size,agent_type,wool,Wolf_size",
        "1,2,Sheep,7,",
        "2,3,Wolf,,42",
    ]


def test_a_range_is_of_fractions_if_written_so(walk):
    ranges = "[vary]\ndrift = {from = 0.0, to = 1.0}\nN = {from = 1, to = 2}"
    walk(WALK + "design = 'lhs'\nsamples = 16\n" + ranges)
    rows = pd.read_csv("s.csv")
    assert rows.drift.is_unique and set(rows.N) == {1, 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WALK + "[vary]\ndrfit = [1]", "did you mean drift"),
        (WALK + "[vary]\nrng = [1]", "seed and replicates"),
        (WALK + "[fixed]\ndrift = -1", "no going back"),
        (WALK + "world = 'grid'", "a world, or else a model"),
        (WALK + "record = 'episode'", "only for a sweep of a world"),
        (WALK + "test_episodes = 1", "only for a sweep of a world"),
        ("world = 'grid'\nsteps = 3", "only for a sweep of a model"),
        ("world = 'grid'\nagents = true", "only for a sweep of a model"),
        ("model = 'mesa.examples:PdGrid'\nsteps = 0\nagents = true", "no agent reporters"),
        ("model = 'src/walk.py:Walk'", "steps is missing"),
        ("model = 'src/walk.py:Run'", "no class Run"),
        ("model = 'src/walk.py:Walker'", "subclass of mesa.Model"),
        ("model = 'mesa.examples.Schelling'", "module:ClassName"),
        (
            "model = 'mesa.examples:Schelling'\nsteps = 1\n[fixed]\ndensty = 1",
            "did you mean density",
        ),
        (WALK + "design = 'search'\nsamples = 9\n[vary]\nN = [1, 2]", "maximize and minimize"),
        (WALK + "design = 'search'\nsamples = 9\nmaximize = 'fr'\n[vary]\nN = [1]", "mean far"),
    ],
)
def test_mistakes_are_refused_before_any_run(walk, text, cause):
    status, _, err = walk(text)
    assert status and cause in err and not Path("s.csv.partial").exists()


def test_a_number_in_quotes_is_a_number_where_one_is_declared():
    spec = {"model": examples.Schelling, "steps": 0}
    assert sweep(spec, fixed={"width": "3", "density": "1"}, progress=False).population[0] == 60


class Unseeded(mesa.Model):
    def __init__(self):
        super().__init__()
        draws = {"plain": self.random.random(), "numpy": self.rng.random()}
        self.datacollector = mesa.DataCollector(
            {name: (lambda _, one=one: one) for name, one in draws.items()}
        )
        self.datacollector.collect(self)


class Forgetful(Unseeded):
    def __init__(self, seed=None):
        super().__init__()


@pytest.mark.parametrize("cls", [Unseeded, Forgetful])
def test_a_model_that_passes_no_seed_on_is_seeded_before_it_draws(cls):
    rows = sweep(model=cls, steps=0, replicates=3, progress=False)
    assert rows.plain.tolist() == [random.Random(seed).random() for seed in rows.seed]
    assert rows.numpy.tolist() == [np.random.default_rng(seed).random() for seed in rows.seed]


def test_a_model_with_a_seed_of_its_own_is_refused():
    class Stubborn(mesa.Model):
        def __init__(self, rng=None):
            super().__init__(rng=42)
            self.datacollector = mesa.DataCollector({"steps": "steps"})

    with pytest.raises(ValueError, match="the same seed in every replicate"):
        sweep(model=Stubborn, steps=1)


class Cooling(GridModel):
    def __init__(self, cooling=1.0, **parameters):
        super().__init__(**parameters)
        self.cooling = cooling

    def step(self):
        super().step()
        self.alpha *= self.cooling


def test_a_subclass_of_our_model_runs_to_its_end(tmp_path):
    (tmp_path / "map.txt").write_text("S..\n#.F\n")
    fixed = {"episodes": 6, "episodes_per_step": 2, "map": tmp_path / "map.txt", "epsilon": 0.3}
    rows = sweep(model=Cooling, fixed=fixed, vary={"cooling": [0, 1]}, progress=False)
    for row in rows.itertuples():
        model = trained(Cooling(row.cooling, rng=row.seed, **fixed))
        assert (row.step, row.episode) == (3, 6)
        assert row.last_episode_reward == model.history.reward.iloc[-1]
