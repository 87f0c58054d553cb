"""Whatever ordinary Python a user's files hold, it means what it would anywhere else."""

import copy
import pickle
import random
import sys
from importlib import import_module
from pathlib import Path

import mesa
import numpy as np
import pytest
from mesa.experimental.scenarios import Scenario

from examples.corridor import Corridor
from forager_abm import ForagerModel, GridModel, compiled, sweep
from forager_abm.usercode.seeding import GlobalGenerators
from tests.helpers import RIGHT, first, stepped, trained

on_3_15 = pytest.mark.skipif(sys.version_info < (3, 15), reason="new in Python 3.15")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def action_of(brain, **parameters):
    return first(stepped(GridModel(brain=brain, **parameters), 1)).transition.action


BRAIN = "{}\nclass B:\n    def act(self, observation):\n        {}\n"


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("import rules", "return rules.WAY"),
        ("import importlib\nrules = importlib.import_module('rules')", "return rules.WAY"),
        ("from lib.deep import WAY", "return WAY"),
        ("import lib.deep", "return lib.deep.WAY"),
        ("", "from rules import WAY; return WAY"),
        pytest.param("lazy from rules import WAY", "return WAY", marks=on_3_15),
    ],
)
def test_a_brain_imports_the_files_beside_it_as_they_are_now(top, body):
    for folder, way in (("one", 1), ("two", 2), ("one", 3)):
        names = f"{folder}/rules.py", f"{folder}/lib/deep.py"
        write({f"{folder}/b.py": BRAIN.format(top, body)} | dict.fromkeys(names, f"WAY = {way}"))
        assert action_of(f"{folder}/b.py:B") == way
    assert "rules" not in sys.modules


FARM = {
    "farm/__init__.py": "from .model import Farm",
    "farm/animals/__init__.py": "from ..sizes import FLOCK",
    "farm/sizes.py": "import enum\nFLOCK = 4\nclass Kind(enum.Enum):\n    HEN, EWE = 1, 2",
    "farm/model.py": """import mesa
from farm.sizes import Kind
from . import animals
class Farm(mesa.Model):
    def __init__(self, kind=Kind.HEN):
        super().__init__()
        count = animals.FLOCK * (kind is Kind.EWE or 2)
        self.datacollector = mesa.DataCollector({"n": lambda _: count})
        self.datacollector.collect(self)
""",
}


@pytest.mark.parametrize("name", ["farm/model.py:Farm", "farm.model:Farm"])
def test_a_model_in_a_package(name):
    write(FARM)
    assert sweep(model=name, steps=0, progress=False).n[0] == 8


def test_a_module_that_the_script_has_imported_is_the_same_one(monkeypatch):
    write(FARM)
    monkeypatch.syspath_prepend(Path.cwd())
    try:
        kinds = list(import_module("farm.sizes").Kind)
        import_module("farm.animals").FLOCK = 5
        spec = {"model": "farm/model.py:Farm", "steps": 0, "vary": {"kind": kinds}}
        assert sweep(spec, progress=False).n.tolist() == [10, 5]
        assert sweep(spec, timeout=60, progress=False).n.tolist() == [10, 5]
    finally:
        for name in [name for name in sys.modules if name.startswith("farm")]:
            del sys.modules[name]


def test_a_file_may_have_the_name_of_a_library_that_it_imports():
    write({"random.py": BRAIN.format("import random", "return random.randint(2, 2)")})
    assert action_of("random.py:B") == 2


ANNOTATED = """from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from elsewhere import Setup, Weights
class B:
    seen: list[Setup] = []
    def __init__(self, setup: Setup, way: int = 1, weights: Weights | None = {default}):
        self.way = way + len(weights or ())
    def act(self, observation: Setup) -> int:
        return self.way
"""


@pytest.mark.parametrize("default", ["None", pytest.param("frozendict()", marks=on_3_15)])
@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"])
def test_annotations_that_only_a_type_checker_can_read(default, future):
    write({"b.py": future + ANNOTATED.format(default=default)})
    assert action_of("b.py:B", way="2") == 2
    fixed = {"brain": "b.py:B", "map": ["SF"], "episodes": 1}
    rows = sweep(world="grid", fixed=fixed, vary={"way": [0, 1]}, progress=False)
    assert rows.success_rate.tolist() == [0, 1]


COUNTING = """import itertools
ids = itertools.count()
def counter():
    n = 0
    def count():
        nonlocal n
        n += 1
        return n
    return count
count = counter()
class B:
    def act(self, observation, seen=[]):
        seen.append(0)
        self.counts = next(ids), count(), len(seen)
        return 0
"""


def test_runs_side_by_side_each_have_their_own_state():
    write({"b.py": COUNTING})
    one, other = GridModel(brain="b.py:B"), GridModel(brain="b.py:B")
    stepped(one, 2), stepped(other, 5), stepped(one, 1)
    one.test_episode()
    assert first(stepped(one, 1)).brain.counts == (3, 4, 4)
    assert first(stepped(other, 1)).brain.counts == (5, 6, 6)
    assert first(stepped(GridModel(brain="b.py:B"), 1)).brain.counts == (0, 1, 1)


def test_a_file_whose_data_cannot_be_copied_is_run_again():
    write({"b.py": BRAIN.format("ways = (n % 4 for n in range(1, 99))", "return next(ways)")})
    assert [action_of("b.py:B") for _ in range(3)] == [1, 1, 1]


class Tallying:
    way, tally = 0, [0]

    def act(self, observation):
        self.tally[0] += 1
        return self.way


def test_an_assignment_by_hand_holds_for_every_run(monkeypatch):
    one, other = (stepped(GridModel(brain=Tallying), 1) for _ in "12")
    monkeypatch.setattr(Tallying, "way", RIGHT)
    models = one, other, GridModel(brain=Tallying)
    assert [first(stepped(model, 1)).transition.action for model in models] == [RIGHT] * 3


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_of_a_model_has_its_own_class_data(copied):
    twin = copied(model := stepped(GridModel(brain=Tallying), 3))
    assert stepped(twin, 10) and Tallying.tally == [13]
    assert stepped(model, 1) and Tallying.tally == [4]


@pytest.mark.parametrize("draws_before", [0, 1])
def test_global_normal_draws_are_numpys_own_inside_and_out(draws_before):
    """NumPy makes them in pairs, and keeps the spare one apart from the rest of its state."""
    np.random.seed(5)  # noqa: NPY002
    normal, own, inside = np.random.normal, GlobalGenerators(9), []
    outside = [normal() for _ in range(draws_before)]
    for _ in range(5):
        with own:
            inside.append(normal())
        outside.append(normal())
    assert inside == np.random.RandomState(9).normal(size=5).tolist()
    assert outside == np.random.RandomState(5).normal(size=len(outside)).tolist()


def test_a_draw_that_is_reached_indirectly_repeats():
    class Roundabout:
        def act(self, observation):
            return {"draw": getattr(random, "rand" + "range")}["draw"](4)

    one, other = (trained(GridModel(brain=Roundabout, episodes=2, rng=1)).history for _ in "12")
    assert one.equals(other)


@compiled
class Lit(Corridor):
    def __init__(self, setup):
        super().__init__(setup)
        self.looks = 0

    def features(self, forager):
        self.looks += 1
        return np.array([float(self.at[forager])])


def position(observation):
    return observation.features[0]


@compiled
class Delegating:
    def __init__(self, setup):
        self.total = 0.0

    def act(self, observation):
        self.total += position(observation)
        return 1


@compiled
class Blind:
    def act(self, observation):
        return min(observation.state + 1, 1)


@pytest.mark.parametrize("when", ["always", "never"])
@pytest.mark.parametrize("advance", [lambda model: model.run_model(), trained])
def test_features_are_made_only_for_a_brain_that_reads_them(advance, when):
    advance(model := ForagerModel(world=Lit, brain=Delegating, episodes=2, compile=when))
    assert first(model).brain.total == 2 * (0 + 1 + 2 + 3)
    advance(model := ForagerModel(world=Lit, brain=Blind, episodes=2, compile=when))
    assert model.world.looks == 1  # to count them


@pytest.mark.parametrize(
    "read", [lambda seen: seen.features, lambda seen: seen[2], lambda seen: tuple(seen)[2]]
)
def test_an_observation_that_is_kept_has_the_features_of_its_own_step(read):
    class Keeper:
        kept = ()

        def act(self, observation):
            self.kept += (observation,)
            return 1

    brain = first(stepped(ForagerModel(world=Lit, brain=Keeper), 3)).brain
    assert [read(seen)[0] for seen in brain.kept] == [0, 1, 2]


@pytest.mark.parametrize("helper", ["stats", "rest", "steps", "_step", "states_of"])
def test_a_helper_may_have_a_name_like_one_of_the_contracts(helper):
    world = type("Helpful", (Corridor,), {helper: lambda self: 0})
    assert len(trained(ForagerModel(world=world, episodes=1)).history) == 1


def test_a_missing_method_is_matched_with_its_misspelling():
    with pytest.raises(ValueError, match=r"no act\(self, observation\) method, only acts"):
        GridModel(brain=type("Typo", (), {"acts": lambda self, _: 0}))


def test_a_collector_is_filled_unless_a_step_really_calls_it():
    class Gatherer(GridModel):
        def collect(self):
            pass

        def step(self):
            super().step()
            self.collect()
            if self.steps in self.logged_at:
                self.log()

        def log(self):
            self.datacollector.collect(self)

    for logged_at, rows in (((), [1, 2, 3, 4]), ((3,), [3])):
        model = Gatherer()
        model.logged_at = logged_at
        model.datacollector = collector = mesa.DataCollector({"n": "steps"}, {"state": "state"})
        assert stepped(model, 4) and collector.model_vars["n"] == rows
        assert len(collector.get_agent_vars_dataframe()) == len(rows)


@pytest.mark.parametrize("seed", [np.random.SeedSequence, np.random.default_rng, lambda n: [n, 0]])
def test_a_scenario_keeps_any_kind_of_seed(seed):
    one, again, other = (GridModel(scenario=Scenario(rng=seed(n))).seed for n in (1, 1, 2))
    assert one == again != other
