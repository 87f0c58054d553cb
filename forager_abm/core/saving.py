"""A tabular brain into a checkpoint, and back."""

import numpy as np

from forager_abm.brains.tabular import OUTCOME, TabularBrain
from forager_abm.core.checkpoints import Checkpoint
from forager_abm.core.params import GridParams, RunParams
from forager_abm.core.protocols import ACTIONS

OUTCOME_FIELDS = OUTCOME.names or ()


def tables_checkpoint(
    kind: str, brain: TabularBrain, forager: int, params: RunParams
) -> Checkpoint:
    """All that one forager has learnt."""
    table, now = brain.minds[forager].table, brain.schedule.now
    arrays = {"q": brain.q[table], "visits": brain.visits[table]}
    if brain.remembers:
        arrays |= {f"model.{name}": brain.outcomes[table][name] for name in OUTCOME_FIELDS}
    progress = {"episodes_done": now.episodes_done, "epsilon": now.epsilon}
    settings = {"params": params.plain(), "progress": progress}
    return Checkpoint(params.world, kind, settings, arrays)


def check_same_ground(saved: Checkpoint, params: RunParams) -> None:
    """A brain goes to another map only when asked to, and a table only to one of its size."""
    theirs, tabular = saved.settings["params"], saved.brain != "recurrent"
    name = f"checkpoint {params.checkpoint}"
    if isinstance(params, GridParams):
        rows = theirs["map"].split()
        if tabular and (len(rows[0]), len(rows)) != (params.map.width, params.map.height):
            raise ValueError(
                f"{name} was trained on a map of {len(rows[0])} by {len(rows)} cells, "
                f"but map is {params.map.width} by {params.map.height}"
            )
        if theirs["map"] != str(params.map) and "map" not in params.model_fields_set:
            raise ValueError(f"{name} was trained on another map: give the map to run it on")
    elif tabular and theirs["cue_bins"] != dict(params)["cue_bins"]:
        raise ValueError(f"{name} needs cue_bins = {theirs['cue_bins']}")


def restore_tables(brain: TabularBrain, saved: Checkpoint, params: RunParams) -> None:
    """Start every table from the saved one. Epsilon carries on too, unless the user set it."""
    arrays, states = saved.arrays, brain.q.shape[1]
    successors = arrays.get("model.next_state", np.zeros(1))
    fits = all(array.shape == (states, ACTIONS) for array in arrays.values())
    if not fits or successors.min() < 0 or successors.max() >= states:
        raise ValueError(f"checkpoint {params.checkpoint} is damaged: its tables do not fit")
    brain.q[:], brain.visits[:] = arrays["q"], arrays["visits"]
    brain.tallies["q_size"] = np.count_nonzero(arrays["visits"])
    if brain.remembers and saved.brain == "dyna-q":
        for name in OUTCOME_FIELDS:
            brain.outcomes[name] = arrays[f"model.{name}"]
        known = np.flatnonzero(arrays["model.known"])
        brain.tried[:, : len(known)], brain.tallies["remembered"] = known, len(known)
    now, progress = brain.schedule.now, saved.settings["progress"]
    now.episodes_done = progress["episodes_done"]
    if brain.schedule.two_phase:
        brain.schedule.enter_phase()
    elif "epsilon" not in params.model_fields_set:
        now.epsilon = progress["epsilon"]
