"""The band over 100 seeds, against the same runs made by hand."""

import pytest

from forager_abm import GridModel
from forager_abm.ui.pins import Band, Pin
from tests.ui.app_client import Client


@pytest.mark.parametrize("cycles_at_a_time", [1, 1000])
def test_each_seed_has_the_change_after_the_same_episode(cycles_at_a_time):
    client = Client("seed=5&episodes=5&max_steps_per_episode=4")
    client.until_stopped("episode").until_stopped("episode").use("Step reward", -7)
    session = client.visit.page.session
    band = Band(Pin(session), session.view)
    while band.seeds_done < 3:
        band.work(cycles_at_a_time)
    for number in range(3):
        model = GridModel(episodes=5, max_steps_per_episode=4, rng=5 + number)
        model.run_episodes(2)
        model.set_parameters(step_reward=-7)
        model.run_episodes()
        assert band.curves["reward"][number].tolist() == model.history.reward.tolist()
