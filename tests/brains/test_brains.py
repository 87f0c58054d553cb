"""The textbook's brains, against its boxes written out plainly and against known answers."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from forager_abm import ForagerModel, GridModel, PatchModel
from forager_abm.brains.q_network import QNetwork
from forager_abm.core.contract import Observation, Transition
from forager_abm.params.composing import run_params
from tests.helpers import DOWN, LEFT, RIGHT, ROOT, UP, finished, stepped, trained
from tests.ui.app_client import Client

TABLES = ["expected-sarsa", "double-q", "sarsa-lambda", "q-lambda", "monte-carlo", "dyna-q+"]
SMALL = "S..\n.#C\n.PF\n"
few = settings(max_examples=8)


def episodes_of(model):
    """Step to the end. Gives each episode's transitions, in the order that they were learnt."""
    episodes = [[] for _ in range(model.params.episodes)]
    while model.running:
        model.step()
        for forager in model.foragers_by_index:
            if move := forager.transition:
                episodes[model.episode].append(move)
    return episodes


def small(brain, seed, **parameters):
    usual = {"episodes": 6, "max_steps_per_episode": 25, "epsilon": 0.4, "epsilon_decay": 1}
    return GridModel(map=SMALL, brain=brain, rng=seed, alpha=0.3, gamma=0.9, **usual | parameters)


def mean_over_seeds(count, figure, world="grid", **parameters):
    params = run_params(world, **parameters)
    return np.mean([figure(finished(params, seed).rows[:, 0]) for seed in range(count)])


def is_near(mean, known, spread, count, rounding=0.0):
    """Within three standard errors, of our sample and of the 1,000 seeds of the known figure."""
    return abs(mean - known) < 3 * spread * (1 / count + 1 / 1000) ** 0.5 + rounding


@few
@given(st.integers(0, 999), st.sampled_from([0, 0.5, 1]), st.integers(1, 3))
def test_sarsa_lambda_is_the_books_with_a_trace_table_for_each_forager(seed, decay, foragers):
    model = small("sarsa-lambda", seed, trace_decay=decay, foragers=foragers, shared_brain=True)
    brain, q, z = model.run.brains[0], np.zeros((9, 4)), np.zeros((foragers, 9, 4))
    while model.running:
        done = model.episode
        model.step()
        z *= model.episode == done
        for move in filter(None, (forager.transition for forager in model.foragers_by_index)):
            ahead = q[move.next_state, brain.next_action[move.forager]] * (not move.terminated)
            z[move.forager, move.state, move.action] = 1
            q += 0.3 * (move.reward + 0.9 * ahead - q[move.state, move.action]) * z[move.forager]
            z[move.forager] *= 0.9 * decay
    assert np.allclose(brain.q, q)


@few
@given(st.integers(0, 999), st.sampled_from([0, 0.5, 1]))
def test_q_lambda_is_watkinss(seed, decay):
    model, q = small("q-lambda", seed, trace_decay=decay, initial_q=2), np.full((9, 4), 2.0)
    for episode in episodes_of(model):
        z = np.zeros((9, 4))
        for _, state, action, reward, after, _, ended in episode:
            z *= 0.9 * decay * (q[state, action] > q[state].max() - 1e-9)
            z[state, action] = 1
            q += 0.3 * (reward + 0.9 * q[after].max() * (not ended) - q[state, action]) * z
    assert np.allclose(model.q_table(), q)


@pytest.mark.parametrize("exploration", ["epsilon-greedy", "softmax"])
def test_expected_sarsa_weighs_each_action_by_its_chance(exploration):
    model, q = small("expected-sarsa", 0, exploration=exploration, temperature=4), np.zeros((9, 4))
    for _, state, action, reward, after, _, ended in sum(episodes_of(model), []):  # noqa: RUF017
        chances = np.exp(q[after] / 4) / np.exp(q[after] / 4).sum()
        if exploration != "softmax":
            chances = 0.1 + 0.6 * np.eye(4)[q[after].argmax()]
        q[state, action] += 0.3 * (
            reward + 0.9 * chances @ q[after] * (not ended) - q[state, action]
        )
    assert np.allclose(model.q_table(), q)


@few
@given(st.integers(0, 999))
def test_monte_carlo_learns_each_first_visits_return(seed):
    model, q = small("monte-carlo", seed, max_steps_per_episode=12), np.zeros((9, 4))
    for episode in episodes_of(model):
        last, pairs = episode[-1], [(move.state, move.action) for move in episode]
        rewards = [move.reward for move in episode] + [q[last.next_state].max()] * (
            not last.terminated
        )
        for pair in set(pairs):
            total = np.polyval(rewards[pairs.index(pair) :][::-1], 0.9)
            q[pair] += 0.3 * (total - q[pair])
    assert np.allclose(model.q_table(), q)


def test_softmax_picks_in_proportion():
    brain = GridModel(exploration="softmax", temperature=2, rng=0).run.brains[0]
    brain.q[0] = 1000 + 2 * np.log([1, 2, 3, 4])
    picks = Counter(brain.act(Observation(0, 0, None, False)) for _ in range(5000))
    assert np.allclose(
        [picks[action] / 5000 for action in range(4)], [0.1, 0.2, 0.3, 0.4], atol=0.02
    )


def test_what_an_exploration_does_not_read_is_said_to_be_unused(forager):
    errors = forager("run", "grid", "--temperature=2", "--episodes=1")[2]
    assert "--temperature has no effect" in errors
    assert "epsilon-greedy" in run_params().unused()["temperature"]
    unused = run_params(exploration="softmax").unused()
    assert "softmax" in unused["epsilon"] and "temperature" not in unused
    assert "alpha" in run_params(brain="dqn").unused()


def test_an_optimistic_start_finds_the_treasure_without_dice():
    def earned(initial_q):
        model = GridModel(map="pirate", epsilon=0, alpha=1, initial_q=initial_q, rng=0)
        return trained(model).test_episode().reward[0]

    assert (earned(0), earned(100)) == (10, 89)


def test_expected_sarsa_on_the_cliff():
    late = lambda rows: rows["reward"][400:].mean()  # noqa: E731
    mean = mean_over_seeds(300, late, map="cliff", brain="expected-sarsa", ties="random")
    assert is_near(mean, -20.85, 2.07, 300)


@pytest.mark.parametrize(("decay", "known", "spread"), [(0, 188, 52), (0.9, 21.6, 3.4)])
def test_sarsa_lambda_in_the_maze(decay, known, spread):
    maze = {"map": "maze", "brain": "sarsa-lambda", "trace_decay": decay, "episodes": 20}
    assert is_near(
        mean_over_seeds(300, lambda rows: rows["steps"][1:].mean(), **maze), known, spread, 300
    )


def test_sarsa_in_the_wind():
    windy = {"world": f"{ROOT}/examples/windy.py:Windy", "brain": "sarsa", "episodes": 170}
    assert is_near(mean_over_seeds(200, lambda rows: rows["steps"].sum(), **windy), 8224, 234, 200)


@pytest.mark.parametrize(
    ("brain", "known", "spread"), [("q-learning", 0.82, 0.16), ("double-q", 0.31, 0.19)]
)
@pytest.mark.usefixtures("always_compiled")
def test_maximisation_bias(brain, known, spread):
    world = f"{ROOT}/examples/maximisation_bias.py:MaximisationBias"
    left = mean_over_seeds(
        500, lambda rows: rows["went_left"].mean(), world, brain=brain, episodes=100
    )
    assert is_near(left, known, spread, 500, rounding=0.005)


@pytest.mark.parametrize(("travel", "harvests"), [(2, 4), (6, 6), (15, 8)])
def test_the_marginal_value_theorem(travel, harvests):
    world = f"{ROOT}/examples/depleting_patches.py:DepletingPatches"
    model = trained(ForagerModel(world=world, travel=travel, rng=0))
    assert model.test_episode().harvests_per_patch[0] == harvests


def test_only_dyna_q_plus_finds_the_shortcut():
    def steps_after_the_gap_opens(brain, seed):
        maze = "........F\n.........\n.........\n.#######{}\n.........\n...S.....\n"
        settings = {"alpha": 1, "planning_steps": 50, "episodes": 400}
        settings = run_params(map="maze", brain=brain, **settings).given()
        model = GridModel(**settings | {"map": maze.format("#")}, rng=seed)
        model.run_episodes(100)
        model.map = maze.format(".")
        return trained(model).history.steps[100:].quantile(0.1)

    assert [steps_after_the_gap_opens("dyna-q+", seed) for seed in range(5)] == [10] * 5
    assert [steps_after_the_gap_opens("dyna-q", seed) for seed in range(5)] == [16] * 5


def test_dqn_finds_the_shortest_path():
    models = (trained(GridModel(brain="dqn", episodes=100, rng=seed)) for seed in range(10))
    assert sum(model.test_episode().steps[0] == 18 for model in models) >= 9


def test_the_networks_steps_are_torchs():
    rng = np.random.default_rng(0)
    ours = QNetwork(5, 8, 3, rng)
    first, second = (
        torch.tensor(one.weights, requires_grad=True) for one in (ours.first, ours.second)
    )
    optimizer = torch.optim.Adam([first, second], 0.01)
    for _ in range(20):
        optimizer.zero_grad()
        for features, action, target in zip(
            rng.normal(size=(4, 5)), [0, 1, 2, 0], rng.normal(size=4), strict=True
        ):
            ours.aim(features, action, target)
            hidden = torch.relu(torch.tensor(features) @ first[:-1] + first[-1])
            (((hidden @ second[:-1] + second[-1])[action] - target) ** 2 / 2).backward()
        ours.descend(0.01)
        optimizer.step()
    assert np.allclose(ours.first.weights, first.detach(), atol=1e-4)
    assert np.allclose(ours.second.weights, second.detach(), atol=1e-4)


def test_a_saved_network_brings_its_size(tmp_path):
    stepped(GridModel(brain="dqn", hidden_units=5), 3).save_brain(tmp_path / "small")
    assert GridModel(checkpoint=tmp_path / "small").hidden_units == 5
    with pytest.raises(ValueError, match="hidden_units 5"):
        GridModel(checkpoint=tmp_path / "small", hidden_units=6)


def test_dqn_refuses_a_memory_past_its_limit():
    with pytest.raises(ValueError, match="replay_size"):
        GridModel(brain="dqn", replay_size=10**9)


@pytest.mark.parametrize("brain", [*TABLES, "dqn"])
class TestEach:
    @pytest.mark.parametrize("exploration", ["epsilon-greedy", "softmax"])
    @pytest.mark.usefixtures("always_compiled")
    def test_stepping_is_the_compiled_run(self, brain, exploration):
        slow, quick = (small(brain, 3, exploration=exploration, slip=0.2) for _ in range(2))
        episodes_of(slow)
        assert slow.history.equals(trained(quick).history)
        assert slow.q_table().equals(quick.q_table()) and slow.q_table().any(axis=None)

    def test_it_learns_on_the_patches_too(self, brain):
        model = PatchModel(brain=brain, foragers=2, max_steps_per_episode=20, rng=0)
        assert stepped(model, 25).q_table(1).any(axis=None)

    def test_it_is_saved_and_loaded(self, brain, tmp_path):
        model = trained(small(brain, 0))
        model.save_brain(tmp_path / "saved")
        again = GridModel(checkpoint=tmp_path / "saved")
        assert again.params.brain == (brain,) and again.q_table().equals(model.q_table())
        theirs = again.run.brains[0].state_dict()
        for name, ours in model.run.brains[0].state_dict().items():
            assert np.array_equal(theirs[name], ours)

    def test_a_change_in_mid_run_keeps_what_was_learnt(self, brain):
        model = stepped(small(brain, 0), 30)
        before = model.q_table()
        model.set_parameters(gamma=0.5, exploration="softmax", max_steps_per_episode=5000)
        assert model.q_table().equals(before)
        assert (model.run.brains[0].gamma, model.run.brains[0].is_softmax) == (0.5, True)

    def test_closed_actions_are_neither_taken_nor_counted_on(self, brain):
        hopeful = {} if brain == "dqn" else {"initial_q": 50}
        learner = small(brain, 0, **hopeful).run.brains[0]
        learner.allowed = np.zeros((9, 4), bool)
        learner.allowed[:, [RIGHT, LEFT]] = True
        features = np.ones(6)
        for step in range(600):
            action = learner.act(Observation(0, 0, features, False))
            assert action not in (UP, DOWN)
            learner.learn(Transition(0, 0, action, -1.0, 0, features, False))
            if step % 20 == 19:
                learner.end_episode()
        assert learner.q[0, [RIGHT, LEFT]].max() < (-1.5 if brain == "dqn" else 0)

    def test_the_page_explains_its_update_with_its_own_numbers(self, brain):
        client = Client(f"seed=1&map=pirate&brain={brain}").until_stopped("episode")
        assert not client.notice
        learner = client.visit.page.session.driver.brain(0)
        assert learner.new_value != 0 and f"{round(learner.new_value, 3):g}" in client.text
        assert ("Traces" in client.use("Overlays").controls) == brain.endswith("lambda")
