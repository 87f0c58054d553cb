"""Stepping, compiled running and any mix of the two make one and the same run."""

import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forager_abm import GridModel, PatchModel
from tests.helpers import OWN_BRAIN, ROOT, stepped, trained

pytestmark = pytest.mark.usefixtures("always_compiled")

share = st.floats(0, 1)
reward = st.floats(-100, 100)
learning = {
    "rng": st.integers(0, 2**64),
    "foragers": st.integers(2, 4) | st.just(1),
    "shared_brain": st.booleans(),
    "brain": st.sampled_from(["q-learning", "sarsa", "dyna-q"]),
    "episodes": st.integers(1, 6),
    "max_steps_per_episode": st.integers(1, 40),
    "schedule": st.sampled_from(["decay", "two-phase"]),
    "phase1_episodes": st.integers(0, 4),
    "ties": st.sampled_from(["first", "random"]),
    "planning_steps": st.integers(0, 3),
} | dict.fromkeys(["alpha", "gamma", "epsilon", "epsilon_min", "epsilon_decay"], share)
grid = {
    "map": st.sampled_from(["gama", "cliff", "pirate", "SPF\n.#C\nS..\n"]),
    "slip": st.just(0) | share,
} | dict.fromkeys(["step_reward", "bump_reward", "food_reward", "pit_reward"], reward)
patches = {"obs_std": st.none() | st.floats(0, 2), "interval_shape": st.floats(0.2, 20)}
mixes = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 2)), max_size=4)


def state(model):
    tables = [brain.q.tobytes() for brain in model.run.brains if hasattr(brain, "q")]
    collected = model.datacollector.get_model_vars_dataframe().to_csv()
    return model.history.to_csv(), collected, tables, model.steps, model.time, model.running


def assert_one_run(kind, parameters, mix):
    slow, mixed = kind(**parameters), kind(**parameters)
    slow.datacollector  # noqa: B018  # filled as it goes, where the others' are filled at the end
    while slow.running:
        slow.step()
    for cycles, episodes in mix:
        for _ in range(cycles):
            stepped(mixed, mixed.running)
        mixed.run_episodes(episodes)
    assert state(slow) == state(trained(kind(**parameters))) == state(trained(mixed))


@given(st.fixed_dictionaries(learning | grid), mixes)
def test_on_the_grid(parameters, mix):
    assert_one_run(GridModel, parameters, mix)


@given(st.fixed_dictionaries(learning | patches), mixes)
def test_on_the_patches(parameters, mix):
    assert_one_run(PatchModel, parameters, mix)


@pytest.mark.parametrize(
    ("kind", "brain"),
    [
        (GridModel, "sarsa,optimal,random"),
        (GridModel, "recurrent"),
        (GridModel, f"q-learning,{OWN_BRAIN}"),
        *((PatchModel, brain) for brain in ("recurrent", "bayes", "oracle", "random", OWN_BRAIN)),
    ],
)
def test_with_every_other_brain(kind, brain):
    parameters = {
        "brain": brain,
        "foragers": 3,
        "episodes": 4,
        "max_steps_per_episode": 60,
        "rng": 5,
    }
    assert_one_run(kind, parameters, [(70, 1), (5, 0)])


def test_code_is_compiled_once_and_again_after_an_edit_to_a_rule(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "forager_abm", tmp_path / "forager_abm", ignore=ignore)
    command = [sys.executable, "-m", "forager_abm", "run", "grid", "--brain=random", "--seed=0"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": "."}

    def start():
        flags = ["--episodes=1", "--foragers=2", "--compile=always"]
        lines = subprocess.check_output(command + flags, cwd=tmp_path, env=environment, text=True)
        files = {file: file.stat().st_mtime_ns for file in (tmp_path / "cache").iterdir()}
        return float(lines.split("Reward: ")[1].split()[0]), files

    reward, files = start()
    assert files
    assert start() == (reward, files)
    rules = tmp_path / "forager_abm/worlds/grid/rules.py"
    rules.write_text(rules.read_text().replace("cell, self.bump_reward,", "cell, -1000.0,"))
    assert start()[0] < -1000 < reward
