"""A newborn takes over a dead agent's place in a shared brain, and nothing else of that agent."""

import mesa
import numpy as np
import pytest

from forager_abm import Learner


def dies(learner, agent):
    agent.remove()
    agent.model.step()


ENDINGS = pytest.mark.parametrize(
    "end",
    [dies, lambda learner, agent: learner.done(agent)],
    ids=["removed", "done"],
)


def born(learner, model, observation):
    """A new agent takes its first action. An older one acts first, so that deaths are noticed."""
    learner.act(next(iter(model.agents)), observation)
    learner.act(newborn := mesa.Agent(model), observation)
    return newborn


def town():
    model = mesa.Model(rng=0)
    mesa.Agent(model)
    return model


@ENDINGS
def test_a_newborn_starts_with_a_blank_memory(end):
    """Nothing is learnt in so few steps, so equal pasts must give equal memories."""
    learner, model = Learner("recurrent", 2, rng=0), town()

    def memories():
        return learner.brain_of().actor.memories.copy()

    parent = born(learner, model, [1.0, 0.0])
    at_birth = memories()[1]
    for _ in range(5):
        learner.act(parent, [-1.0, 2.0])
    assert not np.allclose(memories()[1], at_birth)

    end(learner, parent)
    born(learner, model, [1.0, 0.0])
    assert len(memories()) == 2  # so the newborn has the dead agent's row
    np.testing.assert_array_equal(memories()[1], at_birth)


@ENDINGS
@pytest.mark.parametrize("brain", ["sarsa-lambda", "q-lambda", "monte-carlo"])
def test_a_newborns_reward_is_not_credited_to_the_dead(brain, end):
    learner, model = Learner(brain, 1, alpha=1, gamma=1, rng=0), town()
    parent = born(learner, model, "nest")
    learner.act(parent, "parent's meadow")
    end(learner, parent)

    newborn = born(learner, model, "burrow")
    learner.reward(newborn, 8)
    learner.done(newborn)
    assert learner.q_table()[0].to_dict() == {"nest": 0, "parent's meadow": 0, "burrow": 8}
