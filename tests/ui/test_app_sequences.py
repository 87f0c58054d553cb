"""After any actions, the address replays to what is shown, and each pin is what its label says."""

import math
import random
import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from forager_abm import ForagerModel
from forager_abm.ui.panels import Compare
from forager_abm.ui.pins import MOST_NAMED_CHANGES
from tests.ui.app_client import Client

pytestmark = pytest.mark.filterwarnings("ignore:checkpoint .* was trained with another")

SHARES = 0, 0.25, 0.5, 1
SETTINGS = {  # for each world, some controls and values for them
    "grid": {
        "Learning Rate (α)": SHARES[1:],
        "Initial Epsilon (ε)": SHARES,
        "Slip": (0, 0.25),
        "Step reward": (-1, -2),
        "Ties": ("first", "random"),
        "Brain": ("q-learning", "sarsa"),
    },
    "patches": {"Push cost": (0.01, 0.25), "Cue noise": SHARES, "Brain": ("recurrent", "random")},
    "arena": {"Random starts": (True, False), "Foragers": (1, 2), "Map": ("gama", "maze")},
    "commons": {"Sharing": SHARES, "Growth": (0.04, 0.1), "Plants at first": SHARES[1:]},
    "levels": {
        "Sharing": SHARES,
        "Together": (True, False),
        "Size": (6, 8),
        "Sight": ("all", "2"),
        "Task": ("8x8-2p-2f-c", "10x10-3p-3f"),
        "Brain": ("ppo", "random"),
    },
}
STEP_LIMITS = 4, 12, 25, 40


def act_at_random(client, world, rng):
    what = rng.choice(["move"] * 4 + ["set"] * 4 + ["pin"] * 2 + ["edit", "more", "limit", "reset"])
    changes = Counter(one.name for one in client.visit.page.session.choices.changes)
    can_change = max(changes.values(), default=0) < MOST_NAMED_CHANGES  # more are only counted
    if what == "move" and (how := rng.choice(["advance", "episode", "finish"])) != "advance":
        client.until_stopped(how)
    elif what == "move":
        client.ask("advance", cycles=rng.randrange(1, 40))
    elif what == "set" and can_change:
        label, values = rng.choice(list(SETTINGS[world].items()))
        client.use(label, rng.choice(values))
    elif what == "pin" and "Compare" in client.controls:
        client.use("Compare").use("Pin this run")
    elif what == "edit" and can_change and "Edit map" in client.controls:
        client.use("Edit map").draw((rng.randrange(1, 6), rng.randrange(1, 5)))
    elif what == "more" and can_change:
        client.use("Episodes", client.controls["Episodes"]["value"] + 2)
    elif what == "limit" and can_change:
        client.use("Max steps per episode", rng.choice(STEP_LIMITS))
    elif what == "reset":
        client.ask("reset")


def shown(client):
    client.use("Last move")
    bodies = [mark for mark in client.frame["marks"] if mark.get("outline") == "white"]
    settings = client.parts["settings"], client.parts["menus"]
    return client.monitors, client.text, bodies, settings, client.download("CSV")


def moment_of(when):
    """Episodes logged, then steps into the episode, then steps of tests."""
    numbers = list(map(int, re.findall(r"\d+", when)))
    if when.startswith("at step"):
        return numbers[1] - 1, numbers[0], 0
    if when.startswith("after episode"):
        return numbers[0] - 1, math.inf, 0
    return numbers[0], -1, sum(numbers[1:])


def fresh_run(world, pin):
    """A Mesa model that is made and changed as the pin's settings say in words."""
    first, changes = {name: one for name, one in pin.settings.items() if one != "not set"}, []
    resumed = [moment_of(when) for when in first.pop("resumed", "").split("; ") if when]
    if first.pop("map", None):  # the label says when it was edited, but not how
        edits = [stage for stage in pin.stages if stage.parameter == "map"]
        changes += [(moment_of(stage.when), "map", stage.params.map) for stage in edits]
    for name, text in first.items():
        first[name] = text.partition("→")[0]
        changes += [(moment_of(at), name, new) for new, at in re.findall(r"→(\S+) ([^;]+)", text)]
    lengths = [*(moment[0] for moment in resumed), pin.episodes]
    changes += [(at, "episodes", more) for at, more in zip(resumed, lengths[1:], strict=True)]
    first |= {"checkpoint": first.pop("agent")} if "agent" in first else {}
    first |= {"map": pin.stages[0].params.map} if world in ("grid", "arena") else {}
    model = ForagerModel(world=world, rng=int(first.pop("seed")), episodes=lengths[0], **first)

    def now():
        env = model.run.env
        if model.run.finished:
            return model.episode, -1, tested
        return model.episode, math.inf if env.is_over() else env.clock, 0

    tested = 0
    for moment, name, value in sorted(changes, key=lambda change: change[0]):
        while now() < moment:
            tested = tested + 1 if model.run.finished else 0
            model.step()
        model.set_parameters(**{name: value})
    model.run_episodes()
    return model.history.groupby("episode")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("world", SETTINGS)
def test_the_address_and_the_pins_are_true_after_any_actions(world, seed):
    rng = random.Random(seed)
    client = Client(f"world={world}&seed={seed}&episodes=3&max_steps_per_episode=25")
    for count in range(1, 41):
        act_at_random(client, world, rng)
        if count % 5 == 0:
            again = Client(client.link, position=client.parts["status"]["position"]).replayed()
            assert not again.notice and shown(again) == shown(client), client.link
    if "Compare" not in client.controls:
        return

    compare = next(one for one in client.visit.page.panels if isinstance(one, Compare))
    chart, column = ("Cleared", "cleared") if world == "levels" else ("Episode Reward", "reward")
    client.use("Compare").use("Pin this run").use("Chart", chart).use("Seed", 99)
    legend = client.settle().legend()  # by now, those that were pinned early are complete
    for pin in compare.pins:
        assert np.allclose(pin.curves[column], fresh_run(world, pin)[column].mean()), pin.settings
    drawn = {
        label: pin
        for label, curve in legend.items()
        for pin in compare.pins
        if pin.colour == curve["colour"]
    }
    assert drawn
    for label, pin in drawn.items():
        assert np.allclose(legend[label]["y"], pin.curves[column], atol=1e-4)
    for (label, pin), (other_label, other) in combinations(drawn.items(), 2):
        for name in pin.settings.keys() & other.settings.keys():
            if pin.settings[name] != other.settings[name]:
                assert pin.settings[name] in label and other.settings[name] in other_label


def test_a_band_makes_each_change_again_for_every_seed():
    client = Client("seed=0&layout=S..F&episodes=6&max_steps_per_episode=3&epsilon=0&ties=random")
    client.until_stopped("episode").until_stopped("episode").use("Bump reward", -20)
    legend = client.use("Step reward", -20).use("Compare").use("Run 100 seeds").settle().legend()
    (band,) = (one for name, one in legend.items() if "ends at" in name)
    assert min(band["low"][:2]) >= -15 and band["low"][3:] == [-60] * 3
