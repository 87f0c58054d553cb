"""The windy gridworld (Sutton and Barto, example 6.5): forager solve examples/windy.py:Windy"""

from forager_abm import compiled
from forager_abm.worlds.grid import UP, Grid

WIND = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)  # how far each column pushes a forager that leaves it


@compiled
class Windy(Grid):
    defaults = {"map": ["." * 10] * 7, "start": "0,3", "food": "7,3", "bump_reward": -1}
    defaults |= {"food_reward": -1, "max_steps_per_episode": 10_000, "ties": "random"}
    defaults |= {"gamma": 1, "alpha": 0.5, "epsilon": 0.1, "epsilon_decay": 1}

    def move(self, cell, direction):
        target = super().move(cell, direction)
        for _ in range(WIND[cell % self.width]):
            target = super().move(target, UP)
        return target
