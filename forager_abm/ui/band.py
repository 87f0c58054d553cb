"""One setting over 100 seeds, worked out a slice at a time."""

from typing import Any

import numpy as np

from forager_abm.engine.run import Run
from forager_abm.params import RunParams
from forager_abm.ui.session import mean_rewards

SEEDS = 100


class Band:
    def __init__(self, params: RunParams, first_seed: int) -> None:
        self.run = Run(params, first_seed)
        self.curves: list[np.ndarray] = []

    @property
    def is_done(self) -> bool:
        return len(self.curves) == SEEDS

    def work(self, cycles: int) -> bool:
        if not self.is_done:
            self.run.advance(cycles=cycles)
            if self.run.finished:
                self.curves.append(mean_rewards(self.run))
                self.run = Run(self.run.params, self.run.seed + 1)
        return not self.is_done

    def report(self) -> dict[str, Any]:
        """Once done: each episode's mean, and the range that holds the middle 90% of the seeds."""
        if not self.is_done:
            return {"seeds": len(self.curves)}
        curves = np.mean(self.curves, axis=0), *np.quantile(self.curves, [0.05, 0.95], axis=0)
        named = zip(("mean", "low", "high"), curves, strict=True)
        return {"seeds": SEEDS} | {name: curve.round(3).tolist() for name, curve in named}
