"""What the page says, against the engine's own numbers."""

import re
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from forager_abm import ArenaModel, CommonsModel, GridModel, PatchModel
from forager_abm.core.checkpoints import BRAIN_FILE, SHIPPED
from tests.helpers import scripted, stepped, trained, wait_until

pytestmark = pytest.mark.filterwarnings("ignore:checkpoint .* was trained with another")

SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll('.fg *')]
    .filter(part => part.checkVisibility() && [...part.childNodes].some(one => one.data?.trim()))
    .map(part => parseFloat(getComputedStyle(part).fontSize)))"""


def written(value, places=2):
    return f"{round(float(value), places) + 0.0:.10g}"


def press_keys(app, *keys):
    for key in keys:
        app.page.keyboard.press(key)


def history(app):
    return pd.read_csv(app.download("CSV"))


def test_monte_carlo_shows_the_update_of_the_move_that_is_drawn(visit):
    app = visit("seed=3&brain=monte-carlo&layout=S..F&max_steps_per_episode=9")
    model = GridModel(map=["S..F"], brain="monte-carlo", max_steps_per_episode=9, rng=3)
    brain, endings = model.run.brains[0], set()
    for episode in range(1, 9):
        while not stepped(model, 1).run.env.is_over():
            before = brain.q.copy()
        move = model.agents.to_list()[0].transition
        model.close_episode()
        old, new = (written(q[move.state, move.action], 3) for q in (before, brain.q))
        app.press("One episode")
        app.reads("Episode", episode)
        app.says(f"{model.world.actions[move.action]} from ({move.state}, 0)")
        app.says(re.compile(rf"\n{re.escape(new)} ← \(?{re.escape(old)}\)? \+"))
        endings.add(move.terminated)
    assert endings == {True, False}


def test_a_pin_is_named_for_what_made_it_and_has_its_whole_curve(visit):
    def smoothed(**settings):
        rewards = trained(GridModel(map="cliff", episodes=100, rng=1, **settings)).history.reward
        return pytest.approx(rewards.rolling(4, min_periods=1).mean().tolist(), abs=1e-3)

    app = visit("seed=1&map=cliff&episodes=100")
    app.finish(100)
    app.type("Learning Rate (α) value", "1")
    app.tab("Compare")
    app.press("Pin this run")
    app.says("Press Reset to run with it.")
    app.press("Reset")
    app.press("One episode")
    app.reads("Episode", 1)
    app.press("Pin this run")
    app.pick("Brain", "sarsa")
    app.says(re.compile(r"q-learning, α 0\.5\s.*q-learning, α 1\s.*sarsa, α 1 \(", re.S), "charts")
    wait_until(lambda: [len(one) for one in app.series()[1:3]] == [100, 100])
    old, early = ([y for _, y in curve] for curve in app.series()[1:3])
    assert old == smoothed(alpha=0.5) and early == smoothed(alpha=1)


def test_sharing_brings_its_network_and_the_run_ends_on_the_last_pasture(visit):
    app = visit("world=commons&seed=0&sharing=1&episodes=3")
    app.press("Step")
    app.reads("Step", 1)
    app.type("Sharing value", "0")
    app.says("The agent four-selfish suits that better", "notice")
    app.press("Reset")
    app.finish(3)
    expected = trained(CommonsModel(checkpoint="four-selfish", episodes=3, rng=0)).history
    assert history(app).equals(expected)
    assert (app.number("Step"), app.number("Plants")) == (200, expected.plants_left.iloc[-1])
    assert app.number("Eaten by All") == expected.eaten.tail(4).sum()

    app.pick("Agent", "four-sharing")
    app.type("Sharing value", "0.1")
    app.says("It was trained with another Sharing.", "menus")
    expect(app.control("Agent")).to_have_value("four-sharing")

    app.tab("Your turn")
    app.says("Each plant that you step on earns 1")
    press_keys(app, *["ArrowRight"] * 9)
    alone = stepped(CommonsModel(brain=scripted(1), foragers=1, rng=0), 9)
    app.reads("Step", 9)
    assert app.number("Current Reward") == alone.world.eaten[0] > 0


def test_the_rival_holds_still_and_reset_spares_its_training(visit):
    app = visit("seed=0&layout=S..F&slip=0.3&episodes=60")
    app.finish(60)
    model = trained(GridModel(map=["S..F"], slip=0.3, episodes=60, rng=0))
    tests = [model.test_episode().reward[0] for _ in range(300)]
    app.tab("Your turn")
    expect(app.monitor("Agent's Mean")).to_have_text(re.compile(r"\d"))
    rival = app.number("Agent's Mean")
    assert rival == pytest.approx(np.mean(tests), abs=3 * np.std(tests) / 20**0.5)
    for game in (1, 2):
        press_keys(app, *["ArrowRight"] * 15)
        app.reads("Episode", game)
        app.says(f"q-learning earns {rival:g} on average")
        app.press("Reset")
        app.reads("Step", 0)
    app.tab("Last move")
    app.reads("Episode", 60)
    assert history(app).equals(model.history)


def test_a_game_with_the_truth_showing_is_nobodys_best(visit):
    app = visit("world=patches&seed=0&brain=random")
    for game, (peeks, best) in enumerate([(True, "–"), (False, 0)], start=1):
        app.tab("Look inside")
        app.control("Reveal the true state").set_checked(peeks)
        app.tab("Your turn")
        app.press("Reset")
        app.reads("Step", 0)
        for step in range(20, 101, 20):
            app.button("Wait (space)").evaluate("one => { for (let n = 20; n--; ) one.click() }")
            app.reads("Step", step)
        app.reads("Episode", game)
        app.reads("Your Best", best)


def test_two_agents_have_two_names(visit):
    task = {"obs_std": 0.6, "episodes": 2, "max_steps_per_episode": 50}
    app = visit("world=patches&seed=0&episodes=2&max_steps_per_episode=50")
    app.tab("New agent")
    agents = {"your agent": "early", "your agent 2": "best"}
    for name, shipped in agents.items():
        app.upload((SHIPPED[shipped] / BRAIN_FILE).read_bytes())
        app.says(f"{name.capitalize()} is uploaded.")
    for name, shipped in agents.items():
        app.pick("Agent", name)
        expect(app.page).to_have_url(re.compile(f"agent={name.replace(' ', '.')}$"))
        app.finish(2)
        assert history(app).equals(trained(PatchModel(checkpoint=shipped, rng=0, **task)).history)


def test_a_learners_curve_has_its_exploring_and_its_bar_has_none(visit):
    task = {"obs_std": 0, "epsilon": 1, "epsilon_decay": 1, "max_steps_per_episode": 50}
    app = visit(f"world=patches&seed=0&episodes=60&brain=q-learning&{urlencode(task)}")
    app.finish(60)
    app.says("These episodes include its exploring. Its bar is a test without any", "charts")
    model = trained(PatchModel(brain="q-learning", episodes=60, rng=0, **task))
    exploring = model.history.reward / 50
    tests = [model.test_episode().reward[0] / 50 for _ in range(40)]
    margin = 4 * np.std(tests) / len(tests) ** 0.5
    assert exploring.tail(20).mean() < np.mean(tests) - 2 * margin

    def curve_and_bar():
        (bars, _), (curve,) = app.series(0), app.series(1)
        return [y for _, y in curve], [bar["value"] for bar in bars[3:]]

    curve, bar = (
        pytest.approx(exploring.tolist(), abs=1e-4),
        pytest.approx(np.mean(tests), abs=margin),
    )
    wait_until(lambda: curve_and_bar() == (curve, [bar]))
    app.pick("Brain", "random")
    expect(app.part("charts")).not_to_contain_text("exploring")


def test_the_mode_is_training_only_while_a_table_changes(visit):
    app, modes = visit("seed=0&layout=S.F&episodes=2"), []
    for brain in ("random", "sarsa"):
        app.pick("Brain", brain)
        model = GridModel(map=["S.F"], brain=brain, episodes=2, rng=0)
        for _ in ("training", "a test"):
            before = np.copy(model.run.table(0))
            app.press("Step")
            app.press("Step")
            app.reads("Step", 2)
            stepped(model, 2)
            has_learnt = not np.array_equal(before, model.run.table(0))
            modes.append("Training" if has_learnt else "Test" if model.run.testing else "Running")
            app.reads("Mode", modes[-1])
            if not model.run.finished:
                app.finish(2)
                model.run_episodes()
    assert modes == ["Running", "Test", "Training", "Test"]


def test_the_arenas_editor_keeps_the_starts_and_the_agent(visit):
    app = visit("world=arena&seed=0&foragers=10&episodes=1")
    app.press("Step")
    app.tab("Edit map")
    expect(app.page.locator(".fg-option")).to_have_text(["Wall", "Food", "Start", "Floor"])
    app.part("board").click(position=app.spot(7, 2))
    app.shows([60] * 3, 7, 2)
    app.reads("Step", 1)
    edited = ArenaModel(
        map=app.download("Download map").read_text(), foragers=10, episodes=1, rng=0
    )
    assert len(np.unique(edited.world.homes, axis=0)) == 10
    letters = [shape for shape in edited.world.picture().shapes if "S" in shape[2:3]]
    assert len(letters) == 10
    app.press("Reset")
    app.finish(1)
    assert history(app).steps.equals(trained(edited).history.steps)
    app.press("Blank map")
    app.says("A new run has begun.", "notice")


def test_the_arena_is_played_by_key_and_by_a_held_button(visit):
    app = visit("world=arena&seed=0")
    app.tab("Your turn")
    press_keys(app, "ArrowRight", "s", "Space")
    app.reads("Step", 3)
    app.button("↓ down").hover()
    app.page.mouse.down()
    wait_until(lambda: app.number("Step") > 5)
    app.page.mouse.up()
    app.press("coast")
    app.tab("Last move")  # which is answered after all the presses
    app.tab("Your turn")
    steps = int(app.number("Step"))
    pushes = (1, 0), (1, 1), (0, 0), *[(0, 1)] * (steps - 4), (0, 0)
    model = stepped(ArenaModel(brain=scripted(*map(np.array, pushes)), rng=0), steps)
    app.reads("Current Reward", written(model.run.env.episode_rewards[0]))


def test_a_users_world_has_matplotlibs_colours_and_keys_for_its_actions(visit):
    app = visit("world=Tug&seed=0")
    colours = [31, 119, 180], [0, 128, 0], [255, 128, 0], [214, 39, 40]
    for x, colour in enumerate(colours):
        app.shows(colour, x, 0, 4, 1)
    app.tab("Your turn")
    app.says("Pull the rope to the right.")
    press_keys(app, *"22222", "3", "1")
    app.button("2: pull +1").click()
    app.says("You earned 15.")


def test_the_speed_and_typed_values_are_kept(visit):
    app = visit("seed=0&episodes=20")
    app.part("speed").press("Home")
    app.type("Learning Rate (α) value", "0.33")
    app.pick("Map", "cliff")
    app.says("This map's own settings have Learning Rate (α) 0.5.", "menus")
    expect(app.page).to_have_url(re.compile("map=cliff"))
    app.page.reload()
    app.says("Speed: 1 a second", "speed-text")
    app.finish(20)
    expected = trained(GridModel(map="cliff", alpha=0.33, episodes=20, rng=0)).history
    assert history(app).equals(expected)


def test_small_screens_scales_and_refusals(visit):
    app = visit("seed=0&map=maze&episodes=100")
    app.page.set_viewport_size({"width": 1024, "height": 768})
    app.finish(100)
    steps = trained(GridModel(map="maze", episodes=100, rng=0)).history.steps
    first, last = (app.button(name).bounding_box() for name in ("One episode", "About"))
    assert last["y"] < first["y"] + first["height"]
    app.says("Some episodes are off the scale.", "charts")
    wait_until(lambda: [y for _, y in app.series()[-1]] == steps.tolist())
    assert steps.quantile(0.95) < app.axis()["max"] < steps.max() / 1.5
    app.type("Learning Rate (α) value", "2")
    app.says("Learning Rate (α) must be a number from 0 to 1.", "notice")

    app.follow("seed=0&episodes=200")
    expect(app.part("notice")).to_be_hidden()
    app.finish(200)
    app.tab("Overlays")
    app.control("Policy arrows").check()
    best = trained(GridModel(episodes=200, rng=0)).q_table().loc[(9, 8)].max()
    pale = round(255 * (1 - 0.45 * round(32 * min(best / 85, 1)) / 32))
    app.shows([pale, pale, 255], 8.65, 7.65)

    for width, height in ((1024, 768), (390, 844)):
        app.page.set_viewport_size({"width": width, "height": height})
        for world in ("Patches", "Arena", "Commons", "Levels", "Grid"):
            app.press(world)
            expect(app.button(world)).to_have_attribute("aria-current", "true")
            assert not app.out_of_view(below=width > 390)
            assert app.page.evaluate(SMALLEST_TEXT) >= 11.5
            for part in (app.control("Brain"), app.part("board")):
                expect(part).to_be_in_viewport(ratio=1)
        expect(app.control("Map")).to_be_in_viewport(ratio=1)
