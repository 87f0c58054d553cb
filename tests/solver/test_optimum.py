"""The solver against known answers, a breadth-first search and simulation."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from forager_abm import GridModel, solve
from forager_abm.params.composing import run_params
from tests.helpers import finished, trained


def test_known_answers():
    assert solve().start_value == pytest.approx(30.174440, abs=1e-6)
    assert solve(map="pirate").start_value == pytest.approx(48.256, abs=1e-3)
    assert [solve(map="pirate", gamma=gamma).episode_steps for gamma in (0.84, 0.85)] == [1, 12]
    assert solve(map="cliff").start_value == -13
    assert [solve(map="maze", gamma=gamma).episode_steps for gamma in (0.95, 1)] == [14, 14]


@given(st.integers(0, 10**6), st.integers(2, 14), st.integers(1, 14), st.sampled_from([0.9, 1]))
def test_against_a_breadth_first_search(seed, width, height, gamma):
    rng = np.random.default_rng(seed)
    cells = rng.choice(list(".#P"), (height, width), p=[0.75, 0.2, 0.05])
    start, food = (divmod(int(n), width) for n in rng.choice(cells.size, 2, replace=False))
    cells[start], cells[food] = "S", "F"
    graph = nx.grid_2d_graph(height, width).subgraph(
        map(tuple, np.argwhere(~np.isin(cells, ["#", "P"])))
    )
    assume(nx.has_path(graph, start, food))
    steps = nx.shortest_path_length(graph, start, food)
    solution = solve(map="".join("".join(row) + "\n" for row in cells), gamma=gamma)
    assert len(solution.path) - 1 == solution.episode_steps == steps
    expected = 100 * gamma ** (steps - 1) - sum(gamma**n for n in range(steps - 1))
    assert solution.start_value == pytest.approx(expected)


def test_a_path_too_long_for_the_discount_to_tell_is_still_followed():
    rows = ["." * 60, "#" * 59 + ".", "." * 60, "." + "#" * 59] * 8
    text = "S" + "\n".join(rows)[1:-60] + "F" + "#" * 59
    assert solve(map=text, max_steps_per_episode=5000).success_rate == 1


@pytest.mark.parametrize(("name", "slip"), [("gama", 0.3), ("cliff", 0.2), ("gama", 1)])
def test_against_simulation_on_slippery_maps(name, slip):
    world = {"map": name, "slip": slip, "gamma": 1, "max_steps_per_episode": 5000}
    rewards = finished(run_params("grid", brain="optimal", episodes=20_000, **world)).rows["reward"]
    solution = solve(**world)
    assert abs(rewards.mean() - solution.start_value) < 4 * rewards.std() / np.sqrt(rewards.size)
    assert solution.episode_reward == pytest.approx(solution.start_value)


def test_against_simulated_discounted_returns():
    policy, returns = solve(slip=0.3).optimum.policy, []

    class Discounting:
        total, weight = 0, 1

        def act(self, observation):
            return policy[observation.state]

        def learn(self, move):
            self.total, self.weight = self.total + self.weight * move.reward, self.weight * 0.95

        def end_episode(self):
            returns.append(self.total)
            self.total, self.weight = 0, 1

    finished(run_params("grid", brain=Discounting, slip=0.3, episodes=1500))
    assert abs(np.mean(returns) - solve(slip=0.3).start_value) < 4 * np.std(returns) / np.sqrt(1500)


def test_no_optimum_is_said_so():
    with pytest.raises(ValueError, match="gamma"):
        solve(map="S.F\n", gamma=1, step_reward=1)
    assert trained(GridModel(map="S.F\n", gamma=1, step_reward=1)).summary().total_regret[0] is None
    with pytest.raises(ValueError, match="lone forager"):
        GridModel(foragers=2).regret  # noqa: B018


def test_regret():
    assert not trained(GridModel(brain="optimal")).regret.any()
    model = trained(GridModel(rng=0))
    assert model.regret.tolist() == (83 - model.history.reward).tolist()
    model.set_parameters(episodes=600)
    assert trained(model).optimal_from == trained(GridModel(rng=0, episodes=600)).optimal_from
    model.set_parameters(food_reward=200)
    assert model.summary().total_regret[0] is None


@pytest.mark.parametrize("seed", range(3))
def test_optimal_from_is_where_greedy_tests_stop_failing(seed):
    episode = trained(GridModel(rng=seed)).optimal_from
    tests = [trained(GridModel(rng=seed, episodes=episode + n)).test_episode() for n in (-1, 0, 9)]
    assert [test.reward[0] == 83 for test in tests] == [False, True, True]
    assert trained(GridModel(rng=seed, episodes=5)).optimal_from is None
