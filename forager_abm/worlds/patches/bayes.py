"""A Bayesian observer of the patches. Its beliefs are exact; its rule for pushing is not optimal.

It weighs every length that each patch's current interval could have, and every order of the
three means. It sees only what a learner sees, but it knows the task's parameters.
"""

import math
from bisect import bisect_left
from functools import lru_cache
from itertools import count, permutations
from typing import Any

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation
from forager_abm.jit import compiled, kernel
from forager_abm.jit.portable import all_at_once
from forager_abm.worlds.patches.rules import LAST_ACTION, LAST_REWARD, OBS_STD, PATCHES, WAIT

THRESHOLDS = np.array([0.75, 0.82, 0.85])  # tuned, for the fast, middle and slow mean
ORDERS = np.array(list(permutations(range(PATCHES))))
LONGEST_INTERVAL = 5000
LEAST_NOISE = 1e-6  # so that a noise-free cue still has a density
TINY = 1e-300


def columns(**types: type) -> np.dtype:
    return np.dtype(list(types.items()), align=True)


# What is believed of a patch supposing that it has one of the three means.
SUPPOSITION = columns(
    past=np.float64,  # log likelihood of its finished intervals
    present=np.float64,  # likelihood of the current one's cues
    armed=np.float64,  # the part of `present` in which it is armed
    readiness=np.float64,  # `present`, weighted by the noise-free cue
    weight=np.float64,  # past and present together, for comparing the means
    prob=np.float64,  # that the supposition is true
)
BELIEF = columns(elapsed=np.int64, armed=np.float64, readiness=np.float64, threshold=np.float64)


def close_interval(suppositions: np.ndarray, was_armed: bool, was_early: bool) -> None:
    """A push ended the interval: what it showed about the patch's mean joins the past."""
    for rank in range(PATCHES):
        given = suppositions[rank]
        likelihood = given["armed"] if was_armed else given["present"]
        if was_early:
            likelihood -= given["armed"]
        given["past"] += math.log(max(likelihood, TINY))


def weigh_cue(evidence: np.ndarray, elapsed: int, cue: float, noise: float) -> None:
    """Add a cue's log likelihood under each interval. Lengths are indices plus one."""
    most = -np.inf
    for index in all_at_once(len(evidence)):
        stretch = np.maximum(index + 1, elapsed) / elapsed  # 1 / the noise-free cue
        evidence[index] += np.log(stretch) - 0.5 * ((cue * stretch - 1) / noise) ** 2
        most = max(most, np.max(evidence[index]))
    for index in all_at_once(len(evidence)):
        evidence[index] -= most


def sum_over_intervals(
    suppositions: np.ndarray, priors: np.ndarray, evidence: np.ndarray, elapsed: int
) -> None:
    for rank in range(PATCHES):
        given = suppositions[rank]
        given["present"], given["armed"], given["readiness"] = TINY, 0.0, 0.0
    for index in all_at_once(len(evidence)):
        likelihood = np.exp(np.fmax(evidence[index], -600.0))
        readiness = elapsed / np.maximum(index + 1, elapsed)
        for rank in range(PATCHES):
            given, mass = suppositions[rank], priors[rank, index] * likelihood
            given["present"] += np.sum(mass)
            given["armed"] += np.sum(mass * (elapsed > index))
            given["readiness"] += np.sum(mass * readiness)


def sum_over_orders(suppositions: np.ndarray) -> None:
    """The chance of each mean for each patch, given that no two patches have the same one."""
    most = -np.inf
    for given in suppositions.flat:
        given["weight"], given["prob"] = given["past"] + math.log(given["present"]), 0.0
    for order in ORDERS:
        most = max(most, order_weight(suppositions, order))
    total = 0.0
    for order in ORDERS:
        weight = math.exp(order_weight(suppositions, order) - most)
        total += weight
        for patch in range(PATCHES):
            suppositions[patch, order[patch]]["prob"] += weight
    for given in suppositions.flat:
        given["prob"] /= total


def order_weight(suppositions: np.ndarray, order: np.ndarray) -> float:
    weight = 0.0
    for patch in range(PATCHES):
        weight += suppositions[patch, order[patch]]["weight"]
    return weight


@kernel
def update_beliefs(
    beliefs: np.ndarray,
    suppositions: np.ndarray,
    evidence: np.ndarray,
    priors: np.ndarray,
    thresholds: np.ndarray,
    features: np.ndarray,
    push_cost: float,
    alone: bool,
) -> None:
    """Take in one observation."""
    for patch in range(PATCHES):
        belief = beliefs[patch]
        if features[patch] == 0:  # only a timer that has just restarted shows exactly 0
            if suppositions[patch, 0]["present"] > 0:  # not the episode's first observation
                mine = round(features[LAST_ACTION] * WAIT) == patch
                paid = features[LAST_REWARD] + push_cost > 0.5
                close_interval(suppositions[patch], mine and paid, mine and alone and not paid)
            belief["elapsed"] = 0
            evidence[patch].fill(0)
        else:
            belief["elapsed"] += 1
            noise = max(features[OBS_STD], LEAST_NOISE)
            weigh_cue(evidence[patch], belief["elapsed"], features[patch], noise)
        sum_over_intervals(suppositions[patch], priors, evidence[patch], belief["elapsed"])
    sum_over_orders(suppositions)
    for patch in range(PATCHES):
        belief = beliefs[patch]
        belief["armed"] = belief["readiness"] = belief["threshold"] = 0.0
        for rank in range(PATCHES):
            given = suppositions[patch, rank]
            belief["armed"] += given["prob"] * (given["armed"] / given["present"])
            belief["readiness"] += given["prob"] * (given["readiness"] / given["present"])
            belief["threshold"] += given["prob"] * thresholds[rank]


@compiled
class Bayes:
    needs = ("features", "discrete")
    shared = True

    def __init__(self, setup: BrainSetup) -> None:
        params, foragers = setup.params, setup.foragers
        self.priors = interval_priors(params.mean_intervals, params.interval_shape)
        self.thresholds, self.push_cost = THRESHOLDS.copy(), params.push_cost
        self.alone = foragers == 1  # in company, an unpaid push may have lost to a neighbour's
        self.beliefs = np.zeros((foragers, PATCHES), BELIEF)
        self.suppositions = np.zeros(
            (foragers, PATCHES, PATCHES), SUPPOSITION
        )  # by the mean's rank
        self.evidence = np.zeros((foragers, PATCHES, self.priors.shape[1]))  # by interval - 1

    def act(self, observation: Observation) -> int:
        """Push the patch whose chance of being armed is furthest over its threshold."""
        beliefs = self.beliefs[observation.forager]
        update_beliefs(
            beliefs,
            self.suppositions[observation.forager],
            self.evidence[observation.forager],
            self.priors,
            self.thresholds,
            observation.features,
            self.push_cost,
            self.alone,
        )
        choice, widest = WAIT, 0.0
        for patch in range(PATCHES):
            margin = beliefs[patch]["armed"] - beliefs[patch]["threshold"]
            if margin > widest:
                choice, widest = patch, margin
        return choice

    @classmethod
    def step_cost(cls, params: Any) -> float:
        return 4

    def end_episode(self) -> None:
        for given in self.suppositions.flat:
            given["past"] = given["present"] = 0.0


def gamma_survival(x: float, shape: float) -> float:
    """The chance that a gamma variable of scale 1 exceeds x. It is here to do without SciPy."""
    if x <= 0:
        return 1.0
    factor = math.exp(shape * math.log(x) - x - math.lgamma(shape))
    if x < shape + 1:  # the series for the chance of the opposite
        term = total = 1 / shape
        for n in count(1):
            term *= x / (shape + n)
            total += term
            if term < 1e-17 * total:
                return 1 - factor * total
    tail = 0.0  # Legendre's continued fraction, from deep within it outward
    for n in range(100 + int(10 * math.sqrt(shape)), 0, -1):
        tail = n * (shape - n) / (x + 2 * n + 1 - shape + tail)
    return factor / (x + 1 - shape + tail)


@lru_cache(maxsize=32)
def _chances_of_intervals(means: tuple[float, ...], shape: float) -> np.ndarray:
    scales = np.sort(means)[:, None] / shape
    slowest = float(scales.max())
    rare = bisect_left(
        range(2**31 - 1), True, key=lambda n: gamma_survival(n / slowest, shape) <= 1e-9
    )
    longest = rare + 1
    if longest > LONGEST_INTERVAL:
        raise ValueError(
            f"mean_intervals and interval_shape allow intervals of {longest:,} steps, "
            f"and the bayes brain weighs at most {LONGEST_INTERVAL:,}"
        )
    edges = np.r_[0, np.arange(1, longest + 1) + 0.5]  # what rounds to each whole number
    return -np.diff(np.vectorize(gamma_survival)(edges / scales, shape))


def interval_priors(means: tuple[float, ...], shape: float) -> np.ndarray:
    """[rank of the mean, interval - 1]"""
    return _chances_of_intervals(tuple(means), shape).copy()
