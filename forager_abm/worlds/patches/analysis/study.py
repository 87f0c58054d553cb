"""Runs the foragers, and turns their traces into one table for each analysis."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from forager_abm.worlds.patches.analysis import behaviour, beliefs
from forager_abm.worlds.patches.analysis.behaviour import PATCH_NAMES, PatchTotals
from forager_abm.worlds.patches.analysis.published import NOISE_LEVELS
from forager_abm.brains.tabular import TabularBrain
from forager_abm.brains.user import UserBrain
from forager_abm.core.chance import stream
from forager_abm.core.dealing import brain_name, with_checkpoint
from forager_abm.worlds.patches.recording import Trace, record_last
from forager_abm.core.run import Run
from forager_abm.intervals import Estimate, estimate
from forager_abm.core.params import PatchParams, Seed, choose_seed
from forager_abm.worlds.patches.analysis.params import AnalysisParams
from forager_abm.core.params.runs import TABULAR_BRAINS

SHOWN_NOISE = (0.0, 1.2, 2.0)
CONDITIONS: dict[str, dict[str, Any]] = {
    "fixed intervals": {"interval_shape": 1e12, "shuffle_patches": False},  # as published
    "random intervals": {},
}
INTERVAL = ["mean", "low", "high", "episodes"]


class Study:
    """The analyses of the patch task. Takes the settings of `forager analyze` as keywords.

    Each method returns a DataFrame. `low` and `high` bound a 95% interval over episodes, and NaN
    marks a figure that the behaviour does not determine.
    """

    def __init__(self, *, seed: Seed = 0, progress: bool = False, **settings: Any) -> None:
        self.settings, self.seed = AnalysisParams(**settings), choose_seed(seed)
        self.progress = progress
        saved = with_checkpoint(PatchParams(checkpoint=self.settings.checkpoint))
        self.checkpoint = saved.checkpoint
        listed = self.settings.brain or [*saved.brain, "bayes", "q-learning"]
        self.brains = list(dict.fromkeys(PatchParams(brain=listed, foragers=1000).brain))
        if self.settings.checkpoint and self.checkpoint.brain not in self.brains:
            raise ValueError(f"brain must include {self.checkpoint.brain}, to use the checkpoint")

    def trace(
        self, brain: Any, number: int = 0, with_memory: bool = False, **parameters: Any
    ) -> Trace:
        """Every step of a brain's episodes. A blank learner trains first, in the same world."""
        settings, is_saved = self.settings, brain == self.checkpoint.brain
        parameters |= {"brain": brain, "max_steps_per_episode": settings.max_steps_per_episode}
        if is_saved:
            parameters["checkpoint"] = self.checkpoint
        if is_saved and brain in TABULAR_BRAINS:  # it is measured as saved, and learns no more
            parameters |= {"alpha": 0, "cue_bins": self.checkpoint.settings["params"]["cue_bins"]}
        seed = int(stream(self.seed, number).integers(2**31))
        run = Run(PatchParams(episodes=settings.episodes, **parameters), seed)
        if not is_saved and _learns(run.brains[0]):
            run = Run(run.params.but(episodes=settings.training_episodes + settings.episodes), seed)
        return record_last(run, settings.episodes, with_memory)

    @cached_property
    def _behaviour(self) -> dict[tuple[str, float], tuple[Estimate, PatchTotals]]:
        cases = [(brain, *level) for brain in self.brains for level in enumerate(NOISE_LEVELS)]
        found = {}
        for brain, number, noise in tqdm(cases, "Behaviour", disable=not self.progress):
            trace = self.trace(brain, number, obs_std=noise)
            reward = estimate(trace.rewards.mean(1))
            found[brain_name(brain), noise] = reward, behaviour.patch_totals(trace)
        return found

    def push_intervals(self) -> pd.DataFrame:
        """For each brain, episode and patch: how long it waited, and how long it had to."""
        tables = []
        for (brain, noise), (_, totals) in self._behaviour.items():
            if noise in SHOWN_NOISE:
                columns = {name: array.ravel() for name, array in totals._asdict().items()}
                episode = np.arange(totals.rank.size) // len(PATCH_NAMES) + 1
                patch = np.array(PATCH_NAMES)[columns.pop("rank")]
                keys = {"brain": brain, "obs_std": noise, "episode": episode, "patch": patch}
                tables.append(pd.DataFrame(keys | columns))
        return pd.concat(tables, ignore_index=True)

    def against_noise(self) -> pd.DataFrame:
        """Reward per step, the share of pushes rewarded, and the slope of the push intervals."""
        rng = np.random.default_rng(self.seed)
        rows = [
            (brain, noise, measure, *found)
            for (brain, noise), (reward, totals) in self._behaviour.items()
            for measure, found in (
                ("reward_per_step", reward),
                ("share_rewarded", behaviour.share_rewarded(totals)),
                ("interval_slope", behaviour.interval_slope(totals, rng)),
            )
        ]
        return _table(rows, "brain", "obs_std", "measure")

    def matching(self) -> pd.DataFrame:
        """The slope of log push ratio on log reward ratio, at each noise level."""
        rng = np.random.default_rng(self.seed)
        cases = self._behaviour.items()
        rows = [(*key, *behaviour.matching_slope(totals, rng)) for key, (_, totals) in cases]
        return _table(rows, "brain", "obs_std")

    @cached_property
    def _decoded(self) -> dict[str, tuple[Trace, dict[str, np.ndarray]]]:
        """For each condition, fresh episodes and what readouts fitted to others make of them."""
        found = {}
        conditions = CONDITIONS.items() if "recurrent" in self.brains else ()
        for name, condition in tqdm(conditions, "Decoding", disable=not self.progress):
            world = condition | {"obs_std": self.settings.decoding_obs_std}
            seen, fresh = (self.trace("recurrent", number, True, **world) for number in (100, 101))
            decoded = {}
            for source, part in (("LSTM state", "memory"), ("current cue", "cues")):
                readout = beliefs.fit_readout(getattr(seen, part), seen.readiness)
                decoded[source] = beliefs.read_out(readout, getattr(fresh, part))
            found[name] = fresh._replace(memory=np.zeros(0)), decoded
        return found

    def decoding(self) -> pd.DataFrame:
        """R² of a ridge readout of the noise-free cues, on episodes that it was not fitted to."""
        rows = [
            (condition, source, *estimate(beliefs.r_squared(trace.readiness, values)))
            for condition, (trace, decoded) in self._decoded.items()
            for source, values in decoded.items()
        ]
        return _table(rows, "condition", "readout")

    def decoding_example(self, steps: int = 80) -> pd.DataFrame:
        """The end of one episode at the slow patch: the truth, the cue and the readout."""
        if not self._decoded:
            return pd.DataFrame(columns=["step", "true", "cue", "decoded"])
        trace, decoded = self._decoded["random intervals"]
        slow = trace.means[0, 0].argmax()
        series = {"true": trace.readiness, "cue": trace.cues, "decoded": decoded["LSTM state"]}
        table = pd.DataFrame({name: values[0, :, slow] for name, values in series.items()})
        return table.rename_axis("step").reset_index().tail(steps)

    def error_correlations(self) -> pd.DataFrame:
        """For each patch, the correlation of push interval with (true − decoded), and controls."""
        rng, rows = np.random.default_rng(self.seed), []
        for condition, (trace, decoded) in self._decoded.items():
            errors = trace.readiness - decoded["LSTM state"]
            for rank, name in enumerate(PATCH_NAMES):
                found = [
                    beliefs.error_correlation(trace.actions[n] == patch, errors[n, :, patch], rng)
                    for n, patch in enumerate(trace.means[:, 0].argsort()[:, rank])
                ]
                for pairing, values in zip(beliefs.CONTROLS, np.transpose(found), strict=True):
                    spread = pd.Series(values).std()
                    rows.append((condition, name, pairing, spread, *estimate(values)))
        return _table(rows, "condition", "patch", "pairing", "sd")


def _learns(brain: Any) -> bool:
    theirs = isinstance(brain, UserBrain) and hasattr(brain.instances[0], "learn")
    return theirs or isinstance(brain, TabularBrain)


def _table(rows: list[Any], *keys: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*keys, *INTERVAL])
    return table.astype(dict.fromkeys(INTERVAL, float) | {"episodes": int})
