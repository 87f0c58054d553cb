"""Dyna-Q+'s bonus."""

import pytest

from forager_abm import GridModel
from tests.helpers import RIGHT, UP, first, stepped


def test_a_loaded_brain_knows_how_long_ago_each_move_was_tried(tmp_path):
    """It goes right three times, so its first move was two steps ago, and up is untried."""
    settings = {"map": ["S....F"], "brain": "dyna-q+", "kappa": 1, "step_reward": 0}
    model = GridModel(**settings)
    first(model).step = lambda: first(model).choose(RIGHT)
    stepped(model, 3).save_brain(tmp_path / "saved")
    brain = first(GridModel(checkpoint=tmp_path / "saved", **settings)).brain
    assert brain.planned_reward(0, RIGHT) == pytest.approx(2**0.5)
    assert brain.planned_reward(0, UP) == pytest.approx(3**0.5)
