"""Each lesson's link shows what the lesson says, at its seed."""

import re

import pytest

from tests.helpers import ROOT
from tests.ui.app_client import Client


def follow(lesson, link=0):
    text = (ROOT / f"docs/lessons/{lesson}.md").read_text("utf-8")
    return Client(re.findall(r"localhost:8765/\?(.*?)\)", text)[link])


def result_of_test(client):
    text = client.until_stopped("finish").use("Last move").until_stopped("finish").text
    return tuple(map(float, re.search(r"took (\d+) steps? and earned (-?[\d.]*\d)", text).groups()))


def bands(client):
    legend = client.use("Run 100 seeds").settle().legend()
    return [float(name.split()[-1]) for name in legend if " ends at " in name]


def test_the_first_blue_is_beside_the_food():
    client = follow("q-learning", 1)
    while client.monitors["Food Found (total)"] == "0":
        client.until_stopped("episode")
    rows = client.parts["ground"]["under"][0]["colours"]
    shaded = {
        (x, y) for y in range(10) for x in range(10) if rows[y][x] not in ("#ffffff", "#3c3c3c")
    }
    assert shaded in ({(9, 8)}, {(8, 9)})
    assert result_of_test(client) == (18, 83) and client.monitors["Q-Table Size"] == "372"


def test_the_pirate_settles_for_the_coin_unless_it_wanders():
    client = follow("the-pirates-choice")
    assert "optimum 89" in client.legend() and result_of_test(client) == (1, 10)
    client.ask("reset").use("Epsilon Decay", "1").use("Episodes", "5,000")
    assert result_of_test(client) == (12, 89)
    assert "optimum 10" in client.ask("reset").use("Discount Factor (γ)", 0.84).legend()


def test_the_cliff_and_the_maze():
    client = follow("cliff-and-maze")
    assert result_of_test(client) == (13, -13)
    assert client.history().reward.tail(50).mean() == pytest.approx(-50, abs=4)
    assert result_of_test(client.use("Brain", "sarsa")) == (17, -17)
    assert client.history().reward.tail(50).mean() == pytest.approx(-27, abs=4)

    maze = follow("cliff-and-maze", 1).until_stopped("episode").until_stopped("episode")
    first, _, third = maze.until_stopped("episode").parts["charts"][0]["series"][-1]["y"]
    assert first > 500 and third < 25


@pytest.mark.parametrize(("link", "shortest"), [(1, 16), (2, 10)])
def test_only_dyna_q_plus_finds_the_shortcut(link, shortest):
    client = follow("cliff-and-maze", link).until_stopped("finish")
    client.use("Edit map").use("Floor").draw((7, 0)).use("Train more").until_stopped("finish")
    assert client.history().steps.tail(20).min() == shortest


def test_four_in_the_orchard_each_earn_more_than_one():
    client = follow("many-foragers").use("Compare").until_stopped("finish").use("Pin this run")
    assert bands(client.use("Foragers", 1)) == pytest.approx([62, 9], abs=5)


def test_traces_are_drawn_and_give_way_for_a_brain_without_them():
    client = follow("credit-and-luck").use("Overlays").use("Traces", True).ask("advance", cycles=9)
    assert client.parts["legend"][0]["ends"] == ["0", "1"]
    assert client.use("Brain", "sarsa").controls["Heatmap"]["value"]
