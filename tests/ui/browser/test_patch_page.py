"""The patch page, as a student uses it."""

import re

import pandas as pd

from forager_abm import PatchModel
from tests.helpers import trained, wait_until


def test_watching_an_agent_does_not_change_its_run(visit):
    app = visit("world=patches&seed=4&episodes=3")
    app.pick("Agent", "early")
    app.control("Show beliefs").check()
    app.says(re.compile("truth.*LSTM.*Bayes", re.DOTALL), "legend")
    app.press("Play")
    wait_until(lambda: app.number("Step") > 5)
    app.finish(3)
    expected = trained(PatchModel(checkpoint="early", obs_std=0.6, episodes=3, rng=4)).history
    assert pd.read_csv(app.download("CSV")).equals(expected)
    wait_until(lambda: len(app.series()[0]) == 4)
    random, bayes, oracle, early = (bar["value"] for bar in app.series()[0])
    assert random < early < bayes < oracle and not app.out_of_view()

    app.tab("Your turn")
    for key in ["Space"] * 15 + ["1", "2"]:
        app.page.keyboard.press(key)
    app.reads("Step", 17)
    app.reads("Current Reward", 1.98)
    assert not app.out_of_view()
