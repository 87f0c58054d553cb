"""What the app shows is true: its words, its charts, its overlays and its editor."""

import re

import numpy as np
import pytest

from forager_abm import ArenaModel, CommonsModel, GridModel, PatchModel
from forager_abm.ui import show
from forager_abm.ui.hosts.notebook import ModelDriver
from forager_abm.ui.visit import Visit
from tests.helpers import stepped, trained
from tests.ui.app_client import Client

BELLMAN = r"(\S+) ← (\S+) \+ (\S+) × \[(\S+) \+ (\S+) × (\S+) − \S+\]"


def rates(client):
    chart = client.settle().parts["charts"][0]
    return dict(zip(chart["categories"], chart["series"][0]["y"], strict=True))


def rows_of(client):
    return client.download("Download map").decode().split()


@pytest.mark.parametrize("link", ["brain=sarsa", "foragers=3", "foragers=3&shared_brain=1"])
def test_last_moves_arithmetic_holds_even_after_a_change(link):
    client = Client(f"seed=0&{link}").until_stopped("episode").until_stopped("episode")
    for alpha in np.linspace(0.1, 0.9, 12):
        client.ask("advance", cycles=1).use("Learning Rate (α)", alpha)
        terms = re.search(BELLMAN, client.text.replace("(", "").replace(")", "")).groups()
        new, old, rate, reward, gamma, ahead = map(float, terms)
        assert new == pytest.approx(old + rate * (reward + gamma * ahead - old), abs=0.003)


def test_one_episode_stops_on_the_update_at_the_food():
    client = Client("seed=0&layout=S.F").until_stopped("episode")
    assert "right from (1, 0), reward 100" in client.text and "10 ← 0 + 0.1 × [100" in client.text
    assert client.monitors["Episode"] == client.monitors["Food Found (total)"] == "1"
    assert len(client.history()) == len(client.parts["console"]) == 1


def test_last_move_says_when_the_forager_slipped():
    client, steps = Client("seed=0&slip=0.5"), {"right": 1, "down": 10, "left": -1, "up": -10}
    slips = 0
    for _ in range(60):
        words = client.ask("advance", cycles=1).text
        move = re.search(r": (\w+) from \((\d), (\d)\)(?:, slipped (\w+))?", words)
        x, y = map(int, client.frame["marks"][-1]["points"][0])
        moved = 10 * (y - int(move[3])) + x - int(move[2])
        assert moved in (0, steps.get(move[4] or move[1]))
        slips += bool(move[4])
    assert 10 < slips < 40


def test_a_test_counts_its_moves_and_the_console_says_what_it_left_out():
    client = Client().until_stopped("finish")
    assert client.parts["console"][0] == "Episodes 1 to 400 are in the CSV."
    client.until_stopped("finish")
    assert (client.monitors["Step"], client.text) == ("18", "The test took 18 steps and earned 83.")


def test_several_foragers_are_all_counted():
    client = Client("seed=1&map=orchard&episodes=300").until_stopped("finish")
    rewards = trained(GridModel(map="orchard", episodes=300, rng=1)).test_episode().reward
    assert "mean of the 4 foragers" in client.parts["status"]["caption"]
    assert (
        f"By forager: {', '.join(f'{one:g}' for one in rewards)}."
        in client.until_stopped("finish").text
    )
    first = client.use("Overlays").parts["ground"]
    assert client.use("Forager", "2").parts["ground"] != first
    assert "for a lone forager only" in client.use("Optimal path", True).text


def test_two_named_bands_on_the_cliff():
    client = Client("map=cliff&seed=1").until_stopped("finish").use("Compare").use("Pin this run")
    client.use("Brain", "sarsa").until_stopped("finish")
    assert list(client.legend())[1:] == [
        "q-learning",
        "sarsa (this run)",
    ]
    _, q_learning, sarsa = client.use("Run 100 seeds").settle().legend().items()
    for (name, band), brain, level in ((q_learning, "q-learning", -50), (sarsa, "sarsa", -27)):
        assert name.startswith(brain) and float(name.split()[-1]) == pytest.approx(level, abs=3)
        assert band["low"][-1] < level < band["high"][-1]
    assert list(client.use("Map", "maze").legend()) == ["optimum 14"]
    assert client.parts["charts"][0]["title"] == "Episode Steps"


def test_pins_are_named_from_their_own_runs():
    client = Client("seed=0&episodes=20").until_stopped("finish").use("Compare").use("Pin this run")
    client.use("Learning Rate (α)", 0.5).ask("reset").until_stopped("episode")
    client.use("Discount Factor (γ)", 0.8)
    names = list(client.legend())[1:]
    now = "q-learning, α 0.5, γ 0.95→0.8 after episode 1 (this run)"
    assert names == ["q-learning, α 0.1, γ 0.95", now]


def test_an_edit_keeps_the_scale_and_the_old_episodes_optimum():
    client = Client().until_stopped("finish").use("Edit map").draw((9, 9), (0, 9)).use("Train more")
    optimum = client.use("Overlays").legend()["optimum 92"]
    assert {(500, 83), (500, 92), (1000, 92)} < set(zip(optimum["x"], optimum["y"], strict=True))
    assert client.parts["legend"][0]["ends"] == ["0", "85"]


def test_tied_actions_each_get_an_arrow_and_tags_do_not_overlap():
    client = Client("seed=0&epsilon=0").ask("advance", cycles=1).use("Overlays")
    under = client.use("Policy arrows", True).parts["ground"]["under"]
    assert [mark["points"][1] for mark in under[1:]] == [[0.76, 0.5], [0.5, 0.76], [0.24, 0.5]]

    client = Client("seed=0&map=cliff").use("Overlays")
    client.until_stopped("finish").ask("point", points=[(0.5, 3.5)])
    over = client.parts["ground"]["over"]
    assert "→ -113" in [mark.get("text") for mark in over]
    boxes = np.array([mark["points"] for mark in over[1::2]])
    overlapping = (boxes[:, None, 0] < boxes[None, :, 1]).all(axis=2)
    assert (overlapping & overlapping.T).sum() == 4 and boxes[..., 0].min() > -1e-9


def test_editing():
    client = Client().use("Edit map").use("Width", "6").use("Height", "3").use("Blank map")
    client.ask("advance", cycles=1).draw((1, 1)).draw((1, 1), (5, 1)).draw((5, 2), (3, 2))
    assert rows_of(client) == ["S.....", ".#####", "...F.."]
    assert "cannot be reached" in client.draw((0, 1)).notice
    assert rows_of(client.draw((3, 1)).use("Start", True).draw((5, 0)))[:2] == [".....S", ".##.##"]
    for _ in range(4):
        client.use("Undo")
    assert rows_of(client) == ["S.....", ".#....", ".....F"]
    assert (
        len(rows_of(client.use("Undo").use("Undo"))) == 10 and client.controls["Undo"]["disabled"]
    )


def test_an_upload_leaves_the_last_maps_settings_behind():
    client = Client("seed=0&map=cliff&ties=random").use("Edit map")
    assert "unknown letter '<'" in client.upload("Upload map", b"S<b>\n").notice
    client.upload("Upload map", "\ufeffs;.;#\r\n.;.;f\r\n".encode())
    assert "Food reward" in client.notice and "Ties" not in client.notice
    expected = trained(GridModel(map="S.#\n..F\n", ties="random", rng=0)).history
    assert client.until_stopped("finish").history().equals(expected)


def test_your_turn_keeps_the_final_score_and_forgets_it_with_the_map():
    client = Client().until_stopped("finish").use("Your turn")
    for key in ["→ right"] * 9 + ["↓ down"] * 11:
        client.use(key)
    assert "You earned 83. In 20 games, q-learning earns 83 on average." in client.settle().text
    assert (client.monitors["Step"], client.monitors["Your Best"]) == ("18", "83")
    assert client.use("Play again").monitors["Current Reward"] == "0"
    assert client.use("Map", "pirate").monitors["Your Best"] == "–"


def test_the_patches_rates_are_measured_in_the_task_on_show():
    usual = rates(Client("world=patches&seed=0&obs_std=1"))
    assert usual["random"] < 0.19 and usual["oracle"] == pytest.approx(0.477, abs=0.003)
    assert usual["▶ best"] == pytest.approx(0.38, abs=0.01) == usual["bayes"]

    task = {"foragers": 4, "max_steps_per_episode": 50, "push_cost": 0.2}
    client = Client(
        "world=patches&seed=0&brain=random&" + "&".join(f"{k}={v}" for k, v in task.items())
    )
    expected = trained(PatchModel(brain="random", rng=5, **task)).summary().reward_per_step.mean()
    assert client.parts["charts"][0]["note"].startswith("Still measuring…")
    assert rates(client)["▶ random"] == pytest.approx(expected, abs=0.003) and expected < 0
    assert client.parts["charts"][0]["note"].startswith("Measured in tests.")
    assert client.until_stopped("episode").parts["charts"][1]["y_range"][0] is None


def test_a_learners_bar_leaves_out_its_exploring_and_its_run_alone():
    link = "world=patches&seed=0&brain=q-learning&obs_std=0&epsilon_decay=1&episodes=60"
    client = Client(link).until_stopped("episode").settle().until_stopped("finish")
    assert client.history().reward.mean() < 200 and rates(client)["▶ q-learning"] > 0.3
    assert client.history().equals(Client(link).until_stopped("finish").history())


def test_beliefs_follow_the_truth_better_than_cues():
    client = Client("world=patches&seed=0").use("Show beliefs", True)
    view, moments = client.visit.page.session.view, []
    for _ in range(30):
        client.until_stopped("episode") if not moments else client.ask("advance", cycles=30)
        moments += view.moments
    seen = {
        name: [one.lines[name] for one in moments if name in one.lines]
        for name in ("truth", "Bayes", "LSTM")
    }
    seen["cues"] = [one.cues for one in moments]
    errors = {name: np.square(np.subtract(one, seen["truth"])).mean() for name, one in seen.items()}
    assert max(errors["Bayes"], errors["LSTM"]) < errors["cues"] / 5


def test_a_notebooks_board_drives_that_very_model():
    model = stepped(GridModel(rng=0, episodes=5), 3)
    visit = Visit(driver=ModelDriver(model))
    assert visit.answer({"do": "advance", "cycles": 1})["frames"][0]["monitors"]["Step"] == "4"
    while not visit.answer({"do": "finish"})["stop"]:
        pass
    assert model.history.equals(trained(GridModel(rng=0, episodes=5)).history)


def test_a_notebooks_board_runs_what_a_user_added_to_the_model():
    class Counting(CommonsModel):
        calls = 0

        def step(self):
            self.calls += 1
            super().step()

    model = Counting(brain="random", episodes=3, max_steps_per_episode=10, rng=0)
    board, replies = show(model), []
    board.send = replies.append
    while not (replies and replies[-1]["stop"]):
        board._answer(board, {"do": "finish"}, [])
    assert model.calls == replies[-1]["parts"]["status"]["position"] >= 30
    assert len(model.history) == 3 * 4


def test_the_arenas_trails_and_agents_follow_the_foragers():
    client, model = (
        Client("world=arena&seed=0").use("Agent", "two-in-gama"),
        ArenaModel(foragers=2, rng=0),
    )
    client.until_stopped("episode")
    places = [stepped(model, 1).world.positions / 10 for _ in range(int(client.monitors["Step"]))]
    trails = [mark["points"] for mark in client.frame["marks"][2:4]]
    assert np.allclose(trails, np.swapaxes(places, 0, 1), atol=0.01)
    assert client.monitors["Arrived"] == "2 of 2"
    assert client.use("Foragers", 1).controls["Agent"]["value"] == "one-in-gama"
    client.ask("advance", cycles=1).use("Edit map").draw((5, 5))
    assert "It was trained with another map." in client.controls and client.monitors["Step"] == "1"


def test_the_commons_sets_a_selfish_harvest_beside_a_sharing_one():
    client = Client("world=commons&seed=0").until_stopped("episode")
    plants, eaten = (one["y"] for one in client.legend(1).values())
    first = client.history()
    assert (len(plants), plants[-1], eaten[-1]) == (200, first.plants_left[0], first.eaten.sum())
    client.until_stopped("finish").use("Compare").use("Pin this run")
    selfish, sharing = client.use("Agent", "four-sharing").until_stopped("finish").legend().values()
    assert np.mean(selfish["y"]) < 60 and np.mean(sharing["y"]) > 120
    assert client.parts["charts"][0]["y_range"] == [0, None]
    assert client.use("Sight", 1).controls["Brain"]["value"] == "random"
