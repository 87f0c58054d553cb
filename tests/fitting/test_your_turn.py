"""What the visitor plays in the app can be fitted as it is downloaded."""

import math

import pandas as pd
import pytest

from forager_abm import fit
from tests.ui.app_client import Client


def test_the_download_holds_each_game_and_can_be_fitted(tmp_path):
    client = Client("map=pirate&seed=0").use("Your turn")
    assert "Download my steps" not in client.controls
    client.use("→ right").use("Play again").use("← left").use("→ right").use("→ right")
    (file := tmp_path / "steps.csv").write_bytes(client.download("Download my steps"))
    steps = pd.read_csv(file)[["episode", "step", "action", "terminated"]]
    assert steps.to_numpy().tolist() == [[1, 1, 1, 1], [2, 1, 3, 0], [2, 2, 1, 0], [2, 3, 1, 1]]

    # At the start, the coin makes right worth 5. Then the cost of a step makes left worth -0.5.
    fixed = {"exploration": "softmax", "alpha": 0.5, "temperature": 5, "gamma": 0}
    chances = 1 / 4, 1 / (3 + math.e), 1 / 4, math.e / (2 + math.exp(-0.1) + math.e)
    [found] = fit(file, fixed=fixed, actions=4).log_likelihood
    assert found == pytest.approx(math.log(math.prod(chances)))
