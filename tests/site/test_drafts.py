"""The Python behind the Code tab, which runs on a desktop as it does in a browser."""

import json
import runpy
import shutil
import tomllib
from contextlib import chdir
from pathlib import Path

import pytest

from forager_abm import names
from forager_abm.homework import marked_runs
from forager_abm.ui import offered
from forager_abm.ui.drafts import copy_of
from forager_abm.ui.hosts.browser import BrowserVisit
from forager_abm.ui.visit import Visit
from forager_abm.usercode.loading import brain_names, find_world
from tests.helpers import ROOT

BRAINS = {
    name: world for world in reversed(names.WORLDS) for name in brain_names(find_world(world))
}
HALF_GOOD = """from forager_abm.brains.dyna_q import DynaQ
class Brain(DynaQ):
    def __init__(self, setup):
        super().__init__(setup, initial_q=100)
        self.planning_steps, self.schedule.alpha, self.schedule.epsilon = 4, 1.0, 0.0
        assert setup.rng.random() < 0.8, "bad luck"
"""


@pytest.fixture(autouse=True)
def files_of_a_site(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/homework", tmp_path / "homework")
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")
    yield
    offered.worlds().pop("your world", None)
    offered.own_brains().pop("your-brain", None)


def opened(link, kind=BrowserVisit):
    visit = kind()
    assert "notice" not in visit.answer({"do": "open", "link": link})
    return visit


def use(visit, name, draft=None):
    request = {"do": "use", "run": visit.page.session.id, "name": name}
    return visit.answer(request | {"value": json.dumps(draft)})


def rewards(visit):
    driver = visit.page.session.driver
    return [driver.step() or driver.rewards.tolist() for _ in range(40)]


@pytest.mark.parametrize(
    ("link", "which"),
    [(f"world={world}&brain={name}", 0) for name, world in BRAINS.items()]
    + [(f"world={world}", 1) for world in names.WORLDS],
)
def test_a_copy_that_is_not_edited_runs_as_its_source_does(link, which):
    visit = opened(f"{link}&seed=5")
    expected, draft = rewards(visit), use(visit, "Code")["parts"]["code"][which]
    reply = use(visit, "Run the draft", draft)
    assert "notice" not in reply and reply["play"]
    assert f"{draft['role']}=your" in reply["parts"]["heading"]["link"]
    assert rewards(visit) == expected


def test_an_edited_world_takes_effect_and_claims_no_optimum_of_the_old_one():
    visit = opened("seed=5&map=cliff")
    draft = use(visit, "Code")["parts"]["code"][1]
    assert "= reward, terminated" in draft["text"]
    text = draft["text"].replace("= reward, terminated", "= 7.0, terminated")
    use(visit, "Run the draft", draft | {"text": text})
    assert rewards(visit)[2] == [21] and visit.page.session.choices.values["map"] == "cliff"
    assert visit.page.session.stages[0].solution is None


def test_a_link_that_names_a_draft_waits_for_run_and_keeps_its_settings():
    visit = opened("brain=your-brain&planning_steps=7&map=maze&seed=5")
    assert visit.page.tab == "Code" and visit.page.session.choices.brain == "q-learning"
    use(visit, "Run the draft", copy_of(names.load(names.BRAINS["dyna-q"]), "brain", "dyna-q"))
    assert visit.page.session.driver.brain(0).planning_steps == 7


def test_a_fault_in_mid_run_has_its_line():
    visit = opened("seed=5")
    text = "class Brain:\n    def act(self, observation):\n        return [][0]\n"
    use(visit, "Run the draft", use(visit, "Code")["parts"]["code"][2] | {"text": text})
    reply = visit.answer({"do": "advance", "run": visit.page.session.id})
    assert reply["fault"] == {"file": "hand_in.py", "line": 3} and "IndexError" in reply["notice"]


def test_a_package_that_a_browser_lacks_is_explained_and_ends_the_old_marks():
    visit = opened("seed=5")
    draft = use(visit, "Code")["parts"]["code"][2]
    use(visit, "Mark the draft", draft)
    reply = use(visit, "Run the draft", draft | {"text": "\nimport not_installed"})
    assert reply["fault"]["line"] == 2 and "need a desktop" in reply["notice"]
    assert not visit.code.rows()


def test_the_served_app_runs_no_draft():
    draft = use(opened("seed=5"), "Code")["parts"]["code"][0] | {"text": "open('ran', 'w')"}
    served = opened("seed=5", Visit)
    for name in ("Code", "Run the draft", "Mark the draft"):
        assert "code" not in use(served, name, draft)["parts"]
    assert not list(Path().iterdir())
    use(opened("seed=5"), "Run the draft", draft)
    assert Path("ran").exists()


def test_the_page_gives_the_marks_of_the_script():
    with chdir("../homework"):
        Path("hand-ins/starter.py").write_text(HALF_GOOD)
        ((_, marks),) = runpy.run_path("mark.py")["mark"]("marking.toml").iterrows()
    assert 0 < marks.points < 15 and "bad luck" in marks.failure
    visit = opened("seed=5")
    reply = use(visit, "Mark the draft", use(visit, "Code")["parts"]["code"][2])
    while "again" in reply:
        reply = visit.answer({"do": "look", "run": visit.page.session.id})
    total, maps = (widget["label"] for widget in reply["parts"]["panel"][0])
    assert total == f"Marks: {marks.points} of 15" and reply["fault"]["line"] == 6
    assert maps == ", ".join(f"{name} {marks[name]} of 5" for name in ("gama", "pirate", "cliff"))


def test_a_run_past_the_timeout_earns_nothing():
    rules = tomllib.loads(Path("../homework/marking.toml").read_text()) | {"replicates": 1}
    for timeout, has_point in {0: False, 600: True}.items():
        (result,) = filter(None, marked_runs("optimal", rules | {"timeout": timeout}, ["gama"]))
        assert result.has_point is has_point and bool(result.failure) is not has_point
