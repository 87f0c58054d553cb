import re

import pandas as pd
import psutil
from playwright.sync_api import expect

from forager_abm import PatchModel
from tests.helpers import trained, wait_until


def rates(app):
    bars = wait_until(lambda: app.series("rate-chart"))
    return [bar.get("value") for bar in next(iter(bars.values()))]


def test_watching_the_agent(visit):
    app = visit()
    app.press("Patches")
    expect(app.monitor("Cue Noise")).to_have_text("0.6")
    app.press("Play")
    wait_until(lambda: app.number("Step") > 12)
    app.press("Pause")
    pictures = {app.picture()}
    for name in ("Reveal the true state", "Show beliefs"):
        app.page.get_by_label(name).check()
        pictures.add(app.picture())
    assert len(pictures) == 3 and app.fits()
    for name in ("truth", "decoded", "bayes"):
        expect(app.part(f"{name}-key")).to_be_visible()

    app.slide("Cue noise", "Home")
    expect(app.monitor("Cue Noise")).to_have_text("0")
    for episode in "12":
        app.press("One episode")
        expect(app.monitor("Episode")).to_have_text(episode)
    wait_until(lambda: (rates(app)[3] or 0) > 0.45)
    random, bayes, oracle, _ = rates(app)
    assert random < 0.2 < 0.46 < min(bayes, oracle)


def test_watching_does_not_change_the_run(visit):
    app = visit("world=patches&seed=4&episodes=3")
    app.press("Step")
    expect(app.monitor("Step")).to_have_text("1")
    app.finish(3)
    expected = trained(PatchModel(obs_std=0.6, episodes=3, rng=4)).history
    assert pd.read_csv(app.download("CSV")).equals(expected)


def test_your_turn(visit):
    app = visit("world=patches&seed=0")
    app.tab("Your turn")
    expect(app.part("score")).to_contain_text(re.compile(r"after 0 steps. recurrent: [34]\d"))
    for key in ["Space"] * 15 + ["1", "2"]:
        app.page.keyboard.press(key)
    expect(app.part("score")).to_contain_text("You: 2.0 after 17 steps")


def test_training_cancelling_and_watching_the_result(visit, server):
    app = visit("world=patches&seed=0")
    app.tab("New agent")
    app.press("Train a new agent")
    wait_until(lambda: psutil.Process(server.pid).children())
    app.press("Cancel")
    expect(app.part("training")).to_have_text("Training stopped.")
    assert not psutil.Process(server.pid).children()

    app.press("Train a new agent")
    expect(app.part("training")).to_contain_text("million steps so far", timeout=200_000)
    expect(app.part("training")).to_contain_text("Trained", timeout=300_000)
    wait_until(lambda: app.number("Step") > 3)
    curve = app.series("reward-chart")["agent"]
    assert curve[0][1] < 0.25 < 0.38 < curve[-1][1]


def test_thirty_cancelled_trainings_and_a_closed_tab_leave_nothing_behind(visit, server):
    process = psutil.Process(server.pid)
    app = visit("world=patches&seed=0")
    threads = process.num_threads()
    app.tab("New agent")
    for _ in range(30):
        app.press("Train a new agent")
        app.press("Cancel")
    app.press("Train a new agent")
    app.press("Play")
    wait_until(process.children)
    app.page.context.close()
    wait_until(lambda: not process.children() and process.num_threads() < threads, 30)
    wait_until(lambda: process.cpu_percent(interval=1) < 5, 30)
