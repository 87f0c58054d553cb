"""A two-armed bandit whose better arm keeps changing, to play yourself and then fit.

forager app --world examples/flowers.py:Flowers
"""

import numpy as np

from forager_abm.core.picture import Disc, Picture, Rect, Text


class Flowers:
    """One flower has nectar on 8 visits in 10, and the other on 2. Now and then they swap."""

    actions, states = ("left", "right"), 1
    defaults = {"max_steps_per_episode": 150, "episodes": 20, "gamma": 0.0}

    def __init__(self, setup, swap_chance=0.05):
        self.rng, self.swap_chance = setup.rng, swap_chance

    def reset(self):
        self.rich, self.visited, self.found = self.rng.integers(2), None, False

    def state(self, forager):
        return 0  # nothing shows which is the rich one

    def step(self, actions):
        nectar = self.rng.random(len(actions)) < np.where(actions == self.rich, 0.8, 0.2)
        self.visited, self.found = actions[0], nectar[0]
        if self.rng.random() < self.swap_chance:
            self.rich = 1 - self.rich
        return nectar.astype(float), np.zeros(len(actions), bool)

    def picture(self):
        shapes = []
        for flower, colour in enumerate(("#0072B2", "#D55E00")):
            x, angles = 1 + 2 * flower, np.linspace(0, 2 * np.pi, 6, endpoint=False)
            shapes.append(Rect(x - 0.03, 1, 0.06, 1, "#009E73"))
            shapes += [
                Disc(x + 0.36 * np.cos(a), 1 + 0.36 * np.sin(a), 0.2, colour) for a in angles
            ]
            is_visited = flower == self.visited
            shapes.append(Disc(x, 1, 0.22, "gold" if is_visited and self.found else "white"))
            if is_visited:
                shapes.append(Text(x, 0.25, "Nectar!" if self.found else "Empty", 0.2))
        return Picture(4, 2, shapes)
