"""Reloading, Back, a hidden tab and a cut connection lose nothing."""

import re
from contextlib import suppress

import pandas as pd
import psutil
from playwright.sync_api import expect

from forager_abm import GridModel
from forager_abm.core.checkpoints import BRAIN_FILE, SHIPPED
from tests.helpers import trained, wait_until
from tests.ui.browser.cable import Cable


def test_reload_back_and_forward(new_tab, visit):
    app, other = new_tab(""), visit()
    app.pick("Map", "cliff")
    app.press("One episode")
    app.reads("Episode", 1)
    app.pick("Brain", "sarsa")
    app.finish()
    expect(app.page).to_have_url(re.compile(r"seed=\d+&map=cliff&brain=sarsa"))
    best = app.number("Last Episode Reward")
    app.page.reload()
    app.reads("Episode", 500)
    assert app.number("Last Episode Reward") == best

    app.press("Arena")
    app.reads("Arrived", "0 of 1")
    app.page.go_back()
    app.reads("Episode", 500)
    app.page.go_back()
    app.reads("Episode", 1)
    expect(app.control("Brain")).to_have_value("q-learning")
    app.page.go_forward()
    app.reads("Episode", 500)
    app.press("Link")
    expect(app.part("link")).to_have_value(app.page.url)
    assert other.number("Episode") == 0


def test_a_cut_connection_a_hidden_tab_and_a_forgetful_server(new_tab, server):
    with Cable(server.port) as cable:
        app = new_tab("seed=0&episodes=20", port=cable.port)
        app.press("Play")
        wait_until(lambda: app.number("Step") > 5)
        with cable.cut():
            app.says("The server cannot be reached", "connection")
        expect(app.part("connection")).to_be_hidden()
        step = app.number("Step")
        wait_until(lambda: app.number("Step") != step)

        # All that a script sees of being hidden is that it gets no frames.
        app.page.evaluate(
            "() => { resume = requestAnimationFrame; requestAnimationFrame = f => missed = f }"
        )
        app.page.wait_for_function("'missed' in window", polling=50)
        asked = []
        app.page.on("request", lambda request: "/ask" in request.url and asked.append(request))
        app.page.wait_for_timeout(600)
        assert len(asked) <= 1
        app.page.evaluate("() => { requestAnimationFrame = resume; requestAnimationFrame(missed) }")
        app.press("One episode")
        wait_until(lambda: app.number("Episode"))

        app.page.route(
            "**/ask",
            lambda route: route.continue_(
                post_data=route.request.post_data_json | {"visit": "new"}
            ),
        )
        with app.page.expect_request(lambda request: '"open"' in (request.post_data or "")):
            app.press("Step")
        app.finish(20)
        assert pd.read_csv(app.download("CSV")).equals(
            trained(GridModel(rng=0, episodes=20)).history
        )


def test_an_agent_is_trained_meanwhile_and_kept(new_tab, visit, server):
    app = new_tab("world=Corridor&seed=0&max_steps_per_episode=20")
    app.press("One episode")
    app.tab("New agent")

    def is_training():
        with suppress(psutil.NoSuchProcess):  # a compiler's process has just ended
            jobs = psutil.Process(server.pid).children()
            running = (job for job in jobs if job.status() != psutil.STATUS_ZOMBIE)
            return any("train_agent" in job.cmdline() for job in running)

    app.press("Train a new agent")
    wait_until(is_training)
    app.press("Cancel")
    app.says("Training stopped.")
    wait_until(lambda: is_training() is False)

    app.press("Train a new agent")
    app.press("Grid")
    app.reads("Success Rate (%)", 0)
    app.page.reload()
    app.press("Corridor")
    expect(app.part("panel")).to_contain_text("Your agent is trained", timeout=600_000)
    app.reads("Episode", 1)
    wait_until(lambda: (curve := app.series(1)[0]) and curve[0][1] < curve[-1][1])
    saved = app.download("Download agent").read_bytes()

    other = visit("world=Corridor&seed=0")
    other.tab("New agent")
    other.upload((SHIPPED["best"] / BRAIN_FILE).read_bytes())
    other.says("is for the patches world", "notice")
    other.upload(saved)
    expect(other.control("Agent")).to_have_value("your agent")
    other.reads("Best Reward", 7)
