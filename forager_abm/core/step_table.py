"""Every step as a table: who did what in which state, and what came of it."""

from typing import Any, TextIO

import numpy as np
import pandas as pd

from forager_abm.core.making import feature_count
from forager_abm.core.recording import Steps, joined, record
from forager_abm.core.run import Run
from forager_abm.core.senses import WorldFeatures
from forager_abm.core.team import distinct

MOST_BYTES = 4_000_000_000
NUMBERED = {"features": "feature", "probs": "prob", "memory": "memory", "action": "action"}


class StepTable:
    """Records a run from now on: into memory, or straight into a CSV file if one is given.

    `network` adds a network's features, its probability for each action, and its memory.
    """

    def __init__(self, run: Run, network: bool = False, file: TextIO | None = None) -> None:
        self.run, self.file, self.batches, self.size = run, file, list[Steps](), 0
        self.network = _network_of(run) if network else None
        watched = {}
        with run.guard:
            if isinstance(run.env.senses, WorldFeatures) and (network or not run.env.state_count):
                watched["features"] = np.zeros((0, feature_count(run.env)))
            names = run.world.state_names() if hasattr(run.world, "state_names") else {}
        self.state_parts = pd.DataFrame(names).select_dtypes("number")
        watched |= _insides(self.network)
        self.recorder = record(run, self._keep, **watched)

    def _keep(self, steps: Steps) -> None:
        if self.file:
            header = not self.file.tell()
            self._frame(steps).to_csv(self.file, header=header, index=False, lineterminator="\n")
            return
        if self.size > MOST_BYTES and len(steps["step"]):
            raise ValueError(
                f"the steps have passed the limit of {MOST_BYTES:,} bytes in memory: "
                "record fewer episodes, or use forager run --steps-out"
            )
        self.batches.append(steps)
        self.size += sum(array.nbytes for array in steps.values())

    def whole(self) -> pd.DataFrame:
        self.recorder.drain()
        return self._frame(joined(self.batches))

    def _frame(self, steps: Steps) -> pd.DataFrame:
        columns: Steps = {}
        has_network = np.array([brain is self.network for brain in self.run.brains])
        for name, array in steps.items():
            if name in ("probs", "memory"):
                array = np.where(has_network[steps["forager"], None], array, np.float32("nan"))
            if array.ndim > 1:
                columns |= {f"{NUMBERED[name]}_{n}": part for n, part in enumerate(array.T)}
            elif self.run.env.state_count or "state" not in name:
                columns[name] = array
            for part in self.state_parts.columns.difference([*steps]) if name == "state" else ():
                columns[part] = self.state_parts[part].to_numpy()[array]
        return pd.DataFrame(columns)


def _insides(network: Any) -> dict[str, np.ndarray]:
    """Continuous actions have no probabilities, and only a recurrent network has a memory."""
    probs = {"probs": network.probs} if hasattr(network, "probs") else {}
    return probs | ({"memory": network.memories[:, 0]} if hasattr(network, "memory") else {})


def _network_of(run: Run) -> Any:
    networks = [one for one in distinct(run.brains) if hasattr(one, "memories")]
    if len(networks) != 1:
        raise ValueError("only a trained network has probabilities and a memory to record")
    return networks[0]
