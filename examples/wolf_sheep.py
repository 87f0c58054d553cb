"""Mesa's own wolves and sheep, where half the sheep learn. Can they outbreed the hand-written ones?

python examples/wolf_sheep.py            trains them, and says
solara run examples/wolf_sheep_app.py    shows them
"""

from argparse import ArgumentParser
from collections import defaultdict

from mesa import DataCollector
from mesa.examples.advanced.wolf_sheep.agents import GrassPatch, Sheep, Wolf
from mesa.examples.advanced.wolf_sheep.model import WolfSheep, WolfSheepScenario

from forager_abm import Learner

MOVES = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]


class LearningSheep(Sheep):
    """It lives, eats, breeds and dies by Mesa's rules. Only its choice of a cell is new."""

    def move(self):
        action = self.model.learner.act(self, self.look())
        self.cell = self.cell_at(*MOVES[action])

    def feed(self):
        energy = self.energy
        super().feed()
        self.model.learner.reward(self, 1.1 if self.energy > energy else 0.1)

    def look(self):
        """For each cell in sight: is there a wolf, and is there grass to eat?"""
        seen = {"wolves": [], "grass": []}
        for offset in self.model.in_sight:
            wolf = grass = False
            for agent in self.cell_at(*offset).agents:
                wolf |= isinstance(agent, Wolf)
                grass |= isinstance(agent, GrassPatch) and agent.fully_grown
            seen["wolves"].append(wolf)
            seen["grass"].append(grass)
        return seen

    def cell_at(self, down, right):
        (row, column), (rows, columns) = self.cell.coordinate, self.model.grid.dimensions
        return self.model.grid[(row + down) % rows, (column + right) % columns]


class PastureScenario(WolfSheepScenario):
    initial_wolves: int = 10
    learning_share: float = 0.5
    sight: int = 2  # moves away. 1 is the 5 cells that Mesa's sheep look at, and 2 is 13 cells


class Pasture(WolfSheep):
    def __init__(self, scenario=None, learner=None):
        super().__init__(scenario := scenario or PastureScenario())
        self.learner = learner or new_learner(self.rng)
        span = range(-scenario.sight, scenario.sight + 1)
        self.in_sight = [(y, x) for y in span for x in span if abs(y) + abs(x) <= scenario.sight]

        flock = list(self.agents_by_type[Sheep])
        for sheep in flock[: round(scenario.learning_share * len(flock))]:
            LearningSheep(self, sheep.energy, sheep.p_reproduce, sheep.energy_from_food, sheep.cell)
            sheep.remove()

        kinds = {"Wolves": Wolf, "Sheep": Sheep, "Learners": LearningSheep}
        self.datacollector = DataCollector(
            {name: lambda model, kind=kind: model.count(kind) for name, kind in kinds.items()}
        )
        self.datacollector.collect(self)

    def step(self):
        """As in Mesa's model, with both kinds of sheep shuffled together."""
        self.agents.select(agent_type=Sheep).shuffle_do("step")
        self.agents.select(agent_type=Wolf).shuffle_do("step")
        self.datacollector.collect(self)

    @property
    def agents_by_type(self):
        """Mesa's model counts its wolves here, and would fail if there had never been any."""
        return defaultdict(tuple, super().agents_by_type)

    def count(self, kind):
        return len(self.agents_by_type[kind])


def new_learner(rng):
    return Learner("ppo", actions=len(MOVES), rng=rng)


def train(learner, decisions=200_000, sight=2):
    """One learner lives through many models."""
    seed = 1000
    while learner.history.decisions.sum() < decisions:
        scenario = PastureScenario(learning_share=1.0, sight=sight, rng=(seed := seed + 1))
        model = Pasture(scenario, learner)
        model.run_for(60)
        for sheep in model.agents.select(agent_type=LearningSheep):
            learner.cut_off(sheep, sheep.look())  # the time is up, but it would have lived on
        learner.end_episode()
    return learner


def share_of_the_flock(learner, models=20, sight=2):
    """What the learners make up after 60 steps, in fresh models where they began as half."""
    learner.learning = False
    learners = others = 0
    for seed in range(models):
        model = Pasture(PastureScenario(sight=sight, rng=seed), learner)
        model.run_for(60)
        learners, others = learners + model.count(LearningSheep), others + model.count(Sheep)
    return learners / (learners + others)


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("--sight", type=int, default=2, help="how many moves away a sheep sees")
    sight = parser.parse_args().sight
    share = share_of_the_flock(train(new_learner(rng=0), sight=sight), sight=sight)
    print(f"After 60 steps, the learners are {share:.0%} of the flock.")
