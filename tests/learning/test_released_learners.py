"""Learners that release 0.2.0 saved or pickled carry on exactly, and its seeds still hold."""

import json

import pytest

from forager_abm import Learner
from tests.released.make_learners import FOLDER, LAST_STEP, LEARNERS, Ramblers, actions_once_loaded

ACTIONS = json.loads((FOLDER / "actions.json").read_text())


@pytest.mark.parametrize("name", LEARNERS)
def test_a_stored_learner_carries_on_as_it_did(name):
    assert actions_once_loaded(name) == ACTIONS[name]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_seed_gives_the_same_actions(name):
    brain, settings = LEARNERS[name]
    model = Ramblers(name, Learner(brain, 3, rng=0, **settings))
    model.run_for(LAST_STEP)
    assert "".join(map(str, model.actions)).endswith(ACTIONS[name])
