"""The app's server side: settings, links, limits, and a user's own world."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forager_abm import ForagerModel, GridModel
from forager_abm.core.checkpoints import BRAIN_FILE, shipped
from forager_abm.ui import offered, typescript
from forager_abm.ui.choices import Choices
from forager_abm.ui.hosts import classroom
from forager_abm.ui.limits import settable
from forager_abm.ui.worlds.maps import maps_for
from tests.helpers import OWN_BRAIN, ROOT, stepped, trained
from tests.ui.app_client import Client

# A run on which each setting has an effect, and a value that shows it.
RICH = {"layout": "S.C-.P.-..F", "epsilon": 0.5, "epsilon_decay": 0.8, "foragers": 2}
PHASES = RICH | {"schedule": "two-phase", "phase1_episodes": 3}
TRIALS = {
    "grid": {
        "foragers": (RICH, 3),
        "shared_brain": (RICH, True),
        "episodes": (RICH, 9),
        "max_steps_per_episode": (RICH, 2),
        "schedule": (RICH, "two-phase"),
        "ties": (RICH, "random"),
        "planning_steps": (RICH | {"brain": "dyna-q"}, 0),
        "initial_q": (RICH, 20),
        "exploration": (RICH, "softmax"),
        "temperature": (RICH | {"exploration": "softmax"}, 10),
        "trace_decay": (RICH | {"brain": "sarsa-lambda"}, 0.2),
        "kappa": (RICH | {"brain": "dyna-q+"}, 0.04),
        "phase1_episodes": (PHASES, 5),
        "epsilon_decay": (RICH, 0.5),
        **dict.fromkeys(("alpha", "gamma", "epsilon", "epsilon_min", "slip"), (RICH, 0.3)),
        **{f"phase{n}_{name}": (PHASES, 0.9) for n in "12" for name in ("alpha", "epsilon")},
        **{f"{name}_reward": (RICH, -7) for name in ("step", "bump", "food", "coin", "pit")},
    },
    "patches": {"push_cost": ({}, 0.3), "obs_std": ({}, 100)},
}


EXAMPLES = {
    "Windy": "windy.py",
    "DepletingPatches": "depleting_patches.py",
    "MaximisationBias": "maximisation_bias.py",
}


@pytest.fixture
def own_code(offer):
    worlds = [f"{ROOT}/tests/ui/app_worlds.py:{name}" for name in ("Corridor", "Brittle", "Yard")]
    worlds += [f"{ROOT}/examples/{file}:{name}" for name, file in EXAMPLES.items()]
    offer(",".join(worlds), f"{OWN_BRAIN},{ROOT}/tests/ui/app_worlds.py:Dreamer")


def outcome(client):
    """The history, and all that the first brain has learnt."""
    while not client.parts["status"]["testing"]:
        client.ask("episode")
    table = client.visit.page.session.driver.table(0)
    return client.history().to_dict(), table is not None and table.tolist()


@pytest.mark.parametrize(("world", "name"), [(one, name) for one in TRIALS for name in TRIALS[one]])
def test_every_control_has_its_effect_and_its_link_repeats_the_run(world, name):
    values, value = TRIALS[world][name]
    choices = Choices(world, 0, values | {"episodes": 7, "max_steps_per_episode": 30})
    control, client = choices.kind.controls()[name], Client(choices.link())
    client.ask("advance", cycles=1).use(control.label, value)
    assert client.controls[control.label]["value"] == value
    assert client.parts["status"]["position"] == control.live

    changed = outcome(client)
    assert changed != outcome(Client(choices.link()))
    assert changed == outcome(Client(client.link).replayed())


def test_those_are_all_the_controls_that_q_learning_has():
    names = {name for world in TRIALS for name in settable(Choices(world).kind)}
    offered_now = {name for name in names if name not in Choices("grid").params.unused()}
    assert offered_now <= {name for trials in TRIALS.values() for name in trials}


def test_a_change_in_mid_run_is_the_librarys_and_survives_a_lost_server():
    client, model = Client("seed=3&episodes=30"), GridModel(rng=3, episodes=30)
    for _ in range(4):
        client.until_stopped("episode")
    stepped(model, client.parts["status"]["position"]).set_parameters(alpha=0.7)
    client.use("Learning Rate (α)", "0,7").use("Edit map").draw((4, 4))
    model.set_parameters(map=client.download("Download map").decode())
    client.until_stopped("episode")

    again = Client(client.link, position=client.parts["status"]["position"]).settle()
    assert again.monitors == client.monitors
    assert again.until_stopped("finish").history().equals(trained(model).history)


@pytest.mark.parametrize(
    "link",
    [
        "map=README.md",
        "layout=README.md",
        "checkpoint=best",
        "brain=recurrent&agent=tests/released/recurrent-grid",
        f"brain={OWN_BRAIN}",
        f"brain=sarsa,{OWN_BRAIN}&foragers=2",
        f"world={ROOT}/tests/ui/app_worlds.py:Corridor",
        "episodes=5001",
        "was=5:episodes:9999999",
        "was=5:foragers:3",
        "was=5:map:README.md",
        "was=5",
        "foragers=21",
        "planning_steps=1000",
        "food_reward=1e300",
        "alpha=nan",
        "layout=S" + "." * 49 + "F",
        "world=patches&obs_std=drawn",
        "world=patches&cue_bins=100",
        "seed=-1",
        "x" * 30_000,
    ],
    ids=lambda link: link[:24],
)
def test_a_link_names_no_file_and_passes_no_limit(link):
    assert Client(link).notice.startswith("The link was not used")


def test_an_uploaded_agent_names_no_file(tmp_path):
    best = shipped("best")
    task = best.settings["params"] | {"push_cost": 0.2, "max_steps_per_episode": 10**7}
    replace(best, settings={"params": task}).save(tmp_path)
    client = Client("world=patches&seed=0").use("New agent")
    client.upload("Upload agent", (tmp_path / BRAIN_FILE).read_bytes())
    values = {name: one.get("value") for name, one in client.controls.items()}
    assert (values["Agent"], values["Push cost"]) == ("your agent", 0.01)
    assert values["Max steps per episode"] == 1000
    assert "It was trained with another Push cost." in values

    for wrong in (b"", b"hello", (ROOT / "tests/released/tabular" / BRAIN_FILE).read_bytes()):
        notice = client.upload("Upload agent", wrong).notice
        assert notice.startswith("That file is no agent") and "tmp" not in notice
    assert "past the page's limit" in client.upload("Upload agent", bytes(2_000_001)).notice
    assert "someone's own" in Client(client.link).notice


gestures = st.one_of(
    st.tuples(st.sampled_from(["advance", "episode", "finish", "reset", "look"]), st.integers()),
    st.tuples(st.just("point"), st.lists(st.tuples(st.floats(-2, 12), st.floats()), max_size=3)),
    st.tuples(st.just("use"), st.integers(0, 99), st.sampled_from(["", "x", "2", -1, 0.5, True])),
    st.tuples(st.just("tab"), st.integers(0, 99)),
)


@settings(max_examples=25)
@given(
    st.sampled_from(["", "map=orchard", "map=pirate"]), st.lists(gestures, min_size=8, max_size=20)
)
def test_any_gestures_in_any_order_get_sound_replies(link, sequence):
    client = Client(f"seed=0&episodes=20&{link}")
    for what, detail, *value in sequence:
        if what in ("use", "tab"):
            names = [one["label"] for one in client.parts["tabs"]]
            names = names if what == "tab" else [*client.controls][: -len(offered.worlds())]
            client.use(names[detail % len(names)], *value)
        else:
            client.ask(what, cycles=detail, points=detail, lifted=True)
    assert len(client.parts["console"]) >= min(len(client.history()), 1)


def test_typed_values_and_refusals():
    client = Client().use("Episodes", " 5,000 ").use("Step reward", "−2")
    assert "episodes=5000&step_reward=-2" in client.link
    for label, typed in (("Seed", "-4"), ("Episodes", "5001"), ("Learning Rate (α)", "lots")):
        before = client.link
        assert client.use(label, typed).notice and client.link == before
    client.use("Episodes", 20).until_stopped("finish").use("Episodes", 10)
    assert "more than the 20 already done" in client.notice and client.monitors["Episode"] == "20"


def test_a_users_world_gets_controls_monitors_and_a_picture(own_code):
    client = Client("seed=0&episodes=30")
    assert client.parts["heading"]["about"] == ["Walk right to the door."]
    assert "Notes" not in client.controls and Client("notes=README.md").notice
    assert "Length must be a whole number from" in client.use("Length", 10**9).notice
    assert "a new one has begun" in client.ask("advance", cycles=1).use("Length", 7).notice
    client.use("Prize", 50).use("Brain", "ExpectedSarsa")
    model = ForagerModel(
        world=offered.worlds()["Corridor"], length=7, prize=50, brain=OWN_BRAIN, episodes=30, rng=0
    )
    assert client.until_stopped("finish").history().equals(trained(model).history)
    (row,) = client.parts["ground"]["under"][0]["colours"]
    assert (len(row), row[5], row[6]) == (7, "#0000ff", "#ffffff")

    client.use("Your turn")
    for _ in range(6):
        client.use("→ right")
    assert "You earned 45. In 20 games, ExpectedSarsa earns 45 on average." in client.settle().text

    assert "ZeroDivisionError" in client.use("Brittle").ask("advance", cycles=1).notice
    assert client.use("Corridor").monitors["Episode"] == "1"


@pytest.mark.parametrize("name", [*EXAMPLES, "Yard"])
def test_a_users_world_opens_on_its_own_task(own_code, name):
    client = Client(f"world={name}&seed=0&episodes=5")
    model = ForagerModel(world=offered.worlds()[name], episodes=5, rng=0)
    assert not client.notice
    assert client.until_stopped("finish").history().equals(trained(model).history)


def test_a_worlds_own_map_can_be_edited_left_and_chosen_again(own_code):
    client = Client("world=Windy&seed=0")
    assert "optimum -15" in client.legend()
    client.ask("advance", cycles=1).use("Edit map").draw((7, 3), (2, 3))
    assert not client.notice and "optimum -2" in client.legend()
    assert maps_for(offered.worlds()["Windy"]) == ("its own", "gama")
    assert client.use("Map", "gama").parts["ground"]["size"] == [10, 10]
    assert "optimum -15" in client.use("Map", "its own").legend()


def test_a_subclass_adds_its_docstring_to_our_rules(own_code):
    assert "It is muddy. Push the purple forager" in Client("world=Yard").use("Your turn").text
    assert "\nPush the purple forager" in Client("world=arena").use("Your turn").text


def test_a_users_brain_gets_only_the_controls_and_worlds_that_it_can_use(own_code):
    learning = [one["label"] for one in Client("world=grid&brain=Dreamer").parts["settings"]["RL"]]
    assert learning == ["Discount Factor (γ)", "Initial Epsilon (ε)"]
    assert "Dreamer" not in offered.brains_for(offered.worlds()["commons"])
    keeps_them_all = Client("world=grid&brain=ExpectedSarsa").controls
    assert {"Epsilon Decay", "This brain may not use all of these."} < keeps_them_all.keys()


def test_the_command_reports_a_wrong_world_at_once(forager, own_code):
    status, _, errors = forager("app", "--world", f"{ROOT / 'tests/ui/app_worlds.py'}:Hall")
    assert status and "has no class Hall" in errors


@pytest.mark.parametrize(("listening", "host"), [("0.0.0.0", "192.0.2.7"), ("127.0.0.1", "")])
def test_a_link_for_a_class_has_the_machines_address(listening, host, monkeypatch):
    socket = SimpleNamespace(laddr=SimpleNamespace(ip=listening), status=psutil.CONN_LISTEN)
    monkeypatch.setattr(psutil.Process, "net_connections", lambda *_: [socket])
    monkeypatch.setattr(classroom, "_network_addresses", lambda: ["192.0.2.7"])
    assert classroom.public_address.__wrapped__() == host


def test_telemetry_is_off():
    code = """import os, app, solara.checks, solara.server.settings as settings
del os.environ["PYTEST_CURRENT_TEST"]
assert not settings.telemetry.mixpanel_enable and not solara.checks.should_perform_solara_check()"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_the_scripts_are_checked_against_todays_messages():
    written = typescript.DECLARATIONS.read_text("utf-8")
    assert written == typescript.declarations(), "run python -m forager_abm.ui.typescript"
