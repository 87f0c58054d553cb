"""`fit`, against known answers, an independent likelihood, and the runs that made the data."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from benchmarks.fitting import BOUNDS, SOFTMAX, by_hand, negative_log_likelihood, simulated
from forager_abm import Fitting, compiled, fit
from forager_abm.brains.q_learning import QLearning
from forager_abm.engine.run import Run
from forager_abm.engine.step_table import StepTable
from forager_abm.params.composing import run_params
from tests.helpers import OWN_BRAIN, ROOT

AAB = pd.DataFrame({"action": ["A", "A", "B"], "reward": [1, 0, 1]})
COMPILED = {"compile": "always"}
KNOWN = SOFTMAX | {"alpha": 0.5, "temperature": 1}


@pytest.mark.parametrize("speed", ["never", "always"])
def test_the_known_answer(speed):
    fitting = Fitting(AAB, fixed=KNOWN | {"compile": speed})
    chances = [0.5, 1 / (1 + math.exp(-0.5)), 1 / (1 + math.exp(0.25))]
    assert fitting.chances().chance.tolist() == pytest.approx(chances)
    [row] = fitting.fits.itertuples()
    assert row.log_likelihood == pytest.approx(-1.99316, abs=1e-5)
    assert row.aic == row.bic == -2 * row.log_likelihood


@given(
    trials=st.lists(st.tuples(st.integers(0, 1), st.floats(-2, 2)), min_size=2, max_size=30),
    alpha=st.floats(0, 1),
    temperature=st.floats(0.05, 5),
)
def test_the_likelihood_is_that_of_the_delta_rule(trials, alpha, temperature):
    data = pd.DataFrame(trials, columns=["action", "reward"])
    fits = fit(data, actions=2, fixed=SOFTMAX | {"alpha": alpha, "temperature": temperature})
    expected = -negative_log_likelihood([alpha, temperature], data.action, data.reward)
    assert fits.log_likelihood[0] == pytest.approx(expected)


def test_the_optimum_is_that_of_numpy_and_scipy():
    choices, _ = simulated(4, 100, seed=1)
    ours, theirs = fit(choices, vary=BOUNDS, fixed=SOFTMAX), by_hand(choices, starts=2)
    assert ours.log_likelihood.tolist() == pytest.approx(theirs.log_likelihood, abs=1e-5)
    assert np.allclose(ours[[*BOUNDS]], theirs[[*BOUNDS]], rtol=1e-2)
    assert np.allclose(ours.aic, 4 - 2 * theirs.log_likelihood)
    assert np.allclose(ours.bic, 2 * math.log(100) - 2 * theirs.log_likelihood)


def test_alpha_is_recovered_from_100_subjects_of_500_trials():
    choices, truth = simulated(100, 500)
    fits = fit(choices, vary=BOUNDS, fixed=SOFTMAX, starts=2)
    assert fits.alpha.corr(truth.alpha) > 0.9
    assert abs((fits.alpha - truth.alpha).mean()) < 0.02


def test_an_estimate_on_a_bound_is_named():
    choices, truth = simulated(1, 300)
    assert truth.alpha[0] > 0.5
    fits = fit(choices, vary=BOUNDS | {"alpha": (0.1, 0.3)}, fixed=SOFTMAX)
    assert (fits.alpha[0], fits.on_bound[0]) == (0.3, "alpha")


def test_epsilon_greedy_is_fitted_though_it_has_no_slope_in_alpha():
    choices, _ = simulated(1, 200)
    vary = {"alpha": (0, 1), "epsilon": (0.01, 1)}
    best = fit(choices, vary=vary, fixed=COMPILED, starts=1).iloc[0]
    fitting = Fitting(choices, fixed=COMPILED | {"epsilon": best.epsilon})
    [brain], [subject] = fitting.candidates, fitting.choices.subjects
    on_a_grid = [brain.evaluate(subject, {"alpha": one})[0] for one in np.linspace(0, 1, 101)]
    assert best.log_likelihood >= max(on_a_grid) > min(on_a_grid)


def test_an_impossible_choice_has_no_likelihood():
    assert fit(AAB, fixed={"epsilon": 0}).log_likelihood[0] == -math.inf


def test_epsilon_decays_only_when_asked():
    data = pd.DataFrame({"action": [0] * 3, "reward": 1})
    steady = Fitting(data, actions=2, fixed={"epsilon": 0.4}).chances()
    decaying = Fitting(data, actions=2, fixed={"epsilon": 0.4, "epsilon_decay": 0.5}).chances()
    assert steady.chance.tolist() == pytest.approx([0.5, 0.8, 0.8])
    assert decaying.chance.tolist() == pytest.approx([0.5, 0.9, 0.95])


@pytest.mark.parametrize(
    ("brain", "limit"),
    [
        ("q-learning", 6),
        ("expected-sarsa", 6),
        ("q-lambda", 6),
        ("monte-carlo", 6),
        ("sarsa", 999),
        ("sarsa-lambda", 999),
    ],
)
def test_a_runs_steps_get_the_chances_with_which_it_chose_them(brain, limit, tmp_path):
    (tmp_path / "map.txt").write_text("S..\n#.F\n")
    learning = SOFTMAX | {"alpha": 0.4, "gamma": 0.8, "temperature": 4}
    task = {"map": tmp_path / "map.txt", "episodes": 8, "max_steps_per_episode": limit}
    run = Run(run_params("grid", brain=brain, **learning | task), seed=3)
    steps, [own], real = StepTable(run), run.brains, []
    choose = own.choose

    def noting(values):
        weights = np.exp(values / 4)
        real.append(weights / weights.sum())
        return choose(values)

    own.choose = noting
    run.advance()
    steps.whole().to_csv(tmp_path / "steps.csv", index=False)
    chances = Fitting(tmp_path / "steps.csv", brain, fixed=learning, actions=4).chances()
    assert np.allclose(chances.filter(like="chance_"), real, rtol=1e-12, atol=0)
    assert np.ptp(real) > 0.2


class Sticky:
    """Repeats its last action. Its list is the class's, so it must be made afresh."""

    last = []

    def __init__(self, setup, stay=0.5):
        self.stay, self.rng = stay, setup.rng

    def probabilities(self, observation):
        if not self.last:
            return [0.5, 0.5]
        return [self.stay, 1 - self.stay][:: 1 - 2 * self.last[-1]]

    def act(self, observation):
        return int(self.rng.random() < self.probabilities(observation)[1])

    def learn(self, transition):
        self.last.append(transition.action)


def test_a_users_class_is_compared_with_others_by_its_own_parameters():
    data = pd.DataFrame({"action": [0] * 8 + [1] * 7 + [0] * 6, "reward": [1, 0, 0] * 7})
    vary = {"stay": (0.01, 0.99), "alpha": (0.01, 1)}
    fitting = Fitting(data, ["random", "q-learning", Sticky], vary=vary, fixed=SOFTMAX, starts=1)
    fits = fitting.fits.set_index("brain")
    assert fits.stay["Sticky"] == pytest.approx(18 / 20, abs=1e-4)
    assert fits.log_likelihood["random"] == pytest.approx(21 * math.log(0.5))
    assert fits[[*vary]].notna().to_numpy().tolist() == [[0, 0], [0, 1], [1, 0]]
    best = fitting.compare().iloc[0]
    assert (best.brain, best.parameters, best.best_for) == ("Sticky", 1, 1)
    assert best.aic == pytest.approx(2 - 2 * math.log(0.5 * 0.9**18 * 0.1**2))


def test_a_compiled_class_in_a_file_finds_two_equal_rates_as_good_as_one():
    choices, _ = simulated(1, 300)
    vary = BOUNDS | {"alpha_loss": BOUNDS["alpha"]}
    brains = ["q-learning", f"{ROOT / 'examples/two_rates.py'}:TwoRates"]
    one, two = fit(choices, brains, vary=vary, fixed=SOFTMAX | COMPILED, starts=1).itertuples()
    assert 0 < two.log_likelihood - one.log_likelihood < 3
    assert two.aic == pytest.approx(6 - 2 * two.log_likelihood)


class Overflowing(Sticky):
    def probabilities(self, observation):
        return [0.5, 0.5] if len(self.last) < 2 else [math.nan, 1]


class Broken(Sticky):
    def learn(self, transition):
        return 1 / 0


@compiled
class Contrary(QLearning):
    def act(self, observation):
        return 1 - super().act(observation)


@pytest.mark.parametrize(
    ("brain", "spec", "cause"),
    [
        ("q-lerning", {}, "did you mean q-learning"),
        ("dqn", {}, "cannot be fitted"),
        (OWN_BRAIN, {}, "needs a probabilities"),
        (Contrary, {}, "needs a probabilities"),
        (Overflowing, {}, "row 2: the probabilities of brain Overflowing"),
        (Broken, {}, r"Broken raised ZeroDivisionError.*test_fitting.py, line"),
        (Sticky, {"fixed": {"alpha": 0.3}}, "alpha would have no effect"),
        ("sarsa", {"vary": {"alhpa": (0, 1)}}, "did you mean alpha"),
        ("sarsa", {"vary": {"alpha": (0, 2)}}, "alpha = 2.0: it should be less than or equal to 1"),
        ("sarsa", {"vary": {"alpha": (1, 0)}}, "from a lower value to a higher"),
        ("sarsa", {"vary": {"alpha": [0.1, 0.2, 0.3]}}, "its lowest and highest value"),
        ("sarsa", {"vary": BOUNDS}, "the epsilon-greedy exploration does not use it"),
        ("sarsa", {"fixed": {"temperature": 2}}, "temperature would have no effect"),
        ("sarsa", {"vary": {"gamma": (0, 1)}}, "gamma would have no effect"),
        ("sarsa", {"vary": BOUNDS, "fixed": {"alpha": 1}}, "both fixed and varied"),
        ("sarsa", {"fixed": {"episodes": 9}}, "belongs to a run"),
        ("dyna-q", {"vary": {"planning_steps": (0, 9)}}, "valid integer"),
        (["sarsa", "sarsa"], {}, "one name twice"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(brain, spec, cause):
    with pytest.raises(ValueError, match=cause):
        fit(AAB, brain, **spec)


def test_recovery_from_a_resampled_task():
    choices, _ = simulated(10, 400, seed=2)
    fitting = Fitting(choices, vary=BOUNDS, fixed=SOFTMAX, starts=2)
    alphas = fitting.recover().query("parameter == 'alpha'")
    assert alphas.simulated.tolist() == fitting.fits.alpha.tolist()
    assert 0.8 < alphas.simulated.corr(alphas.recovered) < 0.9999


class Blank:
    """It pays nothing, so a learning rate leaves no trace."""

    actions, states = ("a", "b"), 1

    def __init__(self, setup, prize=0.0):
        self.prize = prize

    def reset(self):
        pass

    def state(self, forager):
        return 0

    def step(self, actions):
        return self.prize * actions, np.ones(1, bool)


def test_recovery_in_a_world():
    choices, _ = simulated(1, 1500)
    fitting = Fitting(choices, vary={"temperature": (0.01, 10)}, fixed=SOFTMAX | {"alpha": 0.6})
    [row] = fitting.recover(Blank, prize=0.5).itertuples()
    assert row.recovered == pytest.approx(row.simulated, rel=0.15)
    [row] = fitting.recover(Blank).itertuples()
    assert row.recovered != pytest.approx(row.simulated, rel=0.15)
    with pytest.raises(ValueError, match="alpha comes from the fit"):
        fitting.recover(Blank, alpha=0.2)


FILE = """data = "choices.txt"
brain = ["q-learning", "random"]
[columns]
Subject = "who"
[vary]
Alpha = [0.001, 1]
temperature = {from = 0.01, to = 10}
[fixed]
exploration = "softmax"
"""


def test_the_command(forager, monkeypatch):
    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure))
    Path("study").mkdir()
    Path("study/fit.toml").write_text(FILE)
    choices, _ = simulated(2, 100)
    named = choices.assign(who=choices.subject.map({0: "=2+2", 1: "007"}), subject=None)
    named.to_csv("study/choices.txt", sep="\t", index=False)
    command = "fit", "study/fit.toml", "--out", "fits.csv"
    status, out, err = forager(*command, "--plot", "fits.png", "--recover")
    assert status == 0, err
    assert "Subjects: 2 | Trials: 200 | Missed: 0" in out and "Recovery of alpha" in out

    fits, same = pd.read_csv("fits.csv"), Fitting(choices, vary=BOUNDS, fixed=SOFTMAX)
    assert fits.subject.tolist() == ["./=2+2", "./=2+2", "007", "007"]
    assert fits.alpha[::2].tolist() == same.fits.alpha.tolist()
    subject, model = (line.get_ydata() for line in drawn[0].axes[1].lines)
    assert subject[2] == (choices.action[100:105] == 0).mean()
    assert model[2] == pytest.approx(same.chances().chance_0[100:105].mean())
    alphas = pd.read_csv("fits.recovery.csv").query("parameter == 'alpha'")
    assert np.allclose(drawn[1].axes[0].collections[0].get_offsets(), alphas.iloc[:, -2:])

    assert "--force" in forager(*command)[2]
    assert "among the data" in forager(*command[:3], "study/choices.txt", "--force")[2]
