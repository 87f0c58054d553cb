"""Things that are seeded from one run's seed must not all get the same numbers."""

import numpy as np

from forager_abm import GridModel
from forager_abm.usercode.seeding import GlobalGenerators, choose_seed


def test_each_seed_that_is_drawn_inside_a_run_is_new_and_repeats_with_the_run():
    def drawn(seed):
        with GlobalGenerators(seed):
            return [choose_seed(None) for _ in range(3)]

    assert drawn(1) == drawn(1)
    assert len({*drawn(1), *drawn(2)}) == 6


def test_each_generator_in_a_classs_body_gets_a_stream_of_its_own():
    class Gambler:
        dice, coin = np.random.default_rng(), np.random.default_rng()
        cards = [np.random.default_rng(), np.random.default_rng()]

        def __init__(self):
            self.draws = [rng.random() for rng in (self.dice, self.coin, *self.cards)]

        def act(self, observation):
            return 0

    def drawn(seed):
        return GridModel(brain=Gambler, rng=seed).run.brains[0].draws

    assert drawn(1) == drawn(1)
    assert len({*drawn(1), *drawn(2)}) == 8
