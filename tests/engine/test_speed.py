"""A small job runs as Python, a large one as machine code, and either can be forced."""

import json
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from examples.corridor import Corridor
from forager_abm import GridModel, Learner, check_world, compiled, solve, sweep
from forager_abm.engine.optimality import TableCheck
from forager_abm.engine.run import Run
from forager_abm.jit import calling, compiling
from forager_abm.jit.packing import Bookmark
from forager_abm.params.composing import run_params
from forager_abm.solver.optimum import _solve
from tests.helpers import OWN_BRAIN, ROOT, finished, trained

SMALL_JOBS = f"""
import sys
from forager_abm import GridModel, Learner, solve, sweep
from forager_abm.cli import main

assert main(["run", "grid", "--quiet"]) == main(["solve", "--slip=0.2"]) == 0
assert main(["run", "grid", "--episodes=20", "--brain", {OWN_BRAIN!r}]) == 0
assert main(["run", {f"{ROOT / 'examples/windy.py'}:Windy"!r}, "--episodes=5"]) == 0
sweep(world="grid", replicates=2, fixed=dict(episodes=5, brain="sarsa-lambda"))
Learner("sarsa", 2).act("someone", 0)
assert "numba" not in sys.modules
"""


def test_a_small_job_never_imports_numba():
    subprocess.run([sys.executable, "-c", SMALL_JOBS], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("parameters", "compiles"),
    [
        ({}, False),
        ({"episodes": 5000}, True),
        ({"foragers": 20}, True),
        ({"brain": "dyna-q", "episodes": 10}, False),
        ({"brain": "dyna-q", "episodes": 10, "planning_steps": 500}, True),
        ({"episodes": 1, "compile": "always"}, True),
        ({"episodes": 5000, "compile": "never"}, False),
    ],
)
def test_the_size_of_the_run_chooses_unless_it_is_told(parameters, compiles):
    assert Run(run_params(**parameters)).compiles == compiles


def test_a_run_that_is_made_longer_chooses_again():
    model = trained(GridModel(episodes=2))
    model.set_parameters(episodes=5000)
    assert model.run.compiles and not model.run.has_run_compiled


def test_small_runs_add_up_only_where_the_speed_cannot_change_a_bit(monkeypatch):
    monkeypatch.setattr(calling, "WORTH_LOADING", 1000)
    ours = [finished(run_params(episodes=4), 1) for _ in range(3)]
    assert [run.has_run_compiled for run in ours] == [False, False, True]
    assert ours[0].table(0).tobytes() == ours[2].table(0).tobytes()
    theirs = [finished(run_params(episodes=4, brain=OWN_BRAIN)) for _ in range(3)]
    assert not any(run.has_run_compiled for run in theirs)


@pytest.mark.parametrize(("turns", "compiles"), [(5, False), (5000, True)])
def test_long_loops_in_a_step_make_a_run_large(turns, compiles):
    @compiled
    class Pondering:
        def __init__(self, setup):
            self.turns, self.total = turns, 0

        def act(self, observation):
            for turn in range(self.turns):
                self.total += turn
            return 0

    whole, in_parts = (Run(run_params(brain=Pondering), 0) for _ in "12")
    whole.advance(cycles=300)
    for _ in range(100):
        in_parts.advance(cycles=3)
    assert whole.has_run_compiled == in_parts.has_run_compiled == compiles
    assert whole.line_count.lines == in_parts.line_count.lines
    assert whole.cycles == 300 and whole.brains[0].total == 300 * sum(range(turns))


def test_checking_a_crowd_takes_no_more_moves_than_a_dozen():
    def moves(foragers):
        made = []

        class Counted(Corridor):
            def step(self, actions):
                made.append(len(actions))
                return super().step(actions)

        check_world(Counted, foragers=foragers, length=1000)
        return sum(made)

    assert 0 < moves(600) <= moves(12) * 1.1


def test_a_crowds_summary_has_a_line_for_each_brain(forager):
    flags = "--foragers=30", "--episodes=2", "--brain=random,sarsa", "--seed=0", "--quiet"
    _, first, second = forager("run", "grid", *flags)[2].splitlines()
    model = trained(GridModel(foragers=30, episodes=2, brain="random,sarsa", rng=0))
    mean = model.history.query("forager % 2 == 1").reward.mean()
    assert first.startswith("Mean of 15 foragers with random: ")
    assert second.startswith(f"Mean of 15 foragers with sarsa: mean_reward {mean:.6g},")


def test_a_learner_changes_speed_on_the_way_and_no_bit(monkeypatch):
    def play(worth):
        calling.work_done.clear()
        monkeypatch.setattr(calling, "WORTH_LOADING", worth)
        learner, actions = Learner("q-learning", 3, rng=0, epsilon=0.3), []
        for step in range(200):
            actions.append(learner.act("someone", step % 7))
            learner.reward("someone", actions[-1] / 3)
        return actions

    assert play(10**9) == play(50)


@pytest.mark.parametrize("task", [{}, {"map": "cliff", "slip": 0.3, "gamma": 1}])
def test_the_solver_gives_the_same_bits_at_both_speeds(monkeypatch, task):
    def solved(worth):
        _solve.cache_clear()
        monkeypatch.setattr(calling, "WORTH_LOADING", worth)
        found = solve(**task)
        return found.optimum.q.tobytes(), found.policy, found.episode_reward, found.success_rate

    assert solved(10**12) == solved(-1)


def test_the_records_say_which_speed_ran(forager):
    def speed(name):
        return json.loads(Path(f"{name}.record.json").read_text())["speed"]

    forager("run", "grid", "--episodes=3", "--seed=1", "--out=small.csv")
    forager("run", "grid", "--episodes=3", "--seed=1", "--out=forced.csv", "--compile=always")
    assert (speed("small"), speed("forced")) == ("python", "compiled")
    assert Path("small.csv").read_bytes() == Path("forced.csv").read_bytes()
    short = {"world": "grid", "fixed": {"episodes": 3}, "progress": False}
    few, many = sweep(out="few.csv", **short), sweep(out="many.csv", replicates=300, **short)
    sweep(out="both.csv", vary={"compile": ["always", "never"]}, **short)
    assert list(map(speed, ("few", "many", "both"))) == ["python", "compiled", "mixed"]
    assert few.iloc[0].equals(many.iloc[0])


def test_a_marked_class_that_no_compiler_has_seen_still_repeats():
    @compiled
    class Careless:
        def act(self, observation):
            return (random.randrange(4) + np.random.randint(4)) % 4  # noqa: NPY002

    one, other = (trained(GridModel(brain=Careless, episodes=3, rng=1)) for _ in "12")
    assert one.history.equals(other.history)
    assert one.test_episode().equals(other.test_episode())


def test_a_caller_can_ask_for_machine_code_and_hear_it_being_made(monkeypatch, tmp_path):
    @compiled
    class Rightward:
        def act(self, observation):
            return 1

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiling, "listeners", [(heard := []).append])
    run, other = (Run(run_params(brain=Rightward, foragers=n), 0) for n in (2, 7))
    assert not run.has_machine_code()
    run.advance(cycles=3, compiles=False)
    assert not heard and not run.has_run_compiled
    run.advance(cycles=3, compiles=True)
    assert heard and heard == [True, False] * (len(heard) // 2)
    assert other.has_machine_code() and not other.has_run_compiled


def test_a_long_wait_gets_one_line(monkeypatch, capsys):
    def compile_a_piece(is_long):
        notice(True)
        if is_long:
            notice.timer.join()
        notice(False)

    notice = compiling.ConsoleNotice()
    monkeypatch.setattr(compiling, "NOTICE_AFTER", 1000)
    compile_a_piece(False)
    assert not capsys.readouterr().err
    monkeypatch.setattr(compiling, "NOTICE_AFTER", 0)
    compile_a_piece(True)
    compile_a_piece(True)
    assert capsys.readouterr().err == compiling.NOTICE + "\n"


@pytest.mark.parametrize(
    ("world", "fixed", "is_rewound"),
    [
        ("grid", {"slip": 0.2, "ties": "random"}, True),
        ("grid", {"map": "orchard", "foragers": 3, "brain": "dyna-q"}, True),
        ("patches", {"brain": "q-learning"}, False),  # its first episode begins with draws
        ("grid", {"brain": OWN_BRAIN}, False),
    ],
)
def test_a_run_that_is_rewound_for_each_seed_equals_new_ones(monkeypatch, world, fixed, is_rewound):
    def rows(speed):
        given = fixed | {"episodes": 6, "max_steps_per_episode": 40, "compile": speed}
        return sweep(world=world, fixed=given, replicates=4, test_episodes=2, progress=False)

    rewinds, go_back = [], Bookmark.go_back
    monkeypatch.setattr(Bookmark, "go_back", lambda self: rewinds.append(go_back(self)))
    assert rows("always").equals(rows("never"))
    assert len(rewinds) == 4 * is_rewound


def test_a_check_that_remembers_its_last_search_agrees_with_a_new_one():
    solution, rng = solve(map=["S..", "..F"]), np.random.default_rng(0)
    brain = SimpleNamespace(q=np.zeros((6, 4)))
    check, answers = TableCheck(brain, solution), []
    for _ in range(2000):
        state, chance = rng.integers(6), rng.random()
        brain.q[state] = (
            solution.optimum.is_optimal[state] if chance < 0.7 else rng.choice([0, 1, np.nan], 4)
        )
        answers.append(check.holds())
        assert answers[-1] == TableCheck(brain, solution).holds()
    assert 100 < sum(answers) < 1900
