"""Two beliefs about the noise-free cues, from over the first forager's shoulder."""

from functools import lru_cache

import numpy as np

from forager_abm.brains.bayes import make_bayes
from forager_abm.brains.recurrent import RecurrentBrain
from forager_abm.checkpoints import Checkpoint
from forager_abm.engine.recording import record_last
from forager_abm.engine.run import Run
from forager_abm.params import PatchParams
from forager_abm.protocols import Observation


class Onlooker:
    def __init__(self, run: Run) -> None:
        assert isinstance(run.params, PatchParams)
        self.run, self.observer = run, make_bayes(run.params)
        self.is_lost = False  # it has missed steps of this episode

    def beliefs(self, seen: np.ndarray) -> dict[str, list[float]]:
        """The Bayesian observer's and the LSTM's, just after the forager has acted on `seen`."""
        run, found = self.run, {}
        step = run.world.episode.clock
        if step == 1 or (self.is_lost and step == 2):
            self.observer.end_episode()
            self.is_lost = False
            if step == 2:  # all that it missed is the blank first sight
                self._watch(np.zeros_like(seen))
        if not self.is_lost:
            found["bayes"] = self._watch(seen)
        if isinstance(brain := run.brains[0], RecurrentBrain):
            weights, bias = _readout(run.params.checkpoint)
            found["decoded"] = weights @ brain.hidden(0) + bias
        return {name: belief.round(3).tolist() for name, belief in found.items()}

    def _watch(self, seen: np.ndarray) -> np.ndarray:
        observer = self.observer._replace(push_cost=self.run.params.push_cost)  # type: ignore[attr-defined]
        observer.act(Observation(0, 0, seen, False))
        return observer.beliefs["readiness"][0]


@lru_cache(maxsize=64)
def _readout(checkpoint: Checkpoint) -> tuple[np.ndarray, np.ndarray]:
    """A linear readout from this brain's LSTM, fitted over a wide range of noise."""
    from forager_abm.analysis.beliefs import fit_readout

    params = PatchParams(checkpoint=checkpoint, episodes=20, obs_std_max=1.5)
    trace = record_last(Run(params, 0), params.episodes, with_memory=True)
    readout = fit_readout(trace.memory, trace.readiness)
    return readout.coef_, readout.intercept_
