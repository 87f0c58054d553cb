"""Every step as a table: who did what in which state, and what came of it."""

from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from forager_abm.engine.features import WorldFeatures
from forager_abm.engine.recording import Steps, joined, record
from forager_abm.engine.run import Run, guarded
from forager_abm.engine.team import distinct

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 4_000_000_000
NUMBERED = {"features": "feature", "probs": "prob", "memory": "memory", "action": "action"}


class StepTable:
    """Records a run from now on: into memory, or straight into a CSV file if one is given.

    `network` adds a network's features, its probability for each action, and its memory.
    """

    def __init__(self, run: Run, network: bool = False, file: BinaryIO | None = None) -> None:
        self.run, self.file, self.batches, self.size = run, file, list[Steps](), 0
        self.network = _network_of(run) if network else None
        watched, names = {}, state_names(run)
        if isinstance(run.env.senses, WorldFeatures) and (network or not run.env.state_count):
            watched["features"] = np.zeros((0, run.env.sizes[2]))
        parts = {name: np.asarray(names[name]) for name in sorted(names)}
        self.state_parts = {name: one for name, one in parts.items() if one.dtype.kind in "iuf"}
        watched |= _insides(self.network)
        self.recorder = record(run, self._keep, **watched)

    def _keep(self, steps: Steps) -> None:
        if self.file:
            _append_csv(self._columns(steps), self.file)
            return
        if self.size > MOST_BYTES and len(steps["step"]):
            raise ValueError(
                f"the steps have passed the limit of {MOST_BYTES:,} bytes in memory: "
                "record fewer episodes, or use forager run --steps-out"
            )
        self.batches.append(steps)
        self.size += sum(array.nbytes for array in steps.values())

    def whole(self) -> pd.DataFrame:
        import pandas as pd

        self.recorder.drain()
        return pd.DataFrame(self._columns(joined(self.batches)), copy=False)

    def _columns(self, steps: Steps) -> Steps:
        columns: Steps = {}
        has_network = np.array([brain is self.network for brain in self.run.brains])
        for name, array in steps.items():
            if name in ("probs", "memory"):
                array = np.where(has_network[steps["forager"], None], array, np.float32("nan"))
            if array.ndim > 1:
                columns |= {f"{NUMBERED[name]}_{n}": part for n, part in enumerate(array.T)}
            elif self.run.env.state_count or "state" not in name:
                columns[name] = array
            if name == "state":
                parts = self.state_parts.items()
                columns |= {part: values[array] for part, values in parts if part not in steps}
        return columns


@guarded
def state_names(run: Run) -> dict[str, Any]:
    return run.world.state_names() if hasattr(run.world, "state_names") else {}


def _append_csv(columns: Steps, file: BinaryIO) -> None:
    import polars as pl

    as_pandas_has_it = pl.when("terminated").then(pl.lit("True")).otherwise(pl.lit("False"))
    frame = pl.DataFrame(columns, nan_to_null=True).with_columns(terminated=as_pandas_has_it)
    file.write(frame.write_csv(include_header=not file.tell()).encode())


def _insides(network: Any) -> dict[str, np.ndarray]:
    """Continuous actions have no probabilities, and only a recurrent network has a memory."""
    probs = {"probs": network.probs} if hasattr(network, "probs") else {}
    return probs | ({"memory": network.memories[:, 0]} if hasattr(network, "memory") else {})


def _network_of(run: Run) -> Any:
    networks = [one for one in distinct(run.brains) if hasattr(one, "memories")]
    if len(networks) != 1:
        raise ValueError("only a trained network has probabilities and a memory to record")
    return networks[0]
