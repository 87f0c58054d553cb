"""The app needs only NumPy, pydantic and safetensors, and no thread or process of its own."""

import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import special

from forager_abm.intervals import estimate
from forager_abm.params.composing import run_params
from forager_abm.ui.driving import Measurement
from forager_abm.worlds.patches.bayes import interval_priors
from tests.helpers import ROOT

PLAY = """
import subprocess, sys, threading, warnings
heavy = "mesa numba llvmlite pandas scipy sklearn matplotlib torch psutil solara anywidget"
sys.modules.update(dict.fromkeys(heavy.split()))  # so that importing one fails
threading.Thread.start = subprocess.Popen.__init__ = None
warnings.simplefilter("ignore")

from forager_abm import names
from forager_abm.ui.visit import Visit

def ask(do, **details):
    reply = visit.answer({"do": do, "run": parts.get("heading", {}).get("run", ""), **details})
    assert "notice" not in reply, (link, do, details, reply["notice"])
    parts.update(reply["parts"])
    return reply

for world in names.WORLDS:
    visit, parts, link = Visit(), {}, f"world={world}&seed=0&episodes=2&max_steps_per_episode=4"
    ask("open", link=link)
    for brain in next(one["options"] for one in parts["menus"] if one["label"] == "Brain"):
        ask("use", name="Brain", value=brain)
        ask("advance", cycles=1)
        while not (reply := ask("finish"))["stop"]:
            pass
        assert reply["frames"][-1]["monitors"]["Episode"] == "2"
        assert ask("use", name="CSV")["download"]
        print(world, brain)
    while not all(any(one["y"] for one in chart["series"]) for chart in parts["charts"]):
        ask("look")
    for tab in parts["tabs"]:
        ask("use", name=tab["label"])
        ask("look")
    frames = ask("use", name=parts["panel"][0][0]["label"])["frames"]
    assert frames[-1]["monitors"]["Step"] == "1" and "Your Best" in frames[-1]["monitors"]
"""


def test_every_world_is_played_with_every_brain_without_the_heavy_libraries():
    done = subprocess.run([sys.executable, "-c", PLAY], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    played = done.stdout.splitlines()
    assert {"grid dqn", "patches recurrent", "patches bayes", "arena ppo", "commons ppo"} < {
        *played
    }
    assert len(played) > 30


@pytest.mark.parametrize("shape", [0.05, 0.5, 1, 2.5, 10, 400, 10_000])
def test_the_bayesians_priors_are_scipys(shape):
    scales = np.array([[1.5], [3], [9]]) / shape
    priors = interval_priors((3, 9, 1.5), shape)
    longest = math.ceil(special.gammainccinv(shape, 1e-9) * scales.max()) + 1
    edges = np.r_[0, np.arange(longest) + 1.5]
    assert priors == pytest.approx(-np.diff(special.gammaincc(shape, edges / scales)), rel=1e-9)


def test_the_whiskers_are_students():
    measurement = Measurement(run_params("patches", brain="random", max_steps_per_episode=50))
    for count in (5, 15, 200):
        measurement.rewards = list(range(count))
        mean, low, high, _ = estimate(np.arange(count) / 50)
        assert measurement.rate() == pytest.approx((low, mean, high), abs=(high - low) / 1000)
