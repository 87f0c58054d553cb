"""Stepping, compiled running and any mix of the two make one and the same run."""

import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forager_abm import GridModel, PatchModel
from forager_abm.brains.tabular import TabularBrain
from tests.helpers import OWN_BRAIN, ROOT, stepped, trained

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
    tables = [brain.q.tobytes() for brain in model.run.brains if isinstance(brain, TabularBrain)]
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
    script = """
from forager_abm.core.run import *
run = Run(GridParams(brain="random", episodes=1), 0)
run.advance()
print(run.rows["reward"].item(), len(run_compiled.stats.cache_misses))"""

    def start():
        return subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, text=True
        ).split()

    reward, compiled = start()
    assert compiled == "1"
    assert start() == [reward, "0"]
    rules = tmp_path / "forager_abm/worlds/grid.py"
    rules.write_text(rules.read_text().replace("cell, rules.bump_reward,", "cell, -1000.0,"))
    assert float(start()[0]) < -1000 < float(reward)
    assert len(list(tmp_path.rglob("*.nbi"))) == 1
