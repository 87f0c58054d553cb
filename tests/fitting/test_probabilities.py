"""A brain's `probabilities` are the chances with which it really acts."""

import numpy as np
import pytest

from forager_abm import GridModel
from forager_abm.core.contract import Observation

EXP = np.exp([4, 0, 4, -2])


@pytest.mark.parametrize(
    ("parameters", "testing", "closed", "expected"),
    [
        ({"epsilon": 0.2}, False, None, [0.85, 0.05, 0.05, 0.05]),
        ({"epsilon": 0.2, "ties": "random"}, False, None, [0.45, 0.05, 0.45, 0.05]),
        ({"epsilon": 0.3}, False, 0, [0, 0.1, 0.8, 0.1]),
        ({"exploration": "softmax", "temperature": 0.5}, False, None, EXP / EXP.sum()),
        ({"exploration": "softmax", "ties": "random"}, True, None, [0.5, 0, 0.5, 0]),
        ({"brain": "random"}, False, None, [0.25] * 4),
    ],
)
def test_they_are_the_shares_of_many_choices(parameters, testing, closed, expected):
    [brain] = GridModel(rng=0, **parameters).run.brains
    if hasattr(brain, "q"):
        brain.q[0] = 2, 0, 2, -1
    if closed is not None:
        brain.allowed = np.array([np.arange(4) != closed])
    observation = Observation(0, 0, np.zeros(0), testing)
    assert brain.probabilities(observation) == pytest.approx(expected)
    counts = np.bincount([brain.act(observation) for _ in range(4000)], minlength=4)
    assert counts / 4000 == pytest.approx(expected, abs=0.025)
