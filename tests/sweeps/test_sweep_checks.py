"""What a sweep finds out before any run, and what it does with the files beside its rows."""

import warnings
from pathlib import Path

import pandas as pd
import pytest

from forager_abm import GridModel, PatchModel, sweep, train
from tests.helpers import trained

TINY = {"train.iterations": 1, "train.worlds": 8}
QUICK = {"episodes": 2, "max_steps_per_episode": 30}


class Hopeful:
    def __init__(self, setup, hope=0):
        self.hope = hope

    def act(self, observation):
        return self.hope


def check(out, world="grid", **spec):
    """A sweep is checked first, and only then finds that its name is taken."""
    out.write_text("taken")
    with pytest.raises((ValueError, FileExistsError)) as refusal:
        sweep(out=out, world=world, **spec)
    return "" if refusal.type is FileExistsError else str(refusal.value)


@pytest.mark.parametrize(
    ("world", "fixed", "vary", "reason", "cure"),
    [
        (
            "grid",
            {},
            {"planning_steps": [1, 5]},
            "q-learning does not use",
            {"brain": ["sarsa", "dyna-q"]},
        ),
        (
            "grid",
            {},
            {"trace_decay": [0.1, 0.5]},
            "does not take",
            {"brain": ["random", "q-lambda"]},
        ),
        (
            "grid",
            {},
            {"phase1_alpha": [0.1, 0.5]},
            "decay schedule",
            {"schedule": ["decay", "two-phase"]},
        ),
        ("grid", {}, {"coin_reward": [1, 2]}, "has no C", {"map": ["gama", "cliff", "pirate"]}),
        ("grid", {}, {"shared_brain": [False, True]}, "one forager", {"foragers": [1, 2]}),
        (
            "grid",
            {"brain": "random"},
            {"gamma": [0.5, 1]},
            "random does not",
            {"brain": ["random", "sarsa"]},
        ),
        (
            "patches",
            {"brain": "recurrent"},
            {"alpha": [0.1, 0.5]},
            "trained beforehand",
            {"brain": ["recurrent", "sarsa"]},
        ),
        (
            "patches",
            {"obs_std": 0.1},
            {"obs_std_max": [0.5, 1]},
            "not drawn",
            {"obs_std": [0.1, "drawn"]},
        ),
        ("patches", TINY, {"gamma": [0.5, 0.9]}, "trained beforehand", {"brain": ["ppo", "sarsa"]}),
        (
            "grid",
            {"brain": "sarsa"},
            {"train.units": [4, 8]},
            "not a network",
            {"brain": ["sarsa", "ppo"]},
        ),
        (
            "grid",
            {"brain": "recurrent"},
            {"train.layers": [1, 2]},
            "does not use",
            {"brain": ["recurrent", "ppo"]},
        ),
        ("grid", {}, {"train.coin_reward": [1, 2]}, "has no C", {"map": ["gama", "pirate"]}),
    ],
)
def test_a_varied_parameter_must_matter_in_some_setting(tmp_path, world, fixed, vary, reason, cure):
    refusal = check(tmp_path / "s.csv", world, fixed=fixed, vary=vary)
    assert refusal.startswith(f"{next(iter(vary))} is varied") and reason in refusal
    fixed = {name: value for name, value in fixed.items() if name not in cure}
    assert not check(tmp_path / "s.csv", world, fixed=fixed, vary=vary | cure)


def test_one_idle_parameter_is_found_among_many(tmp_path):
    names = "alpha gamma epsilon epsilon_min epsilon_decay slip step_reward bump_reward food_reward"
    vary = {name: {"from": 0, "to": 1} for name in [*names.split(), "planning_steps"]}
    assert "planning_steps is varied" in check(
        tmp_path / "s.csv", vary=vary, design="lhs", samples=16
    )


@pytest.mark.parametrize(
    ("world", "fixed", "vary", "limit"),
    [
        (
            "patches",
            {"brain": "q-learning,sarsa,dyna-q"},
            {"foragers": [3, 60], "cue_bins": [2, 100]},
            "25,000,000",
        ),
        ("patches", {"brain": "bayes"}, {"mean_intervals": [[3, 6, 9], [3, 6, 9000]]}, "5,000"),
        ("patches", {"brain": "bayes"}, {"interval_shape": [10, 0.001]}, "5,000"),
        (
            "grid",
            {"step_reward": 1, "map": "S..F\n"},
            {"brain": ["sarsa", "optimal"], "gamma": [0.5, 1.0]},
            "settle|optim",
        ),
    ],
)
def test_limits_are_met_before_any_run(tmp_path, world, fixed, vary, limit):
    refusal = check(tmp_path / "s.csv", world, fixed=fixed, vary=vary)
    assert any(word in refusal for word in limit.split("|"))


def test_a_keyword_reaches_just_the_brains_that_take_it(tmp_path):
    vary = {"brain": ["random", Hopeful], "hope": [1, 3]}
    rows = sweep(world="grid", fixed=QUICK | {"map": "SF\n"}, vary=vary, progress=False)
    assert rows.success_rate.tolist()[2:] == [1, 0] and rows.mean_reward[0] == rows.mean_reward[1]
    assert "kappa is given" in check(tmp_path / "s.csv", fixed={"kappa": 0.1})


def test_hand_picked_settings_are_crossed_with_what_is_varied(forager):
    Path("s.toml").write_text(
        "world = 'grid'\n[fixed]\nepisodes = 9\nepsilon = 0.5\n[vary]\ngamma = [0.5, 0.9]\n"
        "[[settings]]\nAlpha = 0.5\nepsilon = 0.2\n[[settings]]\nmap = 'maze'\n"
    )
    assert forager("sweep", "s.toml", "--out", "s.csv")[0] == 0
    rows = pd.read_csv("s.csv")
    assert rows[["alpha", "epsilon", "map", "gamma"]].to_csv(index=False, header=False).split() == [
        *("0.5,0.2,,0.5", "0.5,0.2,,0.9", ",0.5,maze,0.5", ",0.5,maze,0.9")
    ]
    for row, own in zip(rows[1::2].itertuples(), ({"alpha": 0.5}, {"map": "maze"}), strict=True):
        model = GridModel(episodes=9, epsilon=row.epsilon, gamma=0.9, rng=row.seed, **own)
        assert row.mean_reward == trained(model).history.reward.mean()
    assert "twice" in check(Path("t.csv"), settings=[{"alpha": 1}, {"alpha": 1}])
    assert "both" in check(Path("t.csv"), settings=[{"alpha": 1}], vary={"alpha": [0]})
    assert "none of the" in check(
        Path("t.csv"), settings=[{"planning_steps": 1}, {"brain": "dyna-q"}]
    )


@pytest.mark.parametrize("record", ["run", "episode"])
def test_deleted_reports_are_rebuilt(tmp_path, record):
    spec = {"world": "grid", "design": "lhs", "samples": 16, "replicates": 2, "record": record}
    spec |= {"fixed": {"episodes": 5}, "vary": {"alpha": {"from": 0, "to": 1}}}
    sweep(spec, tmp_path / "s.csv", progress=False)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for name in ("summary", "sensitivity"):
        (tmp_path / f"s.{name}.csv").unlink()
    sweep(spec, tmp_path / "s.csv", progress=False)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.filterwarnings("ignore:training ended")
def test_networks_are_kept_and_bring_their_task_to_the_next_sweep(tmp_path):
    task = {"mean_intervals": (10, 20, 30), "max_steps_per_episode": 100}
    spec = {"world": "patches", "fixed": TINY | task | {"episodes": 2}, "keep_networks": True}
    with pytest.raises(ValueError, match="needs out"):
        sweep(spec)
    first = sweep(spec, tmp_path / "s.csv", replicates=2, workers=1, progress=False)
    saved = tmp_path / "s.networks/1"
    direct = train(seed=first.seed[1], iterations=1, worlds=8, progress=False, **task).checkpoint
    kept = PatchModel(checkpoint=saved).params.checkpoint
    assert all((kept.arrays[name] == weights).all() for name, weights in direct.arrays.items())

    again = {"world": "patches", "fixed": {"checkpoint": saved, "episodes": 2}, "replicates": 2}
    with warnings.catch_warnings(record=True, action="always") as said:
        assert sweep(again, progress=False).mean_reward[1] == first.mean_reward[1]
        assert not said
        sweep(again, vary={"push_cost": [0.01, 0.2], "interval_shape": [2, 10]}, progress=False)
    [warning] = said
    assert "another interval_shape, push_cost" in str(warning.message)
    assert "no run trains" in check(tmp_path / "t.csv", keep_networks=True)
