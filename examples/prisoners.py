"""Mesa's own prisoner's dilemma on a grid, where each prisoner is a Q-learner with its own table.

python examples/prisoners.py            how much sympathy it takes for them to cooperate
solara run examples/prisoners_app.py    shows them
"""

from mesa.examples.advanced.pd_grid.agents import PDAgent
from mesa.examples.advanced.pd_grid.model import PdGrid

from forager_abm import Learner

MOVES = ["C", "D"]


class LearningPrisoner(PDAgent):
    """Mesa's prisoner copies its richest neighbour. This one learns from what it earns."""

    def step(self):
        cooperators = sum(other.is_cooperating for other in self.cell.neighborhood.agents)
        self.next_move = MOVES[self.model.learner.act(self, cooperators > 4)]

    def advance(self):
        score, model = self.score, self.model
        super().advance()
        theirs = sum(model.payoff[other.move, self.move] for other in self.cell.neighborhood.agents)
        model.learner.reward(self, self.score - score + model.sympathy * theirs)


class Prison(PdGrid):
    """`sympathy` is how much a neighbour's payoff counts beside one's own."""

    def __init__(self, width=20, height=20, sympathy=0.0, brain="q-learning", rng=None):
        super().__init__(width, height, rng=rng)
        self.sympathy = sympathy
        # Every payoff is good news, so from a start of 0 each would stick to its first move.
        self.learner = Learner(brain, MOVES, shared=False, gamma=0.5, initial_q=30, rng=self.rng)
        for prisoner in list(self.agents):
            LearningPrisoner(self, prisoner.move, prisoner.cell)
            prisoner.remove()

    def share_cooperating(self):
        return sum(prisoner.is_cooperating for prisoner in self.agents) / len(self.agents)


if __name__ == "__main__":
    for sympathy in (0, 0.2, 0.4, 0.6, 0.8):
        model = Prison(width=10, height=10, sympathy=sympathy, rng=0)
        model.run_for(1000)
        print(f"With sympathy {sympathy}, {model.share_cooperating():.0%} cooperate.")
