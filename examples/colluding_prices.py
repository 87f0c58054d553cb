"""Two firms set their prices by Q-learning, and come to charge more than competition would allow.

python examples/colluding_prices.py    100 markets of 2.5 million steps, in a few minutes

The model is that of Calvano, Calzolari, Denicolò and Pastorello (2020).
"""

import math
from argparse import ArgumentParser

import numpy as np

from forager_abm import Learner

QUALITY, COST, DIFFERENTIATION = 2, 1, 0.25
NASH_PRICE, MONOPOLY_PRICE = 1.473, 1.925
MARGIN = (MONOPOLY_PRICE - NASH_PRICE) / 10
PRICES = np.linspace(NASH_PRICE - MARGIN, MONOPOLY_PRICE + MARGIN, 15)
ALPHA, GAMMA = 0.15, 0.95


def profit(own_price, rival_price):
    own, rival = (np.exp((QUALITY - price) / DIFFERENTIATION) for price in (own_price, rival_price))
    return (own_price - COST) * own / (1 + own + rival)


PROFITS = profit(PRICES[:, None], PRICES)  # [own price, rival's price]


class Markets:
    """Many separate markets, side by side. Firms 0 and 1 are rivals, as are 2 and 3, and so on."""

    def __init__(self, markets=100, decay=4e-6, rng=0):
        self.firms = list(range(2 * markets))
        self.rivals = np.arange(2 * markets) ^ 1
        against_chance = PROFITS.mean(axis=1) / (1 - GAMMA)
        self.learner = Learner(
            "q-learning",
            len(PRICES),
            shared=False,
            states=PROFITS.size,
            alpha=ALPHA,
            gamma=GAMMA,
            epsilon=lambda decisions: math.exp(-decay * decisions),
            initial_q=np.tile(against_chance, (PROFITS.size, 1)),
            rng=rng,
        )
        self.states = self.pairs(np.random.default_rng(rng).integers(len(PRICES), size=2 * markets))

    def pairs(self, prices):
        """A firm's state: its own last price and its rival's, as one number."""
        return prices * len(PRICES) + prices[self.rivals]

    def step(self):
        self.states = self.pairs(self.learner.act_all(self.firms, self.states))
        profits = PROFITS.take(self.states)
        self.learner.reward_all(self.firms, profits)
        return profits

    def run_for(self, steps):
        for _ in range(steps):
            self.step()

    def profit_gains(self):
        """For each market in greedy play: 0 is the profit of competition, and 1 of a monopoly."""
        self.learner.learning = False
        self.run_for(PROFITS.size)  # by then the prices have fallen into a cycle
        profits = np.mean([self.step() for _ in range(1000)], axis=0).reshape(-1, 2).mean(axis=1)
        self.learner.learning = True
        nash, monopoly = (profit(price, price) for price in (NASH_PRICE, MONOPOLY_PRICE))
        return (profits - nash) / (monopoly - nash)


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("--markets", type=int, default=100)
    parser.add_argument("--steps", type=int, default=2_500_000)
    given = parser.parse_args()
    markets = Markets(given.markets)
    markets.run_for(given.steps)
    gains = markets.profit_gains()
    error = gains.std(ddof=1) / math.sqrt(len(gains))
    print(f"The mean profit gain is {gains.mean():.3f}, with a standard error of {error:.3f}.")
    print(f"The markets range from {gains.min():.2f} to {gains.max():.2f}.")
