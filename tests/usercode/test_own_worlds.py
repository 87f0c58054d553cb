"""A user's world, through every door."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from examples.corridor import Corridor
from examples.windy import Windy
from forager_abm import ForagerModel, Grid, GridModel, check_world, compiled, solve, sweep, train
from forager_abm.envs.parallel import parallel_env
from tests.helpers import RIGHT, ROOT, scripted, trained
from tests.market import Market

WORLD = "forager_abm.envs:forager/World-v0"


@pytest.mark.usefixtures("always_compiled")
def test_the_corridor_in_python_is_learnt_at_both_speeds():
    quick, slow = (ForagerModel(world=Corridor, length=7, brain="sarsa", rng=0) for _ in "12")
    slow.run_model()
    assert trained(quick).history.equals(slow.history)
    assert quick.test_episode().iloc[0].tolist() == [6, 5]
    assert quick.q_table().shape == (7, 2)
    assert list(quick.q_table()) == ["left", "right"]


def test_one_who_terminates_sits_out_while_the_other_goes_on():
    brains = [scripted(1), scripted(0, 1, 1)]
    model = ForagerModel(world=Corridor, length=3, foragers=2, brain=brains, episodes=1)
    model.run_model()
    assert model.history[["steps", "reward"]].to_numpy().tolist() == [[2, 9], [3, 8]]


def test_a_file_runs_and_sweeps_as_the_class_does(forager):
    shutil.copy(ROOT / "tests/market.py", "market.py")
    flags = ["--stalls", 9, "--price", 2, "--seed", 4, "--episodes", 30, "--out", "run.csv"]
    status, out, err = forager("run", "market.py:Market", *flags)
    history = trained(ForagerModel(world=Market, stalls=9, price=2, episodes=30, rng=4)).history
    assert status == 0 and "sales:" in out and "mean_sales" in err
    assert pd.read_csv("run.csv").equals(history)
    assert history.sales.sum() > 0
    assert "--stalls" in forager("run", "market.py:Market", "--help")[1]

    Path("s.toml").write_text('world = "market.py:Market"\n[vary]\nprice = [0, 2.5]\n')
    rows = sweep("s.toml", progress=False)
    again = trained(ForagerModel(world=Market, price=2.5, rng=rows.seed[0])).summary()
    assert rows.mean_reward.tolist() == [0, 0, *again.mean_reward]


def test_gymnasiums_and_pettingzoos_checks():
    check_env(gymnasium.make(WORLD, world=Market).unwrapped)
    parallel_api_test(parallel_env(Market), num_cycles=100)
    parallel_seed_test(lambda: parallel_env(Market))
    assert parallel_env(Market).action_space("forager_1").n == 5


def test_a_network_learns_it_from_the_state_alone(tmp_path):
    train(Corridor, length=7, steps=250_000, seed=0, out=tmp_path, progress=False, device="cpu")
    model = ForagerModel(world=Corridor, checkpoint=tmp_path, episodes=20, rng=0)
    model.run_model()
    assert model.history.steps.median() == 6


def test_features_can_stand_in_for_states():
    class Dial:
        actions = ("down", "up")

        def __init__(self, setup):
            self.level = 0.0

        def reset(self):
            self.level = 0.0

        def features(self, forager):
            return np.array([self.level, 1.0])

        def step(self, actions):
            self.level += actions[0] - 0.5
            return [self.level], [self.level >= 1]

    model = trained(ForagerModel(world=Dial, brain=scripted(1), episodes=1))
    assert [seen.features[0] for seen in model.foragers_by_index[0].brain.seen] == [0, 0.5]
    with pytest.raises(ValueError, match="sarsa needs a state"):
        ForagerModel(world=Dial, brain="sarsa")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"lenght": 3}, "did you mean length"),
        ({"length": 2.5}, "length = 2.5"),
        ({"slip": 1}, "slip"),
    ],
)
def test_its_keywords_are_checked(given, cause):
    with pytest.raises(ValueError, match=cause):
        ForagerModel(world=Corridor, **given)


def test_outcomes_make_it_solvable_until_a_subclass_changes_its_step():
    class Known(Corridor):
        def outcomes(self, state, action):
            target = min(max(state + 2 * action - 1, 0), self.states - 1)
            ends = target == self.states - 1
            return [(1.0, target, 10.0 if ends else -1.0, ends)]

    class Changed(Known):
        def step(self, actions):
            return super().step(1 - actions)

    check_world(Known)
    assert (solve(Known).path, solve(Known).episode_reward) == ([0, 1, 2, 3, 4], 7)
    model = trained(ForagerModel(world=Known, rng=0, episodes=60))
    assert model.regret.tolist() == (7 - model.history.reward).tolist()
    assert 1 <= model.optimal_from < 60
    for world, why in ((Changed, "overrides step"), (Corridor, "no outcomes")):
        with pytest.raises(ValueError, match=why):
            solve(world)


def test_the_windy_gridworld(forager):
    """The mean is an independent port's, whose SD between seeds is 234."""
    assert len((ROOT / "examples/windy.py").read_text().splitlines()) <= 20
    _, out, _ = forager("solve", f"{ROOT / 'examples/windy.py'}:Windy", "--json")
    assert json.loads(out)["episode_steps"] == 15
    rows = sweep(
        world=Windy, replicates=200, fixed={"brain": "sarsa", "episodes": 170}, progress=False
    )
    assert 170 * rows.mean_steps.mean() == pytest.approx(8224, abs=4 * 234 / 200**0.5)
    assert (rows.total_regret == 170 * (-15 - rows.mean_reward)).mean() > 0.5
    assert ForagerModel(world=Windy).grid.dimensions == (10, 7)


class Muddy(Grid):
    letters = Grid.letters + "M"

    def __init__(self, setup, mud_reward=-5.0):
        super().__init__(setup)
        self.mud_reward = mud_reward

    def arrive(self, cell, target, home):
        if self.terrain[target] == ord("M"):
            return target, self.mud_reward, False
        return super().arrive(cell, target, home)


def test_the_solver_follows_a_new_letter():
    layout = {"map": ["SmF", "..."], "gamma": 1}
    assert [solve(Muddy, mud_reward=mud, **layout).episode_steps for mud in (-2, -4)] == [2, 4]
    with pytest.raises(ValueError, match="unknown letter"):
        GridModel(**layout)
    model = GridModel(world=Muddy, brain=scripted(RIGHT), episodes=2, **layout)
    model.run_episodes(1)
    model.mud_reward = -7
    assert trained(model).history.reward.tolist() == [95, 95]  # the second's first move was made
    model.episodes = 3
    assert trained(model).history.reward.iloc[-1] == 93


def test_the_map_is_checked_by_the_changed_rule():
    class Leaping(Grid):
        def move(self, cell, direction):
            return min(cell + 2, self.states - 1) if direction == RIGHT else cell

    assert solve(Leaping, map=["S#F"]).episode_steps == 1
    with pytest.raises(ValueError, match="by the rules of Leaping, the food at row 1, column 2"):
        GridModel(world=Leaping, map=["SF.."])


class Gusty(Grid):
    def move(self, cell, direction):
        return cell if self.rng.random() < 0.2 else super().move(cell, direction)


class Tiring(Grid):
    moves = 0

    def move(self, cell, direction):
        self.moves += 1
        return cell if self.moves % 7 == 0 else super().move(cell, direction)


class Snacking(Grid):
    def arrive(self, cell, target, home):
        return *super().arrive(cell, target, home)[:2], False


@compiled
class Meadow(Snacking):
    def step(self, actions):
        if self.rng.random() < 0.5:
            self.terrain[:] = self.layout
        return super().step(actions)

    def is_over(self):
        return False


@pytest.mark.parametrize("world", [Gusty, Tiring, Snacking, Meadow])
def test_a_rule_that_the_solver_cannot_follow_runs_but_is_not_solved(world):
    with pytest.raises(ValueError, match=f"{world.__name__} cannot be solved"):
        solve(world, map=["S.F"])
    model = GridModel(world=world, map=["S.F"], episodes=3, rng=0)
    model.run_model()
    assert model.summary().total_regret[0] is None
    assert (model.history.reward.max() > 200) == (world is Meadow)
    assert not hasattr(gymnasium.make(WORLD, world=world, map=["S.F"]).unwrapped, "P")


@pytest.mark.parametrize("world", [{"world": "grid", "slip": 0.2}, {"world": Windy}])
def test_a_students_value_iteration_over_p_finds_the_optimum(world):
    env = gymnasium.make(WORLD, **world)
    table, values = env.unwrapped.P, np.zeros(env.observation_space.n)
    for _ in range(400):
        for state, actions in table.items():
            values[state] = max(
                sum(p * (reward + 0.9 * values[target]) for p, target, reward, _ in outcomes)
                for outcomes in actions.values()
            )
    assert values[env.reset()[0]] == pytest.approx(solve(gamma=0.9, **world).start_value)


def test_a_fifth_action_does_not_slip_and_a_subclass_can_set_the_slip():
    class Icy(Grid):
        actions = (*Grid.actions, "stay")

        def __init__(self, setup):
            super().__init__(setup)
            self.slip = 1.0

        def move(self, cell, direction):
            return cell if direction == 4 else super().move(cell, direction)

    for action, found in ((4, False), (RIGHT, True)):
        model = GridModel(world=Icy, map=["F", "S"], brain=scripted(action), episodes=1, rng=0)
        assert trained(model).history.found[0] == found


@pytest.mark.parametrize(
    ("base", "members", "cure"),
    [
        (Grid, {"food_reward": 500}, "write defaults"),
        (Grid, {"report": lambda self, forager, row: print(row)}, "call super"),
        (Market, {"report": lambda self, forager, row: {"sales": 1}}, "fill them in"),
        (Corridor, {"step": lambda self, actions: (self.at > 9, self.at * 1.0)}, "must return"),
        (Corridor, {"step": lambda self, actions: (-1.0, False)}, "must return"),
        (Corridor, {"state": lambda self, forager: 5}, "state gave 5, which is not"),
    ],
)
@pytest.mark.parametrize("mark", [lambda cls: cls, compiled], ids=["plain", "compiled"])
@pytest.mark.usefixtures("always_compiled")
def test_a_slip_that_would_go_unseen_is_refused(base, members, cure, mark):
    with pytest.raises(ValueError, match=cure):
        trained(ForagerModel(world=mark(type("Slipshod", (base,), members)), episodes=1))


def test_a_world_edited_by_hand_has_no_regret():
    model = GridModel(episodes=2)
    model.world.food_reward = 5
    assert trained(model).summary().total_regret[0] is None
