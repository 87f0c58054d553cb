"""Searches for the best setting."""

import json

import mesa
import numpy as np
import optuna
import pytest

from forager_abm import sweep
from forager_abm.sweeps import FailedRunsError, searching


class Hill(mesa.Model):
    """Highest at x = 0.7 and side "b", with noise that depends on the setting too."""

    def __init__(self, x=0.0, side="a", rng=None):
        super().__init__(rng=rng)
        if side == "broken":
            raise RuntimeError("no such side")
        self.height = (side == "b") - 10 * (x - 0.7) ** 2 + self.random.gauss(0, 0.01)
        self.depth = -self.height
        self.datacollector = mesa.DataCollector({"height": "height", "depth": "depth"})
        self.datacollector.collect(self)


SEARCH = {
    "model": Hill,
    "steps": 0,
    "design": "search",
    "samples": 60,
    "replicates": 2,
    "vary": {"x": {"from": -2, "to": 2}, "side": ["a", "b", "broken"]},
}


def searched(out, **goal):
    with pytest.raises(FailedRunsError) as failure:
        sweep(SEARCH, out, workers=1, progress=False, **goal)
    return failure.value.results, json.loads(out.with_suffix(".best.json").read_text())


@pytest.mark.parametrize("goal", [{"maximize": "height"}, {"minimize": "Depth"}])
def test_a_search_finds_the_top_and_scores_it_on_fresh_seeds(tmp_path, goal):
    rows, best = searched(tmp_path / "s.csv", **goal)
    assert best["setting"] == {"x": pytest.approx(0.7, abs=0.1), "side": "b"}
    assert rows.height[rows.run >= 80].median() > rows.height[rows.run < 16].median() + 1
    assert not set(best["fresh_seeds"]) & set(rows.seed)
    heights = [Hill(**best["setting"], rng=seed).height for seed in best["fresh_seeds"]]
    sign = 1 if "maximize" in goal else -1
    assert best["score_on_fresh_seeds"]["mean"] == pytest.approx(sign * np.mean(heights))
    assert best["score_in_search"] == pytest.approx(
        sign * rows.groupby(rows.run // 2).height.mean().max()
    )


def test_a_long_search_forgets_old_trials_but_not_the_best(tmp_path, monkeypatch):
    monkeypatch.setattr(searching, "MOST_KEPT", 16)
    monkeypatch.setattr(searching, "BEST_KEPT", 2)
    studies, create = [], optuna.create_study
    monkeypatch.setattr(
        optuna, "create_study", lambda **k: studies.append(create(**k)) or studies[-1]
    )
    _, best = searched(tmp_path / "s.csv", maximize="height")
    assert len(studies) > 2 and max(len(study.trials) for study in studies) < 30 < SEARCH["samples"]
    assert studies[-1].best_value == best["score_in_search"]


def test_an_interrupted_search_carries_on_to_the_same_bytes(tmp_path, monkeypatch):
    searched(tmp_path / "whole.csv", maximize="height")
    batch_run, calls = mesa.batch_run, iter(range(75))

    def interrupted(*arguments, **keywords):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return batch_run(*arguments, **keywords)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(mesa, "batch_run", interrupted)
        searched(tmp_path / "cut.csv", maximize="height")
    assert json.loads((tmp_path / "cut.csv.partial/progress.json").read_text())["runs"] > 32
    for _ in range(2):
        searched(tmp_path / "cut.csv", maximize="height")
        for end in (".csv", ".failures.csv", ".summary.csv", ".best.json"):
            assert (tmp_path / f"cut{end}").read_bytes() == (tmp_path / f"whole{end}").read_bytes()
        (tmp_path / "cut.best.json").unlink()
