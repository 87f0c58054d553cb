"""The three-patch timing task: each patch arms some time after it was last pushed.

Actions       0, 1, 2 push that patch. 3 waits.
Observations  The features are the three noisy cues, `obs_std`, the last action / 3, the last
              reward, and the last step's index / the episode's length. All are 0 at first.
              The state is the three cues in bins.
Rewards       1 for pushing an armed patch. Every push costs `push_cost`.
Endings       A true ending, after `max_steps_per_episode` steps.
"""

from typing import Any, NamedTuple

import numpy as np

from forager_abm.core.chance import shuffle
from forager_abm.core.compiling import compilable, rule
from forager_abm.core.params import PatchParams
from forager_abm.core.protocols import (
    LAST_ACTION,
    LAST_REWARD,
    OBS_STD,
    PATCHES,
    TIME,
    WAIT,
    Observation,
    Row,
)
from forager_abm.records import Records, record, records
from forager_abm.worlds.bodies import Body, arrive, begin_episode

ACTION_NAMES = ("push 0", "push 1", "push 2", "wait")
FEATURES = TIME + 1
DRAWN = -1.0  # as `obs_std`: draw it for each episode


@record
class PatchEpisode:
    clock: int
    obs_std: float


@record
class Patch:
    mean: float
    elapsed: int
    interval: int
    cue: float
    pushed: bool


class PatchRules(NamedTuple):
    mean_intervals: tuple[float, float, float]
    interval_shape: float
    shuffle_patches: bool
    push_cost: float
    obs_std: float
    obs_std_max: float
    cue_bins: int


@rule
def readiness(elapsed: Any, interval: Any) -> Any:
    """The noise-free cue, which is 1 once the patch is armed."""
    return np.minimum(elapsed / interval, 1.0)


@compilable
class PatchWorld(NamedTuple):
    rules: PatchRules
    max_steps: int
    order: np.ndarray  # who pushes first
    rng: np.random.Generator
    # What an episode changes:
    episode: PatchEpisode
    bodies: Records
    patches: Records
    features: np.ndarray  # of each forager

    def resolve(self) -> None:
        """Carry out every forager's chosen action, advance the timers, and sense."""
        shuffle(self.order, self.rng)  # so that nobody is favoured when two push one patch
        for turn in range(len(self.order)):
            body = self.bodies[self.order[turn]]
            body.reward = 0.0 if body.action == WAIT else self.push(body)
        for index in range(PATCHES):
            self.advance(self.patches[index])
        self.episode.clock += 1
        state = self.binned_cues()
        for forager in range(len(self.bodies)):
            body = self.bodies[forager]
            body.acted = True
            arrive(body, state, body.reward, self.is_over())
            self.sense(body, self.features[forager])

    def push(self, body: Body) -> float:
        patch = self.patches[body.action]
        armed = patch.elapsed >= patch.interval and not patch.pushed
        patch.pushed = True
        body.pushes += 1
        return (1.0 if armed else 0.0) - self.rules.push_cost

    def advance(self, patch: Patch) -> None:
        patch.elapsed += 1
        if patch.pushed:  # also when the push came too early
            self.restart(patch)
        noise = self.episode.obs_std * self.rng.standard_normal()
        patch.cue = readiness(patch.elapsed, patch.interval) * (1 + noise)

    def restart(self, patch: Patch) -> None:
        shape = self.rules.interval_shape
        patch.interval = max(1, round(self.rng.gamma(shape, patch.mean / shape)))
        patch.elapsed = 0
        patch.cue = 0.0
        patch.pushed = False

    def binned_cues(self) -> int:
        bins, state = self.rules.cue_bins, 0
        for index in range(PATCHES):
            cue = min(max(self.patches[index].cue, 0.0), 1.0)
            state = state * bins + int(cue * (bins - 1))
        return state

    def sense(self, body: Body, features: np.ndarray) -> None:
        for index in range(PATCHES):
            features[index] = self.patches[index].cue
        features[OBS_STD] = self.episode.obs_std
        features[LAST_ACTION] = body.action / WAIT
        features[LAST_REWARD] = body.reward
        features[TIME] = (self.episode.clock - 1) / self.max_steps

    def is_over(self) -> bool:
        return self.episode.clock >= self.max_steps

    def reset(self) -> None:
        """Shuffle the means, start the timers, and settle the noise."""
        means = self.patches["mean"]
        for index in range(PATCHES):
            means[index] = self.rules.mean_intervals[index]
        if self.rules.shuffle_patches:
            shuffle(means, self.rng)
        for index in range(PATCHES):
            self.restart(self.patches[index])
        drawn = self.rng.random() * self.rules.obs_std_max
        self.episode.obs_std = drawn if self.rules.obs_std == DRAWN else self.rules.obs_std
        self.episode.clock = 0
        for forager in range(len(self.bodies)):
            begin_episode(self.bodies[forager], 0)
            for index in range(FEATURES):
                self.features[forager, index] = 0.0

    def observe(self, forager: int, testing: bool) -> Observation:
        return Observation(forager, self.bodies[forager].state, self.features[forager], testing)

    def report(self, forager: int, row: Row) -> None:
        row["pushes"] = self.bodies[forager].pushes
        row["episode_obs_std"] = self.episode.obs_std

    def pick(self: Any, copy: int) -> "PatchWorld":
        """One world out of a stack of them."""
        own = self.episode[copy], self.bodies[copy], self.patches[copy], self.features[copy]
        return PatchWorld(*self[:-4] + own)

    def state_count(self) -> int:
        return self.rules.cue_bins**PATCHES


def patch_rules(params: PatchParams) -> PatchRules:
    rules = PatchRules(*(getattr(params, name) for name in PatchRules._fields))
    return rules._replace(obs_std=DRAWN) if params.obs_std is None else rules


def make_patches(params: PatchParams, rng: np.random.Generator) -> PatchWorld:
    world = PatchWorld(
        rules=patch_rules(params),
        max_steps=params.max_steps_per_episode,
        order=np.arange(params.foragers),
        rng=rng,
        episode=PatchEpisode(),
        bodies=records(params.foragers, Body),
        patches=records(PATCHES, Patch),
        features=np.zeros((params.foragers, FEATURES)),
    )
    world.reset()
    return world
