"""A user's Mesa model, which imports the file beside it."""

import mesa
from regrowth import regrown


class Pasture(mesa.Model):
    def __init__(self, sheep=3, rng=None):
        super().__init__(rng=rng)
        self.sheep, self.grass = sheep, 20.0
        self.datacollector = mesa.DataCollector({"grass": "grass"})
        self.datacollector.collect(self)

    def step(self):
        self.grass = regrown(self.grass - self.sheep * self.random.random()) + self.rng.random()
        self.datacollector.collect(self)
