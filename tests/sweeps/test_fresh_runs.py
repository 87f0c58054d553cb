"""No run of a sweep affects another, wherever its code keeps its state."""

import json
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

import mesa
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from forager_abm import Learner, sweep
from forager_abm.sweeps import executors

# For each place: what stands at the top of the file, and an expression that changes and reads it.
PLACES = {
    "global": ("N = 0\ndef up():\n    global N\n    N += 1\n    return N", "up()"),
    "new global": (
        "def new():\n    global M\n    M = globals().get('M', 0) + 1\n    return M",
        "new()",
    ),
    "list": ("SEEN = []", "SEEN.append(0) or len(SEEN)"),
    "alias": ("A = [0]\nB = {'a': A}", "A.append(0) or len(B['a'])"),
    "view": ("T = np.zeros(4)\nV = T[1:]", "V.__iadd__(1).sum() + T.sum()"),
    "class": ("class K:\n    n = 0", "setattr(K, 'n', K.n + 1) or K.n"),
    "new in class": ("class J: pass", "setattr(J, 'n', getattr(J, 'n', 0) + 1) or J.n"),
    "instance": (
        "class I:\n    __slots__ = ('n',)\ni = I(); i.n = 0",
        "setattr(i, 'n', i.n + 1) or i.n",
    ),
    "default": ("def d(x=[]):\n    x.append(0)\n    return len(x)", "d()"),
    "keyword": ("def k(*, x={}):\n    x[len(x)] = 0\n    return len(x)", "k()"),
    "attribute": ("def f():\n    f.n = getattr(f, 'n', 0) + 1\n    return f.n", "f()"),
    "closure": (
        "def make():\n    n = 0\n    def go():\n        nonlocal n\n        n += 1\n"
        "        return n\n    return go\ngo = make()",
        "go()",
    ),
    "count": ("ids = itertools.count(5, 2)", "next(ids)"),
    "partial": ("p = functools.partial(lambda x: x.append(0) or len(x), [])", "p()"),
    "method": ("tally = collections.Counter()\nadd = tally.update", "add('x') or tally['x']"),
    "cache": ("@functools.cache\ndef once():\n    return random.random()", "once()"),
    "property": (
        "class P:\n    @property\n    def n(self, x=[]):\n        return x.append(0) or len(x)",
        "P().n",
    ),
    "hidden draw": ("DRAW = {'u': np.random.normal}", "DRAW['u']() + getattr(random, 'random')()"),
    "beside": ("import beside", "beside.BAG.append(0) or len(beside.BAG)"),
    "imported late": (
        "def late():\n    from late import BAG\n    return BAG.append(0) or len(BAG)",
        "late()",
    ),
    "generator": ("g = (n * n for n in range(10**6))", "next(g)"),
    "cycle": ("turns = itertools.cycle([1, 2, 3, 4, 5])", "next(turns)"),
    "environment": (
        "import os",
        "os.environ.update(TALLY=os.environ.get('TALLY', '') + 'a') or len(os.environ['TALLY'])",
    ),
    "library": ("", "setattr(np, 'tally', getattr(np, 'tally', 0) + 1) or np.tally"),
}
NEED_NEW_PROCESSES = {"generator", "cycle", "library", "environment"}
MODEL = """import collections, functools, itertools, random
import mesa
import numpy as np
{top}
class Model(mesa.Model):
    def __init__(self, scale=1, rng=None):
        super().__init__(rng=rng)
        self.scale, self.values = scale, []
        self.datacollector = mesa.DataCollector({{
            f"x{{n}}": lambda model, n=n: float(model.values[n]) for n in range({count})
        }})
    def step(self):
        for _ in range(self.scale):
            self.values = [{expressions}]
        self.datacollector.collect(self)
"""
ALONE = """import json, os, random, sys
import mesa, numpy as np
for line in sys.stdin:
    if not os.fork():
        folder, scale, seed = json.loads(line)
        sys.path.insert(0, folder)
        from model import Model
        random.seed(seed), np.random.seed(seed)
        model = Model(scale, seed)
        model.step(), model.step()
        print(json.dumps(list(map(float, model.values))), flush=True)
        os._exit(0)
    os.wait()
"""

pytestmark = pytest.mark.filterwarnings("ignore:.*draws from the global generator")


@pytest.fixture(scope="module")
def alone():
    """Makes a run by hand, in a process that has made no other."""
    if sys.platform != "linux":
        pytest.skip("the reference forks")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-W", "ignore", "-c", ALONE], **pipes) as process:

        def run(*job):
            print(json.dumps(job), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield run


def write_model(folder, places):
    tops, expressions = zip(*map(PLACES.get, places), strict=True)
    parts = {"top": "\n".join(tops), "expressions": ", ".join(expressions), "count": len(places)}
    (folder / "model.py").write_text(MODEL.format(**parts))
    for name in ("beside", "late"):
        (folder / f"{name}.py").write_text("BAG = []\n")
    return f"{folder / 'model.py'}:Model"


def swept(model, **options):
    return sweep(
        model=model, steps=2, replicates=2, vary={"scale": [1, 2]}, progress=False, **options
    )


def assert_each_as_alone(rows, folder, alone):
    for _, row in rows.iterrows():
        assert row.filter(like="x").tolist() == alone(str(folder), int(row.scale), int(row.seed))


COPYABLE = sorted(PLACES.keys() - NEED_NEW_PROCESSES)


@given(st.lists(st.sampled_from(COPYABLE), min_size=1, max_size=4, unique=True))
@example(COPYABLE)
@settings(max_examples=15)
@pytest.mark.filterwarnings("error:each run gets a new process")
def test_every_row_equals_that_run_made_alone(tmp_path_factory, alone, places):
    folder = tmp_path_factory.mktemp("model")
    assert_each_as_alone(swept(write_model(folder, places), workers=1), folder, alone)


@pytest.mark.parametrize("places", [["generator", "cycle", "list"], ["library", "environment"]])
def test_state_that_cannot_be_reset_gets_new_processes(tmp_path, alone, monkeypatch, places):
    monkeypatch.setattr(np, "tally", 0, raising=False)  # so that it is taken away afterwards
    with pytest.warns(match="each run gets a new process"):
        rows = swept(write_model(tmp_path, places), workers=1)
    assert_each_as_alone(rows, tmp_path, alone)


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Writes a model, and imports it as a script would."""
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda places: write_model(tmp_path, places) and import_module("model")
    for name in ("model", "beside", "late"):
        sys.modules.pop(name, None)


@pytest.mark.filterwarnings("error:each run gets a new process")
def test_an_imported_class_is_left_as_it_was_and_workers_agree(
    imported, tmp_path, alone, monkeypatch
):
    module = imported([place for place in COPYABLE if place not in ("imported late", "new global")])
    assert_each_as_alone(rows := swept(module.Model, workers=1), tmp_path, alone)
    assert (module.N, module.SEEN, module.d(), next(module.ids)) == (0, [], 1, 5)

    module = sys.modules.pop("model") and import_module("model")
    monkeypatch.setattr(executors, "_work_here", lambda *_: iter(()))
    pd.testing.assert_frame_equal(swept(module.Model, workers=2), rows)


def test_an_imported_generator_gets_new_processes_that_keep_an_edit(imported):
    module = imported(["generator", "global"])
    module.N = 100
    with pytest.warns(match="g holds a generator, which cannot be copied"):
        rows = swept(module.Model, workers=1)
    assert (rows.x0.tolist(), rows.x1.tolist()) == ([1, 1, 9, 9], [102, 102, 104, 104])


def reporting(draw, **members):
    def __init__(self, given=None, rng=None):
        mesa.Model.__init__(self, rng=rng)
        self.datacollector = mesa.DataCollector({"x": lambda _: draw(given)})
        self.datacollector.collect(self)

    return type(
        "Reporting", (mesa.Model,), {"__init__": __init__, "__module__": __name__} | members
    )


def xs(model, **options):
    return sweep(model=model, steps=0, replicates=3, progress=False, **options).x.tolist()


def explores(learner):
    return sum(learner.act("ant", 0) for _ in range(20))


DICE, LEGACY = np.random.default_rng(42), np.random.RandomState(42)
LEARNER = Learner("q-learning", 1000, epsilon=1, rng=0)
LOCK = threading.Lock()
DRAWS = {
    "generator": lambda _: DICE.random(),
    "its children": lambda _: DICE.spawn(1)[0].random(),
    "legacy": lambda _: LOCK.locked() + LEGACY.normal(),
    "a parameter": lambda given: given.random(),
    "a learner at the top": lambda _: explores(LEARNER),
    "a learner with no seed": lambda _: explores(Learner("q-learning", 1000, epsilon=1)),
}


@pytest.mark.filterwarnings("error:each run gets a new process")
@pytest.mark.parametrize("name", DRAWS)
def test_a_generator_that_outlives_a_run_follows_the_runs_seed(name):
    model, fixed = reporting(DRAWS[name]), {"given": np.random.default_rng(1)}
    assert len(set(first := xs(model, fixed=fixed))) == 3
    assert xs(model, fixed=fixed) == first


def test_a_model_that_no_seed_repeats_is_recorded_as_such(tmp_path):
    with pytest.warns(match="new process"), pytest.warns(match="seeds do not repeat Reporting"):
        draws = xs(reporting(lambda _: np.random.default_rng().random()), out=tmp_path / "s.csv")
    assert len(set(draws)) == 3
    assert json.loads((tmp_path / "s.record.json").read_text())["seeds_repeat"] is False


def test_a_list_that_a_brain_is_given_or_has_by_default_is_each_runs_own():
    class Hoarder:
        def __init__(self, setup, lent=None, default=[]):  # noqa: B006
            lent.append(0)
            default.append(0)
            self.action = len(lent) * len(default)  # 1 is to the right, where the food is

        def act(self, observation):
            return self.action

    fixed = {"brain": Hoarder, "lent": [], "map": ["SF"], "episodes": 1}
    assert sweep(world="grid", fixed=fixed, replicates=3, progress=False).mean_reward.eq(100).all()


READERS = {
    "a parameter": ("", "np.fromfile(data, sep=' ')[0]"),
    "a name in the code": ("", "int(open('numbers.txt').read())"),
    "at the top": ("N = int(open('numbers.txt').read())", "N"),
}


@pytest.mark.parametrize("way", READERS)
def test_a_sweep_is_not_finished_after_an_edit_to_its_data(forager, way):
    top, reading = READERS[way]
    Path("m.py").write_text(f"""import mesa, numpy as np
{top}
class M(mesa.Model):
    def __init__(self, data="", log="", rng=None):
        super().__init__(rng=rng)
        print("made", file=open(log, "a"))
        self.datacollector = mesa.DataCollector({{"x": lambda _: {reading}}})
        self.datacollector.collect(self)
""")
    data = 'data = "numbers.txt"' * (way == "a parameter")
    Path("s.toml").write_text(f'model = "m.py:M"\nsteps = 0\n[fixed]\nlog = "log.txt"\n{data}')
    Path("numbers.txt").write_text("7")
    command = "sweep", "s.toml", "--out=s.csv"
    assert forager(*command)[0] == 0
    assert "already finished" in forager(*command)[2]
    Path("numbers.txt").write_text("80")
    status, _, err = forager(*command)
    assert status and "--force" in err
    assert forager(*command, "--force")[0] == 0 and pd.read_csv("s.csv").x[0] == 80


def test_a_notebooks_class_is_the_same_after_it_has_moved_but_not_after_an_edit(tmp_path, capsys):
    text = """import mesa
class M(mesa.Model):
    weights: dict[str, Unknown] = {"a": {1, 2}}
    def __init__(self, rng=None):
        super().__init__(rng=rng)
        self.datacollector = mesa.DataCollector({"x": lambda _: len(self.weights["a"])})
        self.datacollector.collect(self)
"""

    def run(source):
        exec(source, cell := {"__name__": "__main__"})
        return xs(cell["M"], out=tmp_path / "s.csv")

    assert run(text) == run("\n\n" + text) == [2] * 3
    assert "already finished" in capsys.readouterr().err
    with pytest.raises(FileExistsError):
        run(text.replace("{1, 2}", "{1, 2, 3}"))


WITH_A_BRAIN = """import mesa
from forager_abm import Learner
SHARED = {"way": 0, "acts": 0}
class Brain:
    needs, extra = ("state",), [0]
    def act(self, observation):
        SHARED["acts"] += 1
        return SHARED["way"] + self.extra[0]
class M(mesa.Model):
    def __init__(self, way=0, rng=None):
        super().__init__(rng=rng)
        SHARED["way"], Brain.extra[0] = way, 10 * way
        self.learner = Learner(Brain, 99)
        reporters = {"x": lambda model: model.x, "acts": lambda _: SHARED["acts"]}
        self.datacollector = mesa.DataCollector(reporters)
    def step(self):
        self.x = self.learner.act("ant", 0)
        self.datacollector.collect(self)
"""


def test_a_model_shares_its_files_data_with_its_own_learner(tmp_path):
    (tmp_path / "m.py").write_text(WITH_A_BRAIN)
    rows = sweep(model=f"{tmp_path}/m.py:M", steps=3, vary={"way": [1, 2]}, progress=False)
    assert rows.x.tolist() == [11, 22]
    assert rows.acts.tolist() == [3, 3]


@pytest.mark.filterwarnings("error:each run gets a new process")
def test_a_notebooks_variable_that_is_named_like_an_attribute_is_left_out():
    cell = {"__name__": "__main__", "mesa": mesa, "datacollector": (n for n in ())}
    text = """class M(mesa.Model):
    def __init__(self):
        super().__init__()
        self.datacollector = mesa.DataCollector({"x": "steps"})
        self.datacollector.collect(self)
"""
    exec(text, cell)
    assert xs(cell["M"]) == [0] * 3
