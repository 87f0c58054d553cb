"""A sweep's summary, against its own rows."""

import pandas as pd
import pytest

from forager_abm import sweep


def test_a_run_counts_once_with_the_mean_of_its_foragers(tmp_path):
    fixed = {"map": "orchard", "episodes": 5}
    rows = sweep(out=tmp_path / "s.csv", world="grid", replicates=3, fixed=fixed, progress=False)
    assert (rows.groupby("run").mean_reward.nunique() > 1).all()
    summary = pd.read_csv(tmp_path / "s.summary.csv").iloc[0]
    assert summary.mean_reward == pytest.approx(rows.mean_reward.mean())
    assert summary.mean_reward_n == 3
