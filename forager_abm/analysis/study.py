"""Runs the foragers, and turns their traces into one table for each analysis."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from forager_abm.analysis import behaviour, beliefs
from forager_abm.analysis.behaviour import PATCH_NAMES, PatchTotals
from forager_abm.analysis.params import SET_BY_THE_ANALYSES, AnalysisParams
from forager_abm.analysis.published import NOISE_LEVELS
from forager_abm.core.draws import stream
from forager_abm.engine.run import Run
from forager_abm.intervals import Estimate, estimate
from forager_abm.params.composing import CheckpointWarning, listed_brains, run_params
from forager_abm.params.declaring import document
from forager_abm.usercode.loading import label_of
from forager_abm.usercode.seeding import Seed, choose_seed
from forager_abm.worlds.patches.params import PatchTask
from forager_abm.worlds.patches.recording import Trace, record_last
from forager_abm.worlds.patches.rules import Patches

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
        given = self.settings.given()
        task = {name: given[name] for name in given.keys() & PatchTask.model_fields.keys()}
        listed = listed_brains(self.settings.brain) if self.settings.brain else None
        first = {} if listed is None else {"brain": listed, "foragers": len(listed)}
        if self.settings.checkpoint is not None:
            first["checkpoint"] = self.settings.checkpoint
        params = run_params(Patches, **first | task)
        self.checkpoint = params.checkpoint
        self.brains = list(dict.fromkeys(listed or [*params.brain, "bayes", "q-learning"]))
        self.task = {
            name: one
            for name, one in params.world_values().items()
            if name not in SET_BY_THE_ANALYSES
        }
        self.settings = self.settings.but(max_steps_per_episode=params.max_steps_per_episode)

    def trace(
        self, brain: Any, number: int = 0, with_memory: bool = False, **parameters: Any
    ) -> Trace:
        """Every step of a brain's episodes. One that learns is first trained in the same world."""
        saved, episodes = self.checkpoint, self.settings.episodes
        parameters = self.task | parameters | {"brain": brain, "episodes": episodes}
        if is_saved := saved and label_of(brain) == saved.brain:
            parameters |= {"checkpoint": saved, "alpha": 0}  # it is measured as it was saved
        with warnings.catch_warnings(action="ignore", category=CheckpointWarning):  # warned already
            params = run_params(Patches, **parameters)
        if not is_saved and hasattr(params.brain_classes[0], "learn"):
            params = params.but(episodes=self.settings.training_episodes + episodes)
        run = Run(params, int(stream(self.seed, number).integers(2**31)))
        return record_last(run, episodes, with_memory)

    @cached_property
    def _behaviour(self) -> dict[tuple[str, float], tuple[Estimate, PatchTotals]]:
        cases = [(brain, *level) for brain in self.brains for level in enumerate(NOISE_LEVELS)]
        found = {}
        for brain, number, noise in tqdm(cases, "Behaviour", disable=not self.progress):
            trace = self.trace(brain, number, obs_std=noise)
            reward = estimate(trace.rewards.mean(1))
            found[label_of(brain), noise] = reward, behaviour.patch_totals(trace)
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
        """For each condition, some episodes, and their cues as decoded by a fit to other ones."""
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


document(Study, AnalysisParams)


def _table(rows: list[Any], *keys: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*keys, *INTERVAL])
    return table.astype(dict.fromkeys(INTERVAL, float) | {"episodes": int})
