"""Foragers inherit a learning rate. The more often their world changes, the higher it evolves.

python examples/evolving_foragers.py    three worlds with ten seeds each, in about a minute
"""

import mesa
import numpy as np

from forager_abm import Learner

RICH, POOR = 0.8, 0.2  # the chance of finding food in each of the two patches
SEASON = 50  # steps
MUTATION = 0.3  # the standard deviation of a change in the learning rate's log odds


class Forager(mesa.Agent):
    food = 0

    def step(self):
        model = self.model
        patch = model.learner.act(self, "home")
        found = self.random.random() < (RICH if patch == model.rich_patch else POOR)
        model.learner.reward(self, found)
        self.food += found

    @property
    def alpha(self):
        return self.model.learner.parameters_of(self).alpha

    def breed(self):
        """The child knows what its parent knows, and learns at nearly the same rate."""
        odds = self.alpha / (1 - self.alpha) * self.random.lognormvariate(0, MUTATION)
        self.model.learner.inherit(Forager(self.model), self, alpha=odds / (1 + odds))


class ChangingWorld(mesa.Model):
    """`change` is the chance in each step that the rich patch and the poor one swap."""

    def __init__(self, change=0.01, foragers=40, rng=None):
        super().__init__(rng=rng)
        self.change, self.rich_patch = change, 0
        self.learner = Learner("q-learning", 2, shared=False, alpha=0.2, gamma=0, rng=self.rng)
        Forager.create_agents(self, foragers)

    def step(self):
        if self.random.random() < self.change:
            self.rich_patch = 1 - self.rich_patch
        self.agents.do("step")
        if self.steps % SEASON == 0:
            self.select()

    def select(self):
        """The best fed quarter breed, and the worst fed quarter die."""
        ranked = sorted(self.agents.shuffle(), key=lambda forager: forager.food)
        for dying, parent in zip(ranked[: len(ranked) // 4], reversed(ranked), strict=False):
            parent.breed()
            dying.remove()
        self.agents.set("food", 0)


def evolved_alpha(change, rng, seasons=60):
    model = ChangingWorld(change, rng=rng)
    model.run_for(seasons * SEASON)
    return model.agents.agg("alpha", np.median)


if __name__ == "__main__":
    for change in (0, 0.01, 0.1):
        alphas = [evolved_alpha(change, seed) for seed in range(10)]
        print(
            f"With change {change}, alpha evolves to {np.mean(alphas):.2f} "
            f"(from {min(alphas):.2f} to {max(alphas):.2f})."
        )
