"""Beyond GAMA: other maps and brains, company, and saved tables."""

import numpy as np
import pytest
from scipy import stats

from forager_abm import GridModel, PatchModel
from forager_abm.params.composing import run_params
from tests.helpers import OWN_BRAIN, RIGHT, UP, finished, first, scripted, stepped, trained


def mean_over_seeds(column, span, seeds, **parameters):
    params = run_params("grid", **parameters)
    return np.mean([finished(params, seed).rows[column][span] for seed in range(seeds)])


@pytest.mark.parametrize(("brain", "expected"), [("q-learning", -50.4), ("sarsa", -26.6)])
def test_the_cliff(brain, expected):
    mean = mean_over_seeds("reward", slice(400, 500), 400, map="cliff", brain=brain)
    assert mean == pytest.approx(expected, abs=1.5)


def test_planning_shortens_the_maze():
    maze = {"map": "maze", "brain": "dyna-q", "episodes": 10}
    none, some, much = (
        mean_over_seeds("steps", slice(2, 10), 30, planning_steps=n, **maze) for n in (0, 5, 50)
    )
    assert none > 3 * some
    assert some > much
    assert 14 < much < 20


def test_a_pit_sends_the_forager_home_and_a_coin_ends_the_episode():
    model = stepped(GridModel(map="..C\nS.P\n", brain=scripted(RIGHT, RIGHT, UP, RIGHT, RIGHT)), 5)
    moves = first(model).brain.moves
    assert [(move.reward, move.next_state, move.terminal) for move in moves] == [
        (-1, 4, False),
        (-100, 3, False),
        (-1, 0, False),
        (-1, 1, False),
        (10, 2, True),
    ]


def test_slip_goes_to_each_side_and_never_back():
    model = GridModel(map=".F.\nFSF\n.F.\n", brain=scripted(UP), slip=0.4, episodes=4000, rng=0)
    cells = [move.next_state for move in first(trained(model)).brain.moves]
    assert np.bincount(cells, minlength=8)[[1, 3, 5, 7]] / 4000 == pytest.approx(
        [0.6, 0.2, 0.2, 0], rel=0.1
    )


def test_the_loser_of_an_item_gets_the_step_reward_and_goes_on():
    model = trained(GridModel(map="SF.C\n", brain=scripted(RIGHT), foragers=2, episodes=30, rng=0))
    for _, rows in model.history[model.history.episode > 1].groupby("episode"):
        assert sorted(zip(rows.steps, rows.reward, strict=True)) == [(1, 100), (3, 8)]


def test_the_episode_ends_when_nothing_is_left():
    history = trained(GridModel(map="SF.\n", brain=scripted(RIGHT), foragers=3, episodes=2)).history
    assert sorted(history.reward[3:]) == [-1, -1, 100]
    assert history.found.sum() == 2


@pytest.mark.parametrize("shared_brain", [False, True])
@pytest.mark.parametrize(
    "params",
    [
        run_params("grid", map="S..F\n", episodes=60),
        run_params("patches", brain="sarsa", episodes=2),
    ],
)
def test_identical_foragers_earn_the_same(params, shared_brain):
    params = params.but(foragers=4, shared_brain=shared_brain)
    earned = np.array([finished(params, seed).rows["reward"].mean(0) for seed in range(300)])
    assert stats.friedmanchisquare(*earned.T).pvalue > 0.001


def test_brains_are_dealt_in_turn_and_shared_by_kind():
    model = trained(GridModel(brain="q-learning, SARSA", foragers=4, shared_brain=True, episodes=9))
    assert model.history.forager_brain[:4].tolist() == ["q-learning", "sarsa"] * 2
    assert model.q_table(0).equals(model.q_table(2))
    assert not model.q_table(0).equals(model.q_table(1))
    apart = trained(GridModel(foragers=2, episodes=9))
    assert not apart.q_table(0).equals(apart.q_table(1))


def test_a_brain_without_a_table_has_gaps_in_the_history():
    history = trained(GridModel(brain=["sarsa", scripted(UP)], foragers=2, episodes=1)).history
    assert (
        history.q_size.isna().tolist() == history.episode_epsilon.isna().tolist() == [False, True]
    )


def test_a_students_brain_learns_in_both_worlds():
    assert trained(GridModel(brain=OWN_BRAIN, rng=0)).test_episode().steps[0] == 18
    learning = {"obs_std": 0, "episodes": 100, "epsilon_decay": 0.96, "gamma": 0.5}
    assert trained(PatchModel(brain=OWN_BRAIN, rng=0, **learning)).history.reward.iloc[-1] > 300


@pytest.mark.parametrize("action", [4, -1, 1.5, None, "up"])
@pytest.mark.parametrize("advance", [GridModel.step, GridModel.run_episodes])
def test_an_illegal_action_names_the_brain(action, advance):
    with pytest.raises(ValueError, match="brain Scripted chose"):
        advance(GridModel(brain=scripted(action)))


@pytest.mark.parametrize("brain", ["q-learning", "dyna-q"])
def test_a_saved_table_carries_on(tmp_path, brain):
    model = trained(GridModel(map="maze", brain=brain, episodes=20, epsilon_decay=0.9))
    model.save_brain(tmp_path / "brain")
    loaded = GridModel(map="maze", checkpoint=tmp_path / "brain")
    assert loaded.params.brain == (brain,)
    assert loaded.q_table().equals(model.q_table())
    assert first(loaded).brain.q_size == first(model).brain.q_size
    with pytest.raises(FileExistsError):
        model.save_brain(tmp_path / "brain")
    with pytest.raises(ValueError, match="9 by 6"):
        GridModel(checkpoint=tmp_path / "brain", map="gama")


def test_a_saved_epsilon_carries_on_unless_another_is_given(tmp_path):
    trained(GridModel(episodes=2, epsilon_decay=0.5)).save_brain(tmp_path)
    for given, expected in (({}, 0.25), ({"epsilon": 0}, 0)):
        model = trained(GridModel(checkpoint=tmp_path, episodes=1, **given))
        assert model.history.episode_epsilon[0] == expected
