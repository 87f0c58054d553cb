"""Learners that release 0.2.0 saved or pickled carry on exactly, and its seeds still hold."""

import json

import pytest

from forager_abm import Learner
from tests.released.make_learners import FOLDER, LAST_STEP, LEARNERS, Ramblers, actions_once_loaded

ACTIONS = json.loads((FOLDER / "actions.json").read_text())


def check(name, actions):
    """torch rounds differently on each kind of processor, which can tip a network's draw.

    On another kind, the release itself gives 2 other actions of recurrent's 270. Another seed
    changes half of them.
    """
    stored = ACTIONS[name]
    differences = sum(one != other for one, other in zip(actions, stored, strict=True))
    assert differences <= (len(stored) // 30 if name in ("ppo", "recurrent") else 0)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_stored_learner_carries_on_as_it_did(name):
    check(name, actions_once_loaded(name))


@pytest.mark.parametrize("name", LEARNERS)
def test_a_seed_gives_the_same_actions(name):
    brain, settings = LEARNERS[name]
    model = Ramblers(name, Learner(brain, 3, rng=0, **settings))
    model.run_for(LAST_STEP)
    check(name, "".join(map(str, model.actions))[-len(ACTIONS[name]) :])
