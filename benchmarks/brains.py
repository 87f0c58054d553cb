"""Each brain that learns as it goes, against a cycle of the plain Mesa port.

python -m benchmarks.brains
"""

import statistics
import time
from functools import partial
from itertools import product

from benchmarks.engine import batch_run, open_field, report, update
from benchmarks.plain_mesa import PlainModel
from forager_abm import GridModel

TABLES = ("expected-sarsa", "double-q", "sarsa-lambda", "q-lambda", "monte-carlo", "dyna-q+")
ROUNDS = 3


def main() -> None:
    port = partial(batch_run, PlainModel)
    for brain in TABLES:
        for episodes in (500, 20_000):
            ours = partial(update, GridModel, brain=brain, episodes=episodes)
            report(f"{brain}, {episodes:,} episodes, an update", ours, port, ROUNDS)

    for brain, side, limit in product(("sarsa-lambda", "q-lambda"), (100, 500), (200, 10_000)):
        lost = {
            "map": open_field(side),
            "episodes": 400_000 // limit,
            "max_steps_per_episode": limit,
        }
        ours = partial(update, GridModel, brain=brain, **lost)
        report(f"{brain}, {side} a side, {limit:,} steps", ours, port, ROUNDS)

    steps, seconds = [], []
    for seed in range(101, 121):
        model, began = GridModel(brain="dqn", rng=seed), time.process_time()
        model.run_episodes()
        seconds.append(time.process_time() - began)
        steps.append(model.test_episode().steps[0])
    print(f"dqn: 18 steps on {steps.count(18)} seeds of 20, in {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
