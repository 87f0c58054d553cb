"""The rules of the two worlds. They know nothing of brains or of Mesa."""

import numpy as np

from forager_abm.core.params import GridParams, PatchParams, RunParams
from forager_abm.worlds.grid import GridWorld, make_grid
from forager_abm.worlds.patches import PatchWorld, make_patches

type World = GridWorld | PatchWorld


def make_world(params: RunParams, rng: np.random.Generator) -> World:
    """The world that these parameters describe, at the start of an episode."""
    if isinstance(params, GridParams):
        return make_grid(params, rng)
    assert isinstance(params, PatchParams)
    return make_patches(params, rng)
