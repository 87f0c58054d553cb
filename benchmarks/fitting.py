"""Fitting 100 subjects of 500 trials, against the NumPy likelihood that people write by hand.

    python -m benchmarks.fitting [SUBJECTS_FOR_THE_PEER]

Both sides run SciPy's L-BFGS-B from five starts, within the same bounds. Times are CPU time.
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from forager_abm import fit

BOUNDS = {"alpha": (0.001, 1), "temperature": (0.01, 10)}
SOFTMAX = {"exploration": "softmax"}
STARTS = 5


def simulated(subjects: int, trials: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The choices, and each subject's true parameters. Every 50 trials the better arm changes."""
    rng = np.random.default_rng(seed)
    alpha, temperature = rng.uniform(0.05, 0.9, subjects), rng.uniform(0.1, 0.5, subjects)
    q, everyone, rows = np.zeros((subjects, 2)), np.arange(subjects), []
    for trial in range(trials):
        second = 1 / (1 + np.exp((q[:, 0] - q[:, 1]) / temperature))
        action = (rng.random(subjects) < second).astype(int)
        reward = (rng.random(subjects) < np.where(action == trial // 50 % 2, 0.8, 0.2)).astype(int)
        q[everyone, action] += alpha * (reward - q[everyone, action])
        rows.append(np.column_stack([everyone, action, reward]))
    by_subject = np.stack(rows, axis=1).reshape(-1, 3)
    choices = pd.DataFrame(by_subject, columns=["subject", "action", "reward"])
    return choices, pd.DataFrame({"alpha": alpha, "temperature": temperature})


def negative_log_likelihood(point: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> float:
    (alpha, temperature), q, total = point, np.zeros(2), 0.0
    for action, reward in zip(actions, rewards, strict=True):
        weights = np.exp((q - q.max()) / temperature)
        total -= np.log(weights[action] / weights.sum())
        q[action] += alpha * (reward - q[action])
    return total


def by_hand(choices: pd.DataFrame, starts: int = STARTS) -> pd.DataFrame:
    rng, rows, bounds = np.random.default_rng(0), [], list(BOUNDS.values())
    for _, own in choices.groupby("subject"):
        data = own["action"].to_numpy(), own["reward"].to_numpy()
        points = rng.uniform(*np.transpose(bounds), (starts, 2))
        found = (minimize(negative_log_likelihood, one, data, bounds=bounds) for one in points)
        best = min(found, key=lambda one: one.fun)
        rows.append([*best.x, -best.fun])
    return pd.DataFrame(rows, columns=[*BOUNDS, "log_likelihood"])


def main(peers_subjects: int = 100) -> None:
    choices, truth = simulated(100, 500)
    began = time.process_time()
    fit(choices.head(500), vary=BOUNDS, fixed=SOFTMAX | {"compile": "always"})
    print(f"the first fit, which compiles or loads: {time.process_time() - began:.2f} s")

    began = time.process_time()
    ours = fit(choices, vary=BOUNDS, fixed=SOFTMAX, starts=STARTS)
    our_seconds, began = time.process_time() - began, time.process_time()
    theirs = by_hand(choices[choices["subject"] < peers_subjects])
    their_seconds = (time.process_time() - began) * 100 / peers_subjects
    print(f"fit {our_seconds:.2f} s, by hand {their_seconds:.0f} s", end=": ")
    print(f"{their_seconds / our_seconds:.0f} times as fast")
    gain = (ours["log_likelihood"] - theirs["log_likelihood"]).dropna()
    print(f"our log likelihood minus theirs: from {gain.min():.1e} to {gain.max():.1e}")
    for name in BOUNDS:
        print(f"{name} correlates with the truth at {ours[name].corr(truth[name]):.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
