"""The solver where rounding could mislead it, and on tables that are no grid's."""

import json
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from forager_abm import GridModel, solve
from forager_abm.solver.value_iteration import TransitionTable, find_optimum
from tests.helpers import trained

LARGE = "\n".join(["S" + "." * 499, *["." * 500] * 498, "." * 499 + "F"])


@pytest.mark.parametrize("slip", [0, 0.1])
@pytest.mark.parametrize("floor", [40, 200])
@pytest.mark.parametrize(("left", "right"), ["FC", "CF"])
def test_the_better_of_two_distant_rewards_is_chosen(left, right, floor, slip):
    row = left + "." * floor + "S" + "." * floor + right
    solution = solve(map=[row], gamma=0.5, slip=slip, max_steps_per_episode=1000)
    assert solution.path[-1] == (row.index("F"), 0)
    assert slip or solution.episode_reward == 100 - floor


@pytest.mark.parametrize("gamma", [0.95, 0.1])
def test_a_run_that_never_eats_was_never_optimal(gamma):
    model = trained(GridModel(map="S" + "." * 498 + "F\n", gamma=gamma, rng=0))
    assert not model.history.found.any()
    assert model.optimal_from is None


@pytest.mark.parametrize("step_reward", [-1, 0])
@pytest.mark.parametrize("gamma", [0.999, 0.999999, 1])
def test_staying_hungry_can_be_best(gamma, step_reward):
    rewards = {"food_reward": -1, "bump_reward": 0, "step_reward": step_reward}
    solution = solve(map=".F..S\n", gamma=gamma, **rewards)
    assert (solution.start_value, solution.success_rate) == (0, 0)


def test_a_gamma_next_to_one_still_tells_steps_apart():
    solution = solve(gamma=1 - 1e-13)
    assert solution.optimum.is_optimal[0].tolist() == [False, True, True, False]
    assert solution.start_value == pytest.approx(83)


def test_one_forager_may_be_asked_for(forager):
    assert json.loads(forager("solve", "--foragers", "1", "--json")[1])["episode_reward"] == 83
    assert "lone forager" in forager("solve", "--foragers", "2")[2]


@given(st.integers(0, 10**6), st.integers(1, 6), st.sampled_from([0, 0.3, 0.9, 0.99]))
def test_any_table_against_linear_programming(seed, actions, gamma):
    rng, states = np.random.default_rng(seed), 12
    shape = states, actions, 3
    probs = rng.dirichlet([1, 1, 1], shape[:2]) * [1, 1, rng.integers(2)]
    probs /= probs.sum(axis=2, keepdims=True)
    successors, rewards = rng.integers(states, size=shape), rng.normal(size=shape)
    table = TransitionTable(successors, rewards, probs, rng.random(shape) < rng.choice([0, 0.2]))
    onward = ((probs * ~table.terminated)[..., None] * np.eye(states)[successors]).sum(axis=2)
    bellman = (gamma * onward - np.eye(states)[:, None]).reshape(-1, states)
    limits = -(probs * rewards).sum(axis=2).ravel()
    values = linprog(np.ones(states), bellman, limits, bounds=(None, None)).x
    optimum = find_optimum(table, 0, gamma)
    assert optimum.q[0, optimum.policy[0]] == pytest.approx(values[0], abs=1e-6)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_a_long_solve_hears_a_signal():
    def interrupt(*_):
        raise KeyboardInterrupt

    for_ever = {"bump_reward": 0, "food_reward": -1, "max_steps_per_episode": 10**7}
    solve(**for_ever | {"max_steps_per_episode": 1})  # compiles
    before, began = signal.signal(signal.SIGVTALRM, interrupt), time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            solve(map=["S" + "." * 59, *["." * 60] * 58, "." * 59 + "F"], **for_ever)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert time.process_time() - began < 5  # the whole takes many times longer


def test_a_short_run_on_a_large_slippery_map_is_not_kept_waiting(forager):
    Path("large.txt").write_text(LARGE)
    status, _, err = forager("run", "grid", "--map=large.txt", "--slip=0.2", "--episodes=1")
    assert status == 0
    assert "total_regret" not in err and "forager solve" in err
