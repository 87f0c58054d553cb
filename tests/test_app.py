"""The app's server side, without a browser."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forager_abm.core.params import WORLDS
from forager_abm.ui import trainer
from forager_abm.ui.board import SESSIONS
from forager_abm.ui.choices import Choices, from_link
from tests.helpers import OWN_BRAIN, wait_until

CONTROLS = [(world, name) for world in WORLDS for name in WORLDS[world].controls()]
OTHER = {"brain": "random", "schedule": "two-phase", "ties": "random", "shared_brain": True}


def ask(session, what, **details):
    reply, _ = session.answer({"do": what, **details})
    return json.loads(json.dumps(reply, allow_nan=False))


def test_telemetry_is_off():
    import solara.server.settings

    import app  # noqa: F401

    assert not solara.server.settings.telemetry.mixpanel_enable


@pytest.mark.parametrize(("world", "name"), CONTROLS)
def test_every_control_reaches_the_model_and_the_link(world, name):
    session, control = SESSIONS[world](Choices(world)), WORLDS[world].controls()[name]
    ask(session, "advance", cycles=3)
    value = OTHER.get(name) or control.slider[0] + 3 * control.slider[2]
    session.choose(name, value)
    reply = ask(session, "look")
    assert getattr(session.model.params, name) in (value, (value,))
    assert getattr(from_link(reply["scene"]["link"]).params(), name) in (value, (value,))
    assert session.model.steps == (3 if control.live else 0)


@pytest.mark.parametrize(
    "link",
    [
        "map=README.md",
        "layout=README.md",
        "checkpoint=best",
        f"brain={OWN_BRAIN}",
        f"brain=sarsa,{OWN_BRAIN}&foragers=2",
        "episodes=5001",
        "foragers=21",
        "planning_steps=1000",
        "step_reward=1",
        "alpha=nan",
        "layout=S" + "." * 49 + "F",
        "world=patches&obs_std=drawn",
        "world=moon",
        "seed=-1",
        "x" * 30_000,
    ],
    ids=lambda link: link[:20],
)
def test_a_link_names_no_file_and_passes_no_limit(link):
    with pytest.raises(ValueError):
        from_link(link)


requests = st.fixed_dictionaries(
    {
        "do": st.sampled_from(
            ["advance", "finish", "reset", "more", "paint", "join", "key", "leave", "band"]
        ),
        "cycles": st.integers(-1, 10**12),
        "cells": st.lists(st.integers(-1, 130), max_size=3),
        "letter": st.sampled_from(["#", "P", "F", "S", ".", "", "x"]),
        "action": st.integers(-1, 4),
    }
)


@given(
    st.sampled_from(["", "map=orchard", "map=pirate&brain=optimal"]),
    st.lists(requests, max_size=12),
)
def test_any_requests_in_any_order_get_sound_replies(link, sequence):
    session = SESSIONS["grid"](from_link(f"seed=0&episodes=20&{link}"))
    for request in sequence:
        reply = ask(session, request.pop("do"), **request)
        cells = session.model.params.map.cells
        assert all(cells[cell] not in b"#P" for cell in reply["frames"][-1]["cells"])
        assert len(reply["rewards"]) == session.model.episode


def test_beliefs_follow_the_truth_better_than_cues_also_after_a_skip():
    session = SESSIONS["patches"](from_link("world=patches&seed=0"))
    while not ask(session, "finish", episode=1)["stop"]:
        pass
    frames = [ask(session, "advance", cycles=1)["frames"][0] for _ in range(1100)]
    series = {
        name: np.array([frame[name] for frame in frames])
        for name in ("truth", "cues", "decoded", "bayes")
    }
    errors = {name: np.square(values - series["truth"]).mean() for name, values in series.items()}
    assert errors["bayes"] < errors["decoded"] < errors["cues"] / 5


def test_a_visitor_on_the_patches_sees_the_cues_before_choosing():
    session = SESSIONS["patches"](from_link("world=patches&seed=0"))
    ask(session, "join")
    one, two = (ask(session, "key", action=3)["frames"][0] for _ in range(2))
    assert one["upcoming"]["cues"] == two["cues"] != one["cues"]


def test_too_few_episodes_are_refused_and_lose_nothing():
    session = SESSIONS["grid"](Choices())
    session.model.run_episodes()
    session.choose("episodes", 490)
    assert "more than the 500 already done" in ask(session, "look")["notice"]
    assert session.model.episode == 500


def test_training_that_nobody_watches_stops(monkeypatch):
    monkeypatch.setattr(trainer, "PATIENCE_SECONDS", 0.5)
    abandoned = trainer.Trainer(0, 0.01)
    wait_until(lambda: not abandoned.is_running)
    assert abandoned.checkpoint is None
