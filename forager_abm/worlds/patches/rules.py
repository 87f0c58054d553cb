"""The three-patch timing task: a patch is armed, or ready to pay, some time after a push.

Actions       0, 1, 2 push that patch. 3 waits.
Observations  The features are the three noisy cues, `obs_std`, the last action / 3, the last
              reward, and the last step's index / the episode's length. All are 0 at first.
              The state is the three cues in bins.
Rewards       1 for pushing an armed patch. Every push costs `push_cost`.
Endings       A true ending, after `max_steps_per_episode` steps.
"""

from typing import Any, ClassVar, Self

import numpy as np

from forager_abm.core.contract import Row, WorldSetup
from forager_abm.core.draws import shuffle
from forager_abm.core.picture import Picture, Rect, Shape, Text
from forager_abm.jit import compiled
from forager_abm.worlds.patches.params import PatchTask

PATCHES = WAIT = 3
OBS_STD, LAST_ACTION, LAST_REWARD, TIME = 3, 4, 5, 6  # in the features, after the three cues
DRAWN = -1.0  # as `given_obs_std`: draw it for each episode


def readiness(elapsed: Any, interval: Any) -> Any:
    """The noise-free cue, which is 1 once the patch is armed."""
    return np.minimum(elapsed / interval, 1.0)


@compiled
class Patches:
    actions = ("push 0", "push 1", "push 2", "wait")
    columns: ClassVar = {"pushes": int, "episode_obs_std": float}
    figures: ClassVar = {
        "reward_per_step": lambda rows: rows["reward"].sum() / rows["steps"].sum(),
        "pushes_per_step": lambda rows: rows["pushes"].sum() / rows["steps"].sum(),
    }
    parameters = PatchTask
    defaults: ClassVar = {"brain": "recurrent", "gamma": 0.9}
    observation = "features"  # for Gymnasium
    training_defaults: ClassVar = {
        "foragers": 1,
        "steps": 11_000_000,
        "worlds": 768,
        "minibatches": 6,
        "one_hot_action": True,
        "gamma": 0.9,
        "gae_lambda": 0.7,
        "entropy": 0.005,
        "novelty": 0,
        "reward_scale": 1,
    }
    kept_in_a_change = ("obs_std",)

    def __init__(self, setup: WorldSetup) -> None:
        params, foragers = setup.params, setup.foragers
        self.rng, self.active = setup.rng, setup.active
        self.mean_intervals, self.interval_shape = params.mean_intervals, params.interval_shape
        self.shuffle_patches, self.push_cost = params.shuffle_patches, params.push_cost
        self.given_obs_std = DRAWN if params.obs_std is None else params.obs_std
        self.obs_std_max, self.length = params.obs_std_max, params.max_steps_per_episode
        self.cue_bins, self.states = params.cue_bins, params.cue_bins**PATCHES
        self.order = np.arange(foragers)  # who pushes first

        # What an episode changes, in each patch and for each forager:
        self.clock, self.obs_std = 0, 0.0
        self.means, self.cues = np.zeros(PATCHES), np.zeros(PATCHES)
        self.elapsed, self.intervals = np.zeros(PATCHES, np.int64), np.ones(PATCHES, np.int64)
        self.pushed = np.zeros(PATCHES, np.bool_)
        self.senses = np.zeros((foragers, TIME + 1))
        self.pushes = np.zeros(foragers, np.int64)
        self.rewards, self.terminated = np.zeros(foragers), np.zeros(foragers, np.bool_)

    def reset(self) -> None:
        """Shuffle the means, start the timers, and set this episode's noise."""
        for patch in range(PATCHES):
            self.means[patch] = self.mean_intervals[patch]
        if self.shuffle_patches:
            shuffle(self.means, self.rng)
        for patch in range(PATCHES):
            self.restart(patch)
        drawn = self.rng.random() * self.obs_std_max
        self.obs_std = drawn if self.given_obs_std == DRAWN else self.given_obs_std
        self.clock = 0
        self.senses.fill(0.0)
        self.pushes.fill(0)

    def state(self, forager: int) -> int:
        state = 0
        for patch in range(PATCHES):
            cue = min(max(self.cues[patch], 0.0), 1.0)
            state = state * self.cue_bins + int(cue * (self.cue_bins - 1))
        return state

    def features(self, forager: int) -> np.ndarray:
        return self.senses[forager]

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Carry out every forager's action, advance the timers, and sense."""
        shuffle(self.order, self.rng)  # so that nobody is favoured when two push one patch
        for turn in range(len(self.order)):
            forager = self.order[turn]
            waits = actions[forager] == WAIT or not self.active[forager]
            self.rewards[forager] = 0.0 if waits else self.push(forager, actions[forager])
        for patch in range(PATCHES):
            self.advance(patch)
        self.clock += 1
        for forager in range(len(self.order)):
            self.terminated[forager] = self.clock >= self.length
            self.sense(forager, actions[forager] if self.active[forager] else WAIT)
        return self.rewards, self.terminated

    def push(self, forager: int, patch: int) -> float:
        armed = self.elapsed[patch] >= self.intervals[patch] and not self.pushed[patch]
        self.pushed[patch] = True
        self.pushes[forager] += 1
        return (1.0 if armed else 0.0) - self.push_cost

    def advance(self, patch: int) -> None:
        self.elapsed[patch] += 1
        if self.pushed[patch]:  # also when the push came too early
            self.restart(patch)
        noise = self.obs_std * self.rng.standard_normal()
        self.cues[patch] = readiness(self.elapsed[patch], self.intervals[patch]) * (1 + noise)

    def restart(self, patch: int) -> None:
        shape = self.interval_shape
        self.intervals[patch] = max(1, round(self.rng.gamma(shape, self.means[patch] / shape)))
        self.elapsed[patch], self.cues[patch], self.pushed[patch] = 0, 0.0, False

    def sense(self, forager: int, action: int) -> None:
        features = self.senses[forager]
        for patch in range(PATCHES):
            features[patch] = self.cues[patch]
        features[OBS_STD] = self.obs_std
        features[LAST_ACTION] = action / WAIT
        features[LAST_REWARD] = self.rewards[forager]
        features[TIME] = (self.clock - 1) / self.length

    def report(self, forager: int, row: Row) -> None:
        row["pushes"] = self.pushes[forager]
        row["episode_obs_std"] = self.obs_std

    @staticmethod
    def console(row: Row) -> str:
        return f"Pushes: {row['pushes']} | Noise: {row['episode_obs_std']:.2f}"

    def retune(self, fresh: Self, changed: set[str]) -> None:
        """A change of noise in mid-run takes effect at once, not at the next episode."""
        if self.given_obs_std != DRAWN:
            self.obs_std = self.given_obs_std

    def state_names(self) -> dict[str, np.ndarray]:
        bins = np.unravel_index(np.arange(self.states), (self.cue_bins,) * PATCHES)
        return {f"cue_{patch}_bin": bins[patch] for patch in range(PATCHES)}

    def text(self) -> str:
        return " ".join(f"{cue:5.2f}" for cue in self.cues)

    def picture(self) -> Picture:
        """A gauge of each cue, which turns green when its patch is armed."""
        shapes: list[Shape] = []
        for patch, cue in enumerate(self.cues.clip(0, 1.5).tolist()):
            ground = "#ddf5dd" if self.elapsed[patch] >= self.intervals[patch] else "#f5f7fa"
            shapes += [
                Rect(patch + 0.1, 0.4, 0.8, 1.5, ground),
                Rect(patch + 0.25, 1.9 - cue, 0.5, cue, "#b9c2d0"),
                Rect(patch + 0.1, 0.895, 0.8, 0.01),
                Text(patch + 0.5, 0.25, f"Patch {patch + 1}", 0.11),
            ]
        key = Text(PATCHES / 2, 2.05, "A bar is a cue, the line is 1, and green is armed", 0.1)
        return Picture(PATCHES, 2.2, [*shapes, key])
