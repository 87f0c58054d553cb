"""The optimum heeds the step limit, and each forager's own start."""

import pytest

from forager_abm import solve
from forager_abm.params.composing import run_params
from forager_abm.solver.optimum import solution_for


@pytest.mark.parametrize(("limit", "expected"), [(3, (3, -3, 0)), (4, (4, 97, 1))])
def test_food_one_step_past_the_limit_is_not_reached(limit, expected):
    best = solve(map=["S...F"], max_steps_per_episode=limit)
    assert (best.episode_steps, best.episode_reward, best.success_rate) == expected


def test_a_pit_is_no_shortcut_to_another_foragers_start():
    params = run_params(map=["SF...PS", "......."], foragers=2, pit_reward=-1)
    assert [solution_for(params, forager).episode_steps for forager in (0, 1)] == [1, 7]
