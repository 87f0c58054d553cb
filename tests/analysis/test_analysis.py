"""Each statistic on made-up behaviour whose answer is known, then the whole report."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from forager_abm import analyze
from forager_abm.analysis import Study, behaviour, beliefs
from forager_abm.analysis.report import ANALYSES
from forager_abm.engine.run import Run
from forager_abm.params.composing import run_params
from forager_abm.worlds.patches.recording import Trace, record_last
from tests.helpers import finished, scripted


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def made_up(waits, intervals=(3, 6, 9), episodes=4):
    """Ten pushes on each patch, at these readings of its timer."""
    actions = np.tile(np.arange(3), (episodes, 10))
    intervals, elapsed = (np.broadcast_to(x, (*actions.shape, 3)) for x in (intervals, waits))
    return Trace(actions, None, intervals, elapsed, intervals, None, None)


def test_the_interval_slope_and_the_share_rewarded(rng):
    for waits, slope, share in (
        ((3, 6, 9), 1, 1),
        ((5, 6.5, 8), 0.5, 2 / 3),
        ((4, 4, 4), 0, 1 / 3),
    ):
        totals = behaviour.patch_totals(made_up(waits))
        assert behaviour.interval_slope(totals, rng)[:3] == pytest.approx([slope] * 3)
        assert behaviour.share_rewarded(totals).mean == pytest.approx(share)


@pytest.mark.parametrize("sensitivity", [0, 0.6, 1])
def test_the_matching_slope(rng, sensitivity):
    rewards = rng.integers(20, 200, (30, 3))
    totals = behaviour.PatchTotals(None, 7 * rewards**sensitivity, rewards, None, None)
    assert behaviour.matching_slope(totals, rng).mean == pytest.approx(sensitivity)


def test_a_slopes_interval_covers_the_truth_about_95_times_in_100(rng):
    x = rng.random((200, 60, 3))
    found = [behaviour.slope(one, 2 * one + rng.normal(size=one.shape), rng) for one in x]
    assert 0.88 < np.mean([slope.low < 2 < slope.high for slope in found]) < 0.99


def test_a_readout_finds_what_is_there_and_nothing_in_noise(rng):
    truth = rng.normal(size=(2, 5, 2000, 3))
    noise = rng.normal(size=(2, 5, 2000, 3))
    for signals, expected in ((truth[..., ::-1] * 3, 1), (truth + noise, 0.5), (noise, 0)):
        decoded = beliefs.read_out(beliefs.fit_readout(signals[0], truth[0]), signals[1])
        assert beliefs.r_squared(truth[1], decoded).mean() == pytest.approx(expected, abs=0.02)


def test_the_error_correlation_and_its_controls(rng):
    assert beliefs.current_push_interval(np.array([0, 1, 0, 0, 1, 1, 0])).tolist() == [
        2,
        2,
        3,
        3,
        3,
        1,
    ]
    related, unrelated = [], []
    for pushed in rng.random((800, 1000)) < 0.2:
        related.append(
            beliefs.error_correlation(pushed, beliefs.current_push_interval(pushed), rng)
        )
        unrelated.append(beliefs.error_correlation(pushed, rng.normal(size=1000), rng))
    assert np.mean(related, 0) == pytest.approx([1, 0, 0], abs=0.12)
    assert np.mean(unrelated, 0) == pytest.approx([0, 0, 0], abs=0.05)
    measured, shuffled, shifted = np.std(unrelated, 0)
    assert shuffled < measured / 4  # shuffling understates chance, and shifting does not
    assert shifted == pytest.approx(measured, rel=0.2)


def test_recording_changes_nothing():
    params = run_params("patches", brain="q-learning", episodes=5, max_steps_per_episode=50)
    trace = record_last(Run(params, 0), 2)
    assert trace.rewards.sum(1) == pytest.approx(finished(params).rows["reward"][3:, 0])
    assert behaviour.patch_totals(trace).rewards.sum() == (trace.rewards > 0).sum()


def test_the_best_brains_memory_beats_the_cue():
    table = Study(episodes=15).decoding().set_index(["readout", "condition"])["mean"]
    assert (table["LSTM state"] >= 0.88).all()
    assert (table["current cue"] < 0.6).all()


def test_a_patch_that_is_never_pushed_leaves_a_gap(tmp_path):
    brains = [scripted(3, 3, 3, 3, 0)]
    tables = analyze(out=tmp_path, brain=brains, episodes=2, training_episodes=0, progress=False)
    assert tables["push_intervals"].push_interval.isna().mean() == pytest.approx(2 / 3)
    assert tables["matching"]["mean"].isna().all()
    assert tables["decoding"].empty
    assert "<td>gap</td>" in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize("steps", [1, 400])
def test_the_report(forager, steps):
    flags = [
        "--episodes=3",
        "--training-episodes=5",
        f"--max-steps-per-episode={steps}",
        "--out=out",
    ]
    assert forager("analyze", *flags)[0] == 0
    page = Path("out/index.html").read_text()
    for name in (f"{name}.{kind}" for name in ANALYSES for kind in ("png", "pdf", "csv")):
        assert Path("out", name).stat().st_size and name in page
    assert set(pd.read_csv("out/against_noise.csv").brain) == {"recurrent", "bayes", "q-learning"}
    assert pd.read_csv("out/error_correlations.csv")["mean"].isna().all() == (steps == 1)
    assert "--force" in forager("analyze", *flags)[2]
