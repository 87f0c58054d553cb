"""A saved edit to a named file takes effect, and a fault in it is shown until it is mended."""

import pytest

from forager_abm.ui.offered import take_edits
from tests.ui.app_client import Client

WORLD = """import numpy as np
from pay import WAGE

class Job:
    actions, states = ("work", "rest"), 1

    def __init__(self, setup, bonus=0.0):
        self.bonus = bonus

    def reset(self):
        pass

    def state(self, forager):
        return 0

    def step(self, actions):
        return (actions == 0) * float(WAGE) + self.bonus, np.zeros(1, bool)
"""
BRAIN = """class Habit:
    def act(self, observation):
        return 0
"""


@pytest.fixture
def save(tmp_path, offer):
    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.py").write_text(text)

    write(job=WORLD, pay="WAGE = 2", habit=BRAIN)
    offer(f"{tmp_path}/job.py:Job", f"{tmp_path}/habit.py:Habit")
    return lambda **texts: write(**texts) or take_edits()


@pytest.fixture
def client(save):
    return Client("world=Job&brain=Habit&seed=7&episodes=3&max_steps_per_episode=5&bonus=1")


def earned(client):
    return float(client.until_stopped("episode").monitors["Current Reward"])


def test_an_edit_begins_a_new_run_with_the_settings_that_still_apply(client, save):
    assert earned(client) == 15
    assert save() == save(pay="WAGE = 2") and not client.ask("look").notice
    assert client.monitors["Episode"] == "1"

    save(pay="WAGE = 10")
    assert client.ask("advance").notice == "job.py:Job changed, so a new run has begun."
    assert client.monitors["Step"] == "0" and earned(client) == 55
    save(habit=BRAIN.replace("return 0", "return 1"))
    assert "habit.py:Habit changed" in client.ask("look").notice and earned(client) == 5
    save(job=WORLD.replace(", bonus=0.0", "").replace("= bonus", "= -1.0"))
    assert earned(client.ask("look")) == -5
    assert "bonus" not in client.link and "seed=7" in client.link


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("habit", BRAIN.replace("):", ")"), "habit.py, line 2"),
        ("pay", "\n\nWAGE = 1 / 0", "pay.py, line 3"),
        ("job", WORLD.replace("= bonus", "= bonsu"), "job.py, line 8"),
        ("habit", "", "no class Habit"),
    ],
)
def test_a_fault_is_shown_with_its_line_until_it_is_mended(client, save, name, text, words):
    bystander = Client("world=grid&seed=0")
    client.ask("advance")
    save(**{name: text})
    for what in ("look", "advance", "reset"):
        assert words in client.ask(what).notice and client.monitors["Step"] == "1"
    assert not bystander.ask("advance").notice and bystander.monitors["Step"] == "1"

    save(job=WORLD, pay="WAGE = 2", habit=BRAIN)
    assert client.ask("look").notice == "The run can go on." and earned(client) == 15
    save(**{name: text})
    client.ask("look")
    save(job=WORLD, pay="WAGE = 4", habit=BRAIN)
    assert "a new run has begun" in client.ask("look").notice and earned(client) == 25


def test_a_pin_keeps_the_curve_of_the_code_that_made_it(client, save):
    client.until_stopped("episode").use("Compare").use("Pin this run")
    save(pay="WAGE = 10")
    curves = client.ask("look").until_stopped("finish").settle().legend()
    assert {name: one["y"] for name, one in curves.items()} == {
        "Habit, version 1+1": [15],
        "Habit, version 2+1 (this run)": [55] * 3,
    }
