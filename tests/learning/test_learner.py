"""`Learner` with tables: known answers, our own worlds' figures, and agents that come and go."""

import gc
import tracemalloc
import weakref

import gymnasium
import mesa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.prisoners import Prison
from forager_abm import GridModel, Learner, names
from forager_abm.jit import calling
from tests.helpers import OWN_BRAIN, ROOT, scripted

TABLES = [
    name
    for name, entry in names.BRAINS.items()
    if "state" in getattr(names.load(entry), "needs", ()) and hasattr(names.load(entry), "learn")
]


def plain(name):
    """The same brain as Python, which gives the same numbers and takes no compiling."""
    return type("Plain", (names.load(names.BRAINS[name]),), {})


def as_python(patch):
    """Spare a test the compiler, where others hold the two speeds together."""
    patch.setattr(calling, "JIT_IS_OFF", True)


def exact(**settings):
    return Learner(plain("q-learning"), 1, alpha=1, gamma=0.5, **settings)


def values(learner, agent=None):
    return learner.q_table(agent)[0].to_dict()


@pytest.mark.parametrize(
    "brain", [*map(plain, TABLES), "q-learning", OWN_BRAIN], ids=[*TABLES, "compiled", "own"]
)
def test_a_brain_earns_just_what_it_does_in_the_grid(brain):
    task = {"map": "gama", "max_steps_per_episode": 250}
    settings = {"alpha": 0.5, "epsilon": 0.8, "ties": "random", "rng": 3}
    model = GridModel(brain=brain, episodes=12, **task, **settings)
    model.run_model()
    assert 0 < model.history.found.sum() < 12  # endings and cut-offs

    env = gymnasium.make("forager_abm.envs:forager/Grid-v0", **task)
    learner = Learner(brain, 4, **settings)
    for steps in model.history.steps:
        state, _ = env.reset()
        for _ in range(steps - (len(learner.history) == 0) * model.world.idle_first_steps):
            state, reward, terminated, *_ = env.step(learner.act("me", state))
            learner.reward("me", reward)
        learner.done("me") if terminated else learner.cut_off("me", state)
        learner.end_episode()
    table = learner.q_table()
    assert learner.history.reward.tolist() == pytest.approx(model.history.reward.tolist())
    assert np.array_equal(table, model.run.table(0)[table.index.to_numpy(int)])


@pytest.mark.parametrize("name", TABLES)
def test_with_no_episodes_a_crowd_learns_the_best_open_action(name):
    """Action 0 would pay best but is closed, and all else costs, so its 0 must not be looked to."""
    learner = Learner(plain(name), 3, gamma=0.5, rng=0)
    for step in range(2400):
        for agent in "ab":
            action = learner.act(agent, ("place", step % 2), allowed=[1, 2])
            assert action != 0
            learner.reward(agent, -1 if action == 1 + step % 2 else -3)
        if name == "monte-carlo" and step % 20 == 19:
            learner.done("a")
    table = learner.q_table()[[1, 2]]
    assert table.idxmax(axis=1).tolist() == [1, 2]
    assert table.max(axis=1).tolist() == pytest.approx([-2.1, -2.1], abs=0.45)


def test_a_brain_that_ignores_allowed_is_held_to_it_and_still_learns():
    learner = Learner(OWN_BRAIN, 3, gamma=0, rng=0)
    for _ in range(2000):
        action = learner.act(0, "here", allowed=[1, 2])
        learner.reward(0, [None, -3, -1][action])
    assert learner.q_table().loc["here"].idxmax() == 2


def test_a_new_agent_inherits_no_traces_and_no_choice():
    learner = Learner(plain("sarsa-lambda"), 1, alpha=1, gamma=1, trace_decay=1)
    for agent, path, reward in ("first", "ab", 0), ("second", "cd", 8):
        for state in path:
            learner.act(agent, state)
        learner.reward(agent, reward)
        learner.cut_off(agent, "end")
    assert values(learner) == {"a": 0, "b": 0, "end": 0, "c": 8, "d": 8}


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 40), st.integers(-3, 3)), max_size=150))
def test_agents_in_any_order_give_the_textbooks_updates(events):
    learner, q, last = exact(), {}, {}
    for agent, state, reward in events:
        ends = state > 35
        if agent in last:
            before, earned = last.pop(agent)
            q[before] = earned + (0 if ends else 0.5 * q.get(state, 0))
        if ends:
            learner.done(agent)
        else:
            q.setdefault(state, 0)
            learner.act(agent, state)
            learner.reward(agent, reward - 1)
            learner.reward(agent, 1)
            last[agent] = state, reward
    assert values(learner) == q


def test_removal_is_a_true_ending_and_can_be_rewarded_within_its_step():
    learner, model = exact(), mesa.Model()
    eaten, other = mesa.Agent(model), mesa.Agent(model)
    learner.act(eaten, "danger")
    eaten.remove()
    learner.act(other, "safe")
    learner.reward(eaten, -4)
    model.step()
    learner.act(other, "safe")
    assert eaten not in learner and other in learner
    assert values(learner)["danger"] == -4 and learner.history.endings.sum() == 1


def test_a_cut_off_is_no_ending():
    learner = exact()
    for _ in range(30):
        for _ in range(3):
            learner.act(0, "s")
            learner.reward(0, 1)
        learner.cut_off(0, "s")
        learner.end_episode()
    assert values(learner)["s"] == pytest.approx(2) and learner.history.endings.sum() == 0


def test_at_the_end_of_an_episode_a_rewarded_action_is_an_ending_and_no_other_teaches():
    learner = exact(initial_q=6)
    for agent in "paid", "paid nothing", "not paid":
        learner.act(agent, agent)
    learner.reward("paid", 3)
    learner.reward("paid nothing", 0)
    learner.end_episode()
    assert values(learner) == {"paid": 3, "paid nothing": 0, "not paid": 6}
    assert learner.history.endings.tolist() == [2]


def test_an_agents_own_brain_passes_to_the_next_model_and_dies_with_it():
    learner = exact(shared=False)
    for visit in range(2):
        model = mesa.Model()
        agents = [mesa.Agent(model), mesa.Agent(model)]
        for agent, reward in zip(agents, (1, 5), strict=True):
            learner.act(agent, visit)
            learner.reward(agent, reward)
            learner.done(agent)
    assert [values(learner, agent) for agent in agents] == [{0: 1, 1: 1}, {0: 5, 1: 5}]
    agents[0].remove()
    with pytest.raises(ValueError, match="is gone"):
        learner.q_table(agents[0])
    with pytest.raises(ValueError, match="say whose"):
        learner.q_table()


def test_models_may_take_turns_and_old_ones_are_let_go():
    learner = exact()
    agents = [mesa.Agent(mesa.Model()) for _ in range(10)]
    for step in range(3):
        for number, agent in enumerate(agents):
            learner.act(agent, (number, step))
            learner.reward(agent, number)
    assert [values(learner)[number, 1] for number in range(10)] == list(range(10))

    models = [weakref.ref(agent.model) for agent in agents]
    del agents, agent
    for _ in range(5):
        learner.act(mesa.Agent(mesa.Model()), "new")
    gc.collect()
    assert [values(learner)[number, 2] for number in range(10)] == list(range(10))
    assert not any(model() for model in models) and learner.history.endings.sum() == 0


@pytest.mark.parametrize(("shared", "takes_steps"), [(True, True), (True, False), (False, True)])
def test_births_and_deaths_leave_memory_flat(shared, takes_steps):
    learner, model = Learner("q-learning", 2, shared=shared), mesa.Model()

    def live(lives):
        for life in range(lives):
            learner.act(agent := mesa.Agent(model), life % 7)
            agent.remove()
            model.steps += takes_steps
        assert learner.history.endings.sum() >= lives
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    live(10 if takes_steps else 2100)
    tracemalloc.start()
    try:
        lives = 250 if takes_steps else 4000
        before = live(lives)
        assert live(lives) - before < 10_000  # a few rows of history
    finally:
        tracemalloc.stop()


def test_a_test_is_greedy_and_learns_nothing():
    learner = Learner(plain("sarsa"), 2, epsilon=1, gamma=0, rng=0)
    for step in range(100):
        learner.reward(0, learner.act(0, step % 2) == step % 2)
    table, learner.learning = learner.q_table(), False
    for step in range(20):
        assert learner.act(0, step % 2) == step % 2
        learner.reward(0, -100)
    learner.act(0, "never seen")
    learner.end_episode()
    assert learner.q_table().equals(table) and learner.brain_of().epsilon == 1
    learner.learning = True
    learner.end_episode()
    assert learner.brain_of().epsilon == 0.995


def test_history_has_stretches_until_there_are_episodes():
    learner = Learner("q-learning", 2, epsilon_decay=0.9)
    with pytest.warns(UserWarning, match="only at end_episode"):
        for _ in range(100_150):
            learner.act(0, 0)
            learner.reward(0, 0.5)
    history = learner.history
    assert len(history) == 501 and history.total_decisions.iloc[-1] == 100_150
    assert set(history.reward_per_decision) == {0.5}
    learner.end_episode()
    learner.act(0, 0)
    learner.done(0)
    learner.end_episode()
    rows = learner.history[["episode", "decisions", "reward", "endings"]]
    assert rows.to_numpy().tolist() == [[1, 100_150, 50_075, 1], [2, 1, 0, 1]]


class Lists:
    """Sized by the states and foragers, in all the ways that people write."""

    def __init__(self, setup, start=0.0):
        self.rows = [[start] * setup.actions for _ in range(setup.states)]
        self.pair = np.zeros(setup.states), np.zeros((setup.foragers, setup.states))
        self.seen, self.states = dict.fromkeys(range(setup.states), 0), setup.states

    def act(self, observation):
        assert observation.state < self.states
        self.rows[observation.state][0] += 1
        self.pair[1][observation.forager, observation.state] += 1
        self.seen[observation.state] += 1
        return 0


def test_a_class_of_ones_own_grows_and_keeps_what_it_has():
    learner = Learner(Lists, 2, start=10)
    for step in range(200):
        learner.act(step % 10, step % 100)
    brain = learner.brain_of()
    assert [row[0] for row in brain.rows[:101]] == [12] * 100 + [10]
    assert brain.pair[1].sum(axis=1)[:10].tolist() == [20] * 10 and brain.seen[99] == 2


def test_a_class_of_ones_own_is_given_vectors_as_features():
    learner = Learner(scripted(1), 2)
    learner.act(0, [0.5, 1])
    learner.act(0, np.array([[2], [3]]))
    (move,), (first, _) = learner.brain_of().moves, learner.brain_of().seen
    assert (first.features.tolist(), move.next_features.tolist()) == ([0.5, 1], [2, 3])


class Linear:
    def act(self, observation):
        return int(observation.features.sum() > 2)


def test_a_class_that_reads_features_gets_them_from_a_tuple():
    learner = Learner(Linear, 2)
    assert [learner.act(0, seen) for seen in [(1, 1), (1, 2)]] == [0, 1]


def test_lists_and_arrays_of_whole_numbers_are_states():
    learner = exact()
    for state in (1, 2), [1, 2], np.array([1, 2]), (np.int8(1), 2), (0.5, "half"):
        learner.act(0, state)
    assert list(values(learner)) == [(1, 2), (0.5, "half")]


def acted(learner):
    learner.act("ann", 0)
    return learner


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: exact().reward("ann", 1), "reward before any action: agent 'ann'"),
        (lambda: acted(exact()).reward("ann", np.nan), "finite number"),
        (lambda: acted(exact()).reward("ann", "1"), "finite number"),
        (lambda: exact().act(0, np.array([0.1, 0.2])), "vector of floats.*use a network"),
        (lambda: Learner(OWN_BRAIN, 2).act(0, [1, 0.2]), "vector of floats"),
        (lambda: exact().act(0, (1, (np.nan,))), "holds NaN"),
        (lambda: exact().act(0, {"x", 1}), "hashable, such as a tuple, not a set"),
        (lambda: [one.act(0, (n / 7,)) for one in [exact()] for n in range(2000)], "hardly ever"),
        (lambda: exact().act([], 0), "hashable key, not a list"),
        (lambda: exact().act(0, 0, allowed=[]), "allowed is empty"),
        (lambda: exact().act(0, 0, allowed=[1]), "actions are 0 to 0"),
        (lambda: exact().act(0, 0, allowed=[True, False]), "mask of 2, but there are 1"),
        (lambda: Learner("sarsa", 3).act(0, 0, allowed=[0, 1, 1]), "1 twice"),
        (lambda: Learner(scripted(2), 2).act(0, 0), "chose the action 2"),
        (lambda: Learner(scripted(), 2).act(0, 0), "brain Scripted raised StopIteration"),
        (lambda: Learner("q-lerning", 2), "did you mean q-learning"),
        (lambda: Learner("optimal", 2), "has no brain 'optimal'"),
        (lambda: Learner("sarsa"), "actions is how many"),
        (lambda: Learner("sarsa", 2, alhpa=1), "did you mean alpha"),
        (lambda: Learner("sarsa", 2, planning_steps=1), "planning_steps would have no effect"),
        (lambda: Learner("sarsa", 2, episodes=9), "takes no episodes"),
        (lambda: Learner("sarsa", 2, shared="no"), "True or False"),
        (lambda: Learner("ppo", 2, alpha=0.1), "unknown parameter alpha"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_prisoners_defect_unless_they_have_sympathy():
    """Defecting gains at most 0.6 from each neighbour, and costs that neighbour at least 1."""
    selfish, kind = Prison(5, 5, sympathy=0, rng=0), Prison(5, 5, sympathy=1, rng=0)
    for prison in selfish, kind:
        prison.run_for(600)
    assert selfish.share_cooperating() < 0.3 and kind.share_cooperating() > 0.7


@pytest.mark.parametrize("example", ["prisoners", "wolf_sheep"])
def test_the_examples_run_under_mesas_own_page(example, monkeypatch):
    import ipyvuetify
    import solara

    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr("wolf_sheep.train", lambda learner, decisions: learner)
    app = __import__(f"{example}_app")
    models, show = [], app.SolaraViz
    monkeypatch.setattr(app, "SolaraViz", lambda *a, **k: (models.append(a[0]), show(*a, **k)))
    _, page = solara.render(solara.AppLayout(children=[app.Page()]), handle_error=False)
    try:
        page.find(ipyvuetify.Btn, children=["Step"]).widget.click()
    finally:
        page.close()
    assert models[0].steps > 0 and models[0].learner.history.decisions.sum() >= 50
