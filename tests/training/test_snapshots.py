"""Training resumes exactly, whatever ordinary things a user's world holds."""

from collections import deque

import numpy as np
import pytest

from forager_abm import train

pytestmark = pytest.mark.filterwarnings("ignore:training ended without")
SETTINGS = {"seed": 3, "iterations": 4, "worlds": 3, "sequence_length": 5, "brain": "ppo"}
SETTINGS |= {"progress": False, "device": "cpu"}


class Echoes:
    actions = ("low", "high")

    def __init__(self, setup):
        self.rng = setup.rng

    def reset(self):
        self.heard, self.weather = deque([0], 3), {"sky": "clear"}

    def features(self, forager):
        return np.array([sum(self.heard), self.weather["sky"] == "clear"], float)

    def step(self, actions):
        self.heard.append(int(actions[0]))
        self.weather["sky"] = "clear" if self.rng.random() < 0.5 else "grey"
        return np.array([self.heard[0] + 1.0]), np.array([False])


class WithAnIterator(Echoes):
    def reset(self):
        super().reset()
        self.unsavable = iter([])


def resumed(world, folder):
    def interrupt(row):
        if row["iteration"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(world, out=folder, save_every=0, on_iteration=interrupt, **SETTINGS)
    return train(world, out=folder, **SETTINGS)


def test_a_world_of_containers_and_text_resumes_exactly(tmp_path):
    whole = train(Echoes, **SETTINGS)
    assert resumed(Echoes, tmp_path).checkpoint.checksum() == whole.checkpoint.checksum()


def test_a_world_that_cannot_be_saved_still_resumes(tmp_path):
    assert resumed(WithAnIterator, tmp_path).log.iteration.tolist() == [1, 2, 3, 4]
