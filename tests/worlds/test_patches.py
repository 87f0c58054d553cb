"""The three-patch task, its baselines and the shipped checkpoints."""

import numpy as np
import pytest

from forager_abm import GridModel, PatchModel
from forager_abm.analysis.published import AGAINST_NOISE
from forager_abm.params.composing import run_params
from tests.helpers import finished, first, scripted, stepped, trained

REGULAR = {"interval_shape": 1e12, "shuffle_patches": False}


def rate(episodes, seed=0, **parameters):
    return (
        finished(run_params("patches", episodes=episodes, **parameters), seed).rows["reward"].mean()
        / 1000
    )


def rate_with_noise_drawn(episodes, **parameters):
    """Noise levels that cover 0 to 1 evenly give the same mean as drawing, with less scatter."""
    levels = enumerate(np.arange(0.025, 1, 0.05))
    return np.mean([rate(episodes // 20, n, obs_std=level, **parameters) for n, level in levels])


def test_the_baselines():
    assert rate(1000, brain="random") == pytest.approx(0.177, abs=0.001)
    assert rate(1000, brain="oracle") == pytest.approx(0.477, abs=0.001)
    assert rate_with_noise_drawn(200, brain="bayes") > 0.405


def test_the_shipped_checkpoints():
    assert 0.415 <= rate_with_noise_drawn(2000) <= 0.417
    assert rate(100, obs_std=0) > rate(100, brain="oracle") + 0.003
    assert rate_with_noise_drawn(200, checkpoint="early") == pytest.approx(0.366, abs=0.006)
    for noise, published in AGAINST_NOISE["reward_per_step"].items():
        assert rate(20, obs_std=noise) > published
    assert trained(GridModel(brain="recurrent", episodes=50, rng=0)).history.steps.median() == 18


def test_a_push_pays_once_armed_and_an_early_one_restarts_the_timer():
    script = [3, 3, 3, 0, 3, 3, 0, 3, 3, 0, 3, 3, 3, 0]
    model = stepped(PatchModel(brain=scripted(*script), obs_std=0, **REGULAR), len(script))
    moves = first(model).brain.moves
    assert [move.reward for move in moves if move.action == 0] == [0.99, -0.01, -0.01, 0.99]
    assert not any(move.reward for move in moves if move.action == 3)


def test_the_seven_numbers():
    model = stepped(PatchModel(brain=scripted(3, 3, 1), obs_std=0, **REGULAR), 4)
    seen = [observation.features.tolist() for observation in first(model).brain.seen]
    assert seen[0] == [0] * 7
    assert seen[1] == [1 / 3, 1 / 6, 1 / 9, 0, 1, 0, 0]
    assert seen[3] == [1, 0, 3 / 9, 0, 1 / 3, -0.01, 2 / 1000]


def test_noise_multiplies_the_cue_and_is_not_clipped():
    model = trained(PatchModel(brain=scripted(3), obs_std=0.7, episodes=1, rng=0))
    cues = np.array([seen.features[:3] for seen in first(model).brain.seen[40:]])
    assert (cues.mean(), cues.std()) == pytest.approx((1, 0.7), abs=0.04)


def test_every_episode_is_whole_and_ends_truly():
    model = trained(PatchModel(brain=scripted(0), episodes=2))
    assert model.history[["steps", "pushes"]].to_numpy().tolist() == [[1000, 1000]] * 2
    assert np.flatnonzero([move.terminal for move in first(model).brain.moves]).tolist() == [
        999,
        1999,
    ]


def test_each_episode_draws_its_own_order_noise_and_intervals():
    model, draws = PatchModel(brain="random", max_steps_per_episode=1, rng=0), []
    for _ in range(3000):
        model.world.reset()
        draws.append((model.world.means.copy(), model.world.intervals.copy(), model.world.obs_std))
    means, intervals, noise = map(np.array, zip(*draws, strict=True))
    assert len(set(map(tuple, means))) == 6
    assert (noise.mean(), noise.max()) == pytest.approx((0.5, 1), abs=0.02)
    slow = intervals[means == 9]
    assert (slow.mean(), slow.var()) == pytest.approx((9, 81 / 10 + 1 / 12), rel=0.08)


def test_one_of_several_pushers_is_paid_and_all_pay():
    model = stepped(PatchModel(brain=scripted(3, 3, 3, 0), foragers=3, **REGULAR), 4)
    assert sorted(forager.transition.reward for forager in model.agents) == [-0.01, -0.01, 0.99]


@pytest.mark.parametrize(("foragers", "noise"), [(1, 0.8), (1, 0), (2, 0.5)])
def test_the_bayesian_observer_is_calibrated(foragers, noise):
    brain = ["bayes", scripted(*[3] * 10, 2)][:foragers]
    model = PatchModel(
        brain=brain, foragers=foragers, obs_std=noise, max_steps_per_episode=100, rng=0
    )
    believed, true, world = [], [], model.run.world
    for _ in range(15_000):
        true.append((world.elapsed >= world.intervals) & (not model.run.env.is_over()))
        model.step()
        believed.append(first(model).brain.beliefs["armed"][0].copy())
    believed, true = np.ravel(believed), np.ravel(true)
    for low in (0, 0.25, 0.5, 0.75):
        if (chosen := (low <= believed) & (believed <= low + 0.25)).any():
            assert true[chosen].mean() == pytest.approx(believed[chosen].mean(), abs=0.035)
