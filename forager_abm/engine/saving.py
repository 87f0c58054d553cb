"""Saves what a brain has learnt, for another run or another kind of brain to start from.

That is its Q-table and what it chooses to add. To save all of an object, see `core/state.py`.
"""

from typing import Any

from forager_abm.core.checkpoints import Checkpoint
from forager_abm.params.runs import RunParams


def table_checkpoint(name: str, brain: Any, params: RunParams) -> Checkpoint:
    """Its `q`, and whatever else its `state_dict` gives: arrays, and numbers under "progress"."""
    state = {"q": brain.q} | (brain.state_dict() if hasattr(brain, "state_dict") else {})
    settings = {"params": params.plain(), "progress": state.pop("progress", {})}
    return Checkpoint(params.world, name, settings, {key: one.copy() for key, one in state.items()})


def restore_table(brain: Any, saved: Checkpoint, params: RunParams) -> None:
    theirs, ours = saved.arrays["q"].shape, brain.q.shape
    if theirs != ours:
        raise ValueError(f"checkpoint {saved} has {theirs} states and actions, but this run {ours}")
    brain.q[:] = saved.arrays["q"]
    if hasattr(brain, "load_state_dict"):
        progress = saved.settings["progress"]
        kept = {name: one for name, one in progress.items() if name not in params.model_fields_set}
        try:
            brain.load_state_dict(saved.arrays | {"progress": kept})
        except (KeyError, ValueError) as error:
            raise ValueError(f"checkpoint {saved} does not fit this brain: {error}") from None
