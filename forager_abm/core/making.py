"""Makes the brains that the parameters name, and deals them to the foragers."""

import warnings
from typing import Any

import numpy as np

from forager_abm.brains.baselines import OptimalBrain, OracleBrain, RandomBrain
from forager_abm.worlds.patches.bayes import make_bayes
from forager_abm.brains.recurrent import make_recurrent
from forager_abm.brains.tabular import make_tabular
from forager_abm.brains.user import UserBrain, load_brain
from forager_abm.core.chance import stream
from forager_abm.core.checkpoints import load_checkpoint, shipped
from forager_abm.core.solving.optimum import solution_for
from forager_abm.core.saving import check_same_ground, restore_tables
from forager_abm.files import inert
from forager_abm.core.params import GridParams, PatchParams, RunParams
from forager_abm.core.params.runs import TABULAR_BRAINS
from forager_abm.core.protocols import ACTIONS, Brain, Setup
from forager_abm.worlds import PatchWorld, World

DEFAULT_CHECKPOINTS = {"grid": "grid", "patches": "best"}


def with_checkpoint[P: RunParams](params: P) -> P:
    """Load the checkpoint that a run needs, if any. It names the brain, unless the user has."""
    name = params.checkpoint
    if name is None and "recurrent" in params.brain:
        name = shipped(DEFAULT_CHECKPOINTS[params.world])
    if name is None:
        return params
    saved = load_checkpoint(name, params.world)
    if unfinished := saved.settings.get("unfinished"):
        said = (
            f"checkpoint {name} is from unfinished training, at iteration {unfinished['iteration']}"
        )
        warnings.warn(said, stacklevel=1)
    brain = params.brain if "brain" in params.model_fields_set else saved.brain
    params = params.but(checkpoint=saved, brain=brain)
    readers = ("recurrent",) if saved.brain == "recurrent" else TABULAR_BRAINS
    if "recurrent" in set(params.brain) - set(readers) or not set(params.brain) & set(readers):
        wanted = ",".join(map(brain_name, params.brain))
        raise ValueError(f"checkpoint {name} holds a {saved.brain} brain, but brain is {wanted}")
    check_same_ground(saved, params)
    return params


def brain_name(kind: str | type) -> str:
    return inert(kind) if isinstance(kind, str) else kind.__name__


def deal_brains(params: RunParams, world: World, seed: int) -> list[Brain]:
    """Each forager's brain. Foragers of one kind have the same object, which tells them apart."""
    dealt = [params.brain[forager % len(params.brain)] for forager in range(params.foragers)]
    brains = {}
    for number, kind in enumerate(dict.fromkeys(dealt), start=1):  # stream 0 is the world's
        foragers = [forager for forager, theirs in enumerate(dealt) if theirs == kind]
        brains[kind] = _make_brain(kind, params, world, foragers, stream(seed, number))
    return [brains[kind] for kind in dealt]


def _make_brain(
    kind: str | type,
    params: RunParams,
    world: World,
    foragers: list[int],
    rng: np.random.Generator,
) -> Any:
    states, features = world.state_count(), world.features.shape[-1]
    saved = params.checkpoint
    match kind:
        case "q-learning" | "sarsa" | "dyna-q":
            brain = make_tabular(str(kind), params, states, foragers, rng)
            if saved and saved.brain != "recurrent":
                restore_tables(brain, saved, params)
            return brain
        case "recurrent":
            try:
                return make_recurrent(saved.arrays, features, params.foragers, rng)
            except (KeyError, ValueError) as error:
                raise ValueError(f"checkpoint {params.checkpoint} is damaged: {error}") from None
        case "random":
            return RandomBrain(rng)
        case "optimal" if isinstance(params, GridParams):
            return OptimalBrain(optimal_policies(params))
        case "oracle" if isinstance(world, PatchWorld):
            return OracleBrain(world.patches)
        case "bayes" if isinstance(params, PatchParams):
            return make_bayes(params)
    theirs = kind if isinstance(kind, type) else load_brain(kind)
    return UserBrain(theirs, Setup(states, ACTIONS, features, rng, params), foragers)


def optimal_policies(params: GridParams) -> np.ndarray:
    """A policy for each start in use, since a pit leads back to a forager's own."""
    homes = range(min(params.foragers, len(params.map.starts)))
    return np.array([solution_for(params, home).optimum.policy for home in homes], np.int8)
