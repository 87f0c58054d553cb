"""The grid with its defaults is GAMA's Smart Forager, cycle for cycle."""

import numpy as np
import pytest

from benchmarks.plain_mesa import PlainModel
from forager_abm import GridModel
from forager_abm.brains.choosing import greedy
from forager_abm.brains.tabular import bellman_update
from forager_abm.core.draws import stream
from forager_abm.params.composing import run_params
from tests.helpers import DOWN, LEFT, RIGHT, UP, finished, first, scripted, stepped, trained

SEEDS = 400


@pytest.fixture(scope="module")
def rows():
    return np.array([finished(run_params("grid"), seed).rows[:, 0] for seed in range(SEEDS)])


def agrees(samples, mean, sd):
    """With an independent port's figures over 4,000 seeds."""
    near = abs(samples.mean() - mean) < 4 * sd / np.sqrt(SEEDS)
    return near and samples.std() == pytest.approx(sd, rel=0.15)


@pytest.mark.parametrize(
    ("start", "stop", "mean", "sd"),
    [
        (0, 50, -205.6, 13.8),
        (50, 100, -13.4, 7.9),
        (100, 200, 50.36, 2.14),
        (400, 500, 79.67, 0.45),
    ],
)
def test_the_learning_curve(rows, start, stop, mean, sd):
    assert agrees(rows["reward"][:, start:stop].mean(1), mean, sd)


def test_the_cycles_and_the_table(rows):
    assert agrees(rows["cycle"][:, 380], 20_227, 424)
    assert (rows["steps"].cumsum(1) == rows["cycle"]).all()
    assert rows["episode_epsilon"][0, 380].round(3) == 0.149
    assert rows["q_size"].max() == 372


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("always_compiled")
def test_a_separate_port_given_the_same_dice_makes_the_same_run(seed):
    plain = PlainModel(episodes=120)
    plain.dice = stream(seed, 1)
    while plain.running:
        plain.step()
    ours = trained(GridModel(episodes=120, rng=seed))
    columns = ["steps", "reward", "episode_epsilon", "q_size"]
    assert list(ours.history[columns].itertuples(index=False, name=None)) == plain.log
    assert ours.steps == plain.steps
    table = ours.q_table()
    assert all(table.loc[cell, move] == q for (cell, move), q in plain.forager.q_table.items())


def test_moves_and_their_rewards():
    model = stepped(GridModel(brain=scripted(UP, LEFT, RIGHT, DOWN, DOWN, RIGHT)), 6)
    assert [move.reward for move in first(model).brain.moves] == [-5, -5, -1, -1, -1, -5]
    assert first(model).coordinate == (1, 2)


def test_episode_one_allows_199_moves_and_later_ones_200():
    history = trained(GridModel(brain=scripted(UP), episodes=2)).history
    assert history.steps.tolist() == [200, 200]
    assert history.reward.tolist() == [-5 * 199, -5 * 200]


def test_the_cycle_that_ends_an_episode_holds_the_next_ones_first_move():
    model = stepped(GridModel(map="S.F\n", brain=scripted(RIGHT), episodes=2), 2)
    assert (model.episode, first(model).coordinate) == (0, (2, 0))
    model.step()
    assert (model.episode, first(model).coordinate) == (1, (1, 0))
    stepped(model, 2)
    assert model.history.steps.tolist() == [3, 2]
    assert (model.running, first(model).coordinate) == (False, (0, 0))  # and no further move


def test_epsilon_is_logged_before_its_decay_and_ends_just_below_its_minimum():
    history = trained(GridModel(epsilon_decay=0.5, epsilon_min=0.2, episodes=5)).history
    assert history.episode_epsilon.tolist() == [1, 0.5, 0.25, 0.125, 0.125]


def test_the_two_phase_schedule():
    model = GridModel(schedule="two-phase", episodes=202)
    model.run_episodes(199)
    assert first(model).brain.schedule.alpha == 0.6
    model.run_episodes()
    assert first(model).brain.schedule.alpha == 0.1
    assert model.history.episode_epsilon.tolist() == [1] * 200 + [0.1] * 2


def test_ties():
    rng, values = np.random.default_rng(0), np.array([1.0, 0, 1, 0])
    assert {greedy(values, False, rng) for _ in range(50)} == {0}
    for tied, shares in ((values, [0.5, 0, 0.5, 0]), (np.zeros(4), [0.25] * 4)):
        counts = np.bincount([greedy(tied, True, rng) for _ in range(8000)], minlength=4)
        assert counts / 8000 == pytest.approx(shares, rel=0.08)


def test_q_size_counts_pairs_that_hold_zero():
    model = trained(GridModel(alpha=0, epsilon=0, episodes=1))
    assert model.history.q_size[0] == 1
    assert not model.q_table().to_numpy().any()


def test_the_bellman_update_by_hand():
    assert bellman_update(2, reward=-1, next_value=10, alpha=0.5, gamma=0.9) == 5


@pytest.mark.parametrize("brain", ["q-learning", "sarsa", "dyna-q"])
@pytest.mark.parametrize(("layout", "target"), [("S.F\n", 10), ("SF.\n", 1)])
def test_the_step_limit_looks_ahead_and_food_does_not(brain, layout, target):
    settings = {"alpha": 1, "gamma": 0.9, "epsilon": 0, "step_reward": 1, "food_reward": 1}
    model = GridModel(map=layout, brain=brain, max_steps_per_episode=2, episodes=1, **settings)
    first(model).brain.q[:2] = [[0, 0.5, 0, 0], [10] * 4]
    assert trained(model).q_table().loc[(0, 0), "right"] == target


@pytest.mark.parametrize("seed", range(20))
def test_a_test_episode_is_greedy_and_leaves_no_trace(seed):
    model = trained(GridModel(rng=seed))
    history, table = model.history, model.q_table()
    for _ in range(2):
        assert model.test_episode().iloc[0].tolist() == [18, 83, True]
    assert model.history.equals(history)
    assert model.q_table().equals(table)
