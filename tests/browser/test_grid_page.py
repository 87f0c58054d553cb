import re

import pandas as pd
from playwright.sync_api import expect

from forager_abm import GridModel
from tests.helpers import trained, wait_until

BLUE, ORANGE, PURPLE = [0, 0, 255], [255, 165, 0], [155, 48, 217]
WHITE, WALL, GREEN = [255] * 3, [60] * 3, [50, 180, 50]


def spot(app, x, y, columns=10, rows=10):
    """The middle of a cell, within the canvas."""
    box = app.part("board").bounding_box()
    size = int(min((box["width"] - 2) / columns, (box["height"] - 2) / rows))
    left, top = (box["width"] - size * columns) / 2, (box["height"] - size * rows) / 2
    return {"x": left + (x + 0.5) * size, "y": top + (y + 0.5) * size}


def shows(app, colour, *cell):
    script = "(c, at) => [...c.getContext('2d').getImageData(at.x, at.y, 1, 1).data].slice(0, 3)"
    return wait_until(lambda: app.part("board").evaluate(script, spot(app, *cell)) == colour, 20)


def test_gamas_experiment_from_the_first_step_to_the_test(visit):
    app, model = visit(), trained(GridModel(rng=0))
    assert shows(app, BLUE, 0, 0) and shows(app, WALL, 2, 2) and shows(app, GREEN, 9, 9)
    app.press("Step")
    expect(app.monitor("Step")).to_have_text("1")
    expect(app.part("explanation")).to_contain_text("Explored")
    reward = app.number("Current Reward")
    update = f"{reward / 10:g} ← 0 + 0.1 × [({reward:g}) + 0.95 × 0 − 0]"
    expect(app.part("explanation")).to_contain_text(update)

    app.press("Play")
    wait_until(lambda: app.number("Step") > 20)
    app.press("Pause")
    assert app.picture() == app.picture() or app.picture() == app.picture()
    episode = app.number("Episode")
    app.press("One episode")
    expect(app.monitor("Episode")).to_have_text(f"{episode + 1:g}")

    app.part("speed").press("End")
    app.press("Play")
    expect(app.monitor("Mode")).to_have_text("Test")
    history = model.history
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
    expect(app.part("console")).to_contain_text(f"Ep 500 | Steps: {history.steps.iloc[-1]} |")
    assert pd.read_csv(app.download("CSV")).equals(history)  # watching did not change the run
    wait_until(lambda: len(app.series("epsilon-chart")["epsilon"]) == 500)
    assert [y for _, y in app.series("reward-chart")["this run"]] == history.reward.tolist()
    assert "optimum 83" in app.series("reward-chart")
    assert shows(app, ORANGE, 0, 0) and app.fits()

    app.press("Play")
    expect(app.part("explanation")).to_have_text("The test took 18 steps and earned 83.")
    app.press("Reset")
    expect(app.monitor("Episode")).to_have_text("0")
    expect(app.part("console")).to_be_empty()


def test_a_long_bellman_update_is_shown_whole(visit):
    app = visit()
    for episode in range(1, 21):  # by now most values are negative, with three decimals
        app.press("One episode")
        expect(app.monitor("Episode")).to_have_text(str(episode))
    cut_off = "text => text.parentNode.scrollHeight - text.parentNode.clientHeight"
    for _ in range(10):
        step = app.number("Step")
        app.press("Step")
        expect(app.monitor("Step")).to_have_text(f"{step + 1:g}")
        assert app.part("explanation").evaluate(cut_off) == 0


def test_overlays(visit):
    app = visit()
    app.finish()
    app.tab("Overlays")
    expect(app.part("legend")).to_contain_text("Largest Q-value085")
    pictures = {app.picture()}
    for name in ("Policy arrows", "Optimal path", "Visit counts"):
        app.page.get_by_label(name).check()
        pictures.add(app.picture())
    assert len(pictures) == 4
    expect(app.part("legend")).to_contain_text("Visits")
    app.part("board").hover(position=spot(app, 9, 8))
    down = trained(GridModel(rng=0)).q_table().loc[(9, 8), "down"]
    expect(app.part("cell")).to_contain_text(re.compile(rf"\(9, 8\).*↓ {down:.2f}"))


def test_editing_the_map_in_mid_run_and_relearning(visit):
    app = visit()
    app.finish()
    app.tab("Edit map")
    board = app.part("board")
    board.drag_to(board, source_position=spot(app, 1, 7), target_position=spot(app, 9, 7), steps=30)
    assert shows(app, WALL, 9, 7) and shows(app, WALL, 5, 7)
    board.click(position=spot(app, 0, 7))
    expect(app.part("notice")).to_contain_text("cannot be reached")
    for brush, cell in (("Pit", (9, 0)), ("Food", (0, 9))):
        app.page.get_by_label(brush, exact=True).check()
        board.click(position=spot(app, *cell))
    assert shows(app, GREEN, 0, 9)
    rows = app.download("Download map").read_text().split()
    assert (rows[0], rows[7], rows[9]) == ("S........P", ".#########", "F........F")
    assert app.number("Episode") == 500
    app.part("speed").press("End")
    app.press("Train more")
    expect(app.monitor("Episode")).to_have_text("1000")
    assert app.number("Best Reward") == 92


def test_an_uploaded_map_and_a_link_that_carries_it(visit):
    app = visit("seed=3&alpha=0.35")

    def upload(text):
        app.part("file").set_input_files({"name": "m.csv", "mimeType": "text/csv", "buffer": text})

    upload(b"S<b>\n")
    expect(app.part("notice")).to_contain_text("line 1, column 2: unknown letter '<'")
    upload("\ufeffs;.;#\r\n.;.;f\r\n".encode())
    assert shows(app, GREEN, 2, 1, 3, 2)
    app.press("Link")
    other = visit(app.part("link").input_value().split("?")[1])
    expect(other.setting("Learning Rate")).to_have_text("0.35")
    other.finish()
    expected = trained(GridModel(map="S.#\n..F\n", alpha=0.35, rng=3)).history
    assert pd.read_csv(other.download("CSV")).equals(expected)


def test_controls_reach_both_the_model_and_the_picture(visit):
    app = visit()
    app.press("Step")
    app.slide("Initial Epsilon", "Home")
    expect(app.monitor("Epsilon")).to_have_text("0")
    app.slide("Learning Rate", "End")
    expect(app.setting("Learning Rate")).to_have_text("1")
    app.press("Step")
    expect(app.part("explanation")).to_contain_text(re.compile(r"Exploited.* \+ 1 × "))
    expect(app.monitor("Step")).to_have_text("2")

    app.press("RL")
    app.press("Simulation")
    app.pick("Map", "cliff")
    assert shows(app, GREEN, 11, 3, 12, 4)
    expect(app.monitor("Epsilon")).to_have_text("0.1")
    app.pick("Brain", "ExpectedSarsa")
    expect(app.monitor("Q-Table Size")).to_have_text("–")
    app.pick("Brain", "sarsa")
    expect(app.monitor("Q-Table Size")).to_have_text("0")
    app.slide("Foragers", "ArrowRight")
    expect(app.setting("Foragers")).to_have_text("2")
    app.finish()
    expected = trained(GridModel(map="cliff", brain="sarsa", foragers=2, rng=0)).history
    assert pd.read_csv(app.download("CSV")).equals(expected)


def test_comparing(visit):
    app = visit("seed=0&episodes=50")
    app.finish(50)
    app.tab("Compare")
    app.press("Pin this run")
    app.press("Reset")
    app.press("Run 100 seeds")
    series = wait_until(lambda: "100 seeds" in (found := app.series("reward-chart")) and found)
    assert (len(series["1: q-learning α 0.1 γ 0.95"]), len(series["this run"])) == (50, 0)
    assert -212 < sum(y for _, y in series["100 seeds"]) / 50 < -199
    app.press("Clear")
    wait_until(lambda: "100 seeds" not in app.series("reward-chart"))


def test_your_turn_and_the_note(visit):
    app = visit()
    app.finish()
    app.tab("Your turn")
    assert shows(app, PURPLE, 0, 0)
    for key in ["ArrowRight"] * 9 + ["ArrowDown"] * 9:
        app.page.keyboard.press(key)
    expect(app.part("score")).to_contain_text(
        re.compile("You: 83, your best 83. Agent: .* best 83")
    )
    app.press("About")
    expect(app.page.get_by_role("dialog")).to_contain_text("Killian Trouillet")


def test_two_visitors_share_nothing(visit):
    one, other = visit(), visit()
    one.finish()
    one.tab("Edit map")
    one.part("board").click(position=spot(one, 5, 5))
    one.slide("Learning Rate", "End")
    assert shows(one, WALL, 5, 5)
    other.press("Step")
    expect(other.monitor("Step")).to_have_text("1")
    assert shows(other, WHITE, 5, 5) and other.number("Episode") == 0
    expect(other.setting("Learning Rate")).to_have_text("0.1")


def test_a_bad_link_says_so_and_opens_gama(visit):
    app = visit("map=README.md")
    expect(app.part("notice")).to_contain_text("The link was not used: map must be one of")
    assert shows(app, WALL, 2, 2)
