"""One contract holds for every world and brain, and the door is the only way in."""

import ast
import pydoc
import re

import numpy as np
import pytest

import forager_abm
from examples.corridor import Corridor
from forager_abm import check_brain, check_world, names
from forager_abm.jit import calling
from forager_abm.usercode.loading import brain_names, find_brain, find_world
from tests.helpers import OWN_BRAIN, ROOT
from tests.market import Market


def can_run(world, brain):
    return (
        names.entry_for(world, names.USUAL_CHECKPOINTS)
        or "checkpoint" not in find_brain(brain, world).needs
    )


PACKAGE = ROOT / "forager_abm"
PAIRS = [(world, brain) for world in names.WORLDS for brain in brain_names(find_world(world))]
PAIRS = [(world, brain) for world, brain in PAIRS if can_run(find_world(world), brain)]


@pytest.fixture
def as_python(monkeypatch):
    """Other tests hold the two speeds together. Compiling every pair would take minutes."""
    monkeypatch.setattr(calling, "JIT_IS_OFF", True)


@pytest.mark.parametrize("world", names.WORLDS)
def test_every_world_keeps_the_contract(world, as_python):
    check_world(world, max_steps_per_episode=25)


@pytest.mark.parametrize(("world", "brain"), PAIRS)
def test_every_brain_keeps_it_in_every_world_that_suits_it(world, brain, as_python):
    check_brain(brain, world, max_steps_per_episode=10)


def test_the_examples_keep_it():
    check_world(Market)
    check_brain(OWN_BRAIN, max_steps_per_episode=20)


FAULTS = {
    "state gave 5": {"state": lambda self, forager: self.at[forager] + 1},
    "state gave 0.0": {"state": lambda self, forager: float(self.at[forager])},
    r"write def state\(self, forager\)": {"state": lambda self: 0},
    "does reset undo": {"reset": lambda self: None},
    "must return rewards, terminated": {"step": lambda self, actions: None},
    "rewards must be an array": {"step": lambda self, actions: (-1.0, self.at > 9)},
    "terminated must be an array": {"step": lambda self, actions: (self.at * 1.0, False)},
    "must be finite": {"features": lambda self, forager: np.array([np.nan])},
    "not among its outcomes": {"outcomes": lambda self, state, action: [(1, 0, -1, False)]},
    "sum to 0.5": {"outcomes": lambda self, state, action: [(0.5, 0, -1, False)]},
    "two different runs": {
        "step": lambda self, _: (np.random.default_rng().random(len(self.at)), self.at > 9)
    },
    "with foragers=2": {"step": lambda self, actions: (np.zeros(1), np.ones(1, bool))},
    "names of its actions": {"actions": 2},
    "did you mean is_over": {"isover": lambda self: True},
}


@pytest.mark.parametrize("message", FAULTS)
def test_check_world_says_what_is_wrong(message):
    with pytest.raises(ValueError, match=message):
        check_world(type("Faulty", (Corridor,), FAULTS[message]))


def with_table(q):
    return {"__init__": lambda self, setup: setattr(self, "q", q.copy())}


@pytest.mark.parametrize(
    ("message", "members"),
    [
        ("chose the action 4", {"act": lambda self, observation: 4}),
        (r"write def learn\(self, transition\)", {"learn": lambda self, s, a, r: None}),
        ("two different runs", {"act": lambda self, _: np.random.default_rng().integers(4)}),
        ("holds whole numbers", with_table(np.zeros((100, 4), int))),
        (r"make it \(100, 4\)", with_table(np.zeros((4, 100)))),
    ],
)
def test_check_brain_says_what_is_wrong(message, members):
    with pytest.raises(ValueError, match=message):
        check_brain(type("Faulty", (), {"act": lambda self, observation: 0} | members))


def code_of(file):
    """Each node of a file's code, without the docstrings."""
    tree = ast.parse(file.read_text("utf-8"))
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    return [
        node for node in ast.walk(tree) if not (node in prose and isinstance(node, ast.Constant))
    ]


@pytest.mark.parametrize("world", names.WORLDS)
def test_only_its_own_files_and_the_table_name_a_world(world):
    cls = find_world(world).__name__
    own = {*(PACKAGE / "worlds" / world).rglob("*.py"), PACKAGE / "names.py"}
    own.add(PACKAGE / "training/resuming.py")  # which knows where old files kept their parts
    own |= {PACKAGE / "models" / f"{world}.py", *(PACKAGE / "ui/worlds").glob(f"{world[:4]}*.py")}
    if world == "patches":
        own |= set((PACKAGE / "analysis").glob("*.py"))
    for file in set(PACKAGE.rglob("*.py")) - own:
        for node in code_of(file):
            text = getattr(node, "module", None) or getattr(node, "value", None)
            assert not (isinstance(text, str) and f"worlds.{world}" in text), file
            assert getattr(node, "id", None) != cls, file
            is_design = file.parent.name == "sweeps" and world == "grid"  # design = "grid"
            assert text != world or is_design, file
    for file in PACKAGE.rglob("*.js"):
        assert not re.search(f"[\"']{world}[\"']", file.read_text("utf-8")), file


def test_the_contract_lists_every_member_that_code_asks_a_world_or_a_brain_for():
    listed = re.findall(
        r"^    (?:def )?(\w+)", (PACKAGE / "core/contract.py").read_text("utf-8"), re.M
    )
    asked = set()
    for node in (node for file in PACKAGE.rglob("*.py") for node in code_of(file)):
        if getattr(getattr(node, "func", None), "id", None) in ("hasattr", "getattr", "declared"):
            owner, name = ast.unparse(node.args[0]), getattr(node.args[1], "value", None)
            if isinstance(name, str) and re.search(r"world|brain|cls|living|network", owner):
                asked |= {name} if not name.startswith("_") and "fields" not in owner else set()
    assert len(asked) > 30 and asked <= set(listed)


def test_only_brains_ask_which_class_a_brain_is():
    brains = {find_brain(brain, find_world(world)) for world, brain in PAIRS}
    classes = {base.__name__ for brain in brains for base in brain.__mro__[:-1]}
    for file in set(PACKAGE.rglob("*.py")) - set((PACKAGE / "brains").rglob("*.py")):
        for node in code_of(file):
            is_test = getattr(getattr(node, "func", None), "id", None) in (
                "isinstance",
                "issubclass",
            )
            if is_test or isinstance(node, ast.Compare | ast.MatchClass):
                assert not classes & {getattr(part, "id", None) for part in ast.walk(node)}, file


@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        ("GridModel", "food_reward = 100"),
        ("PatchModel", "gamma = 0.9\n"),
        ("ForagerModel", "alpha = 0.1"),
        ("solve", "slip = 0"),
        ("train", "learning_rate = 0.015"),
        ("sweep", "replicates = 1"),
        ("analyze", "mean_intervals = (3, 6, 9)"),
        ("Study", "training_episodes = 1000"),
    ],
)
def test_help_lists_the_parameters(name, parameter):
    assert parameter in pydoc.render_doc(getattr(forager_abm, name))
