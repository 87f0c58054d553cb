"""The grid page, as a student uses it."""

import re

import pandas as pd
from playwright.sync_api import expect

from forager_abm import GridModel
from tests.helpers import trained, wait_until

BLUE, ORANGE, PURPLE = [0, 0, 255], [255, 165, 0], [155, 48, 217]
WHITE, WALL, GREEN = [255] * 3, [60] * 3, [50, 180, 50]


def test_gamas_experiment_from_the_first_step_to_the_test(visit):
    app, history = visit(), trained(GridModel(rng=0)).history
    for colour, cell in ((BLUE, (0, 0)), (WALL, (2, 2)), (GREEN, (9, 9))):
        app.shows(colour, *cell)
    app.press("Step")
    app.reads("Step", 1)
    reward = app.number("Current Reward")
    app.says(f"{reward / 10:g} ← 0 + 0.1 × [({reward:g}) + 0.95 × 0 − 0]")
    app.press("Play")
    wait_until(lambda: app.number("Step") > 20)
    app.part("speed").press("End")
    app.reads("Mode", "Test")
    expected = {
        "Episode": 500,
        "Last Episode Reward": history.reward.iloc[-1],
        "Epsilon": 0.0816,
        "Q-Table Size": history.q_size.iloc[-1],
        "Best Reward": 83,
        "Food Found (total)": history.found.sum(),
        "Success Rate (%)": round(100 * history.found.mean(), 1),
    }
    assert {name: app.number(name) for name in expected} == expected
    app.says(f"Ep 500 | Steps: {history.steps.iloc[-1]} |", "console")
    assert pd.read_csv(app.download("CSV")).equals(history)  # watching did not change the run
    wait_until(lambda: [y for _, y in app.series()[-1]] == history.reward.tolist())
    app.says("optimum 83", "charts")
    app.shows(ORANGE, 0, 0)
    assert not app.out_of_view()

    app.press("Play")
    app.says("Speed: 5 a second", "speed-text")
    wait_until(lambda: app.number("Step") >= 2)
    app.press("To the end")
    app.says("The test took 18 steps and earned 83.")
    app.press("Reset")
    app.reads("Episode", 0)
    app.button("To the end").dblclick(delay=100)
    app.says("Training is over")
    app.reads("Episode", 500)


def test_overlays_comparing_and_editing(visit):
    app = visit("seed=0&episodes=200")
    app.finish(200)
    app.tab("Overlays")
    for name in ("Policy arrows", "Optimal path", "Visit counts"):
        before = app.picture()
        app.control(name).check()
        wait_until(lambda before=before: app.picture() != before)
    expect(app.control("Heatmap")).not_to_be_checked()
    app.part("board").hover(position=app.spot(9, 8))
    down = trained(GridModel(rng=0, episodes=200)).q_table().loc[(9, 8), "down"]
    app.says(re.compile(rf"\(9, 8\).*↓ {down:.2f}"))

    app.tab("Compare")
    app.press("Run 100 seeds")
    app.says("Bands: the middle 90% of 100 seeds", "charts")
    app.pick("Chart", "Episode Steps")
    app.says("optimum 18", "charts")
    assert not app.out_of_view()

    app.tab("Edit map")
    app.drag((1, 7), (9, 7))
    app.drag((9, 9), (0, 9))
    app.shows(GREEN, 0, 9)
    app.part("board").click(position=app.spot(0, 7))
    app.says("cannot be reached", "notice")
    assert app.download("Download map").read_text().split()[7:] == [
        ".#########",
        "." * 10,
        "F" + "." * 9,
    ]
    app.press("Undo")
    app.shows(GREEN, 9, 9)
    app.upload(b"S.#\n..F\n")
    app.shows(GREEN, 2, 1, 3, 2)
    assert not app.out_of_view()


def test_typing_and_sliding_and_then_your_turn(visit):
    app = visit()
    app.control("Initial Epsilon (ε)").press("Home")
    app.reads("Epsilon", 0)
    app.type("Learning Rate (α) value", "0.123")
    app.press("Step")
    app.says(re.compile(r"Exploited.* \+ 0.123 × ", re.DOTALL))
    app.type("Seed", "-3")
    app.says("The seed must be a whole number", "notice")
    expect(app.control("Seed")).to_have_value("0")
    app.type("Episodes value", "5000")
    expect(app.part("notice")).to_be_hidden()
    app.finish(5000)

    app.tab("Your turn")
    app.control("Map").focus()
    app.pick("Map", "pirate")
    app.shows(PURPLE, 12, 0, 14, 1)
    for _ in range(14):
        app.page.keyboard.press("ArrowLeft")
    app.says("You earned 89.")
    app.reads("Current Reward", 89)
    expect(app.control("Map")).to_have_value("pirate")
    app.page.keyboard.press("Enter")
    app.reads("Step", 0)


def test_a_phone(new_tab):
    app = new_tab(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    for part in (app.button("Play"), app.part("board"), app.part("tabs")):
        expect(part).to_be_in_viewport(ratio=1)
    app.page.get_by_role("tab", name="Your turn").tap()
    for action in ("↓ down", "→ right"):
        app.button(action).tap()
    app.shows(PURPLE, 1, 1)
    app.page.get_by_role("tab", name="Edit map").tap()
    app.says("Undo")
    app.part("board").tap(position=app.spot(5, 5))
    app.shows(WALL, 5, 5)
    app.type("Step reward value", "lots")
    expect(app.part("notice")).to_be_in_viewport(ratio=1)
    expect(app.button("Play")).to_be_in_viewport(ratio=1)
    assert not app.out_of_view(below=False)

    app.page.set_viewport_size({"width": 1920, "height": 1080})
    sizes = """() => [...document.querySelectorAll('.fg :is(pre, dt, .fg-legend, .fg-caption)')]
        .map(part => parseFloat(getComputedStyle(part).fontSize))"""
    wait_until(lambda: min(app.page.evaluate(sizes)) > 16)
    wait_until(lambda: app.axis()["axisLabel"]["fontSize"] > 16)
