"""Each brain that learns as it goes, against a cycle of the plain Mesa port.

python -m benchmarks.brains
"""

import statistics
import time
from functools import partial

from benchmarks.engine import batch_run, open_field, report, update
from benchmarks.plain_mesa import PlainModel
from forager_abm import GridModel

TABLES = ("expected-sarsa", "double-q", "sarsa-lambda", "q-lambda", "monte-carlo", "dyna-q+")
ROUNDS = 5


def main() -> None:
    port = partial(batch_run, PlainModel)
    for brain in TABLES:
        for episodes in (500, 20_000):
            ours = partial(update, GridModel, brain=brain, episodes=episodes)
            report(f"{brain}, {episodes:,} episodes, an update", ours, port, ROUNDS)

    # A forager that never finds the food keeps the most traces, so no map here lets it.
    for brain in ("sarsa-lambda", "q-lambda"):
        for steps in (200, 10_000):
            lost = {"brain": brain, "episodes": 400_000 // steps, "max_steps_per_episode": steps}
            small, large = (
                partial(update, GridModel, map=open_field(n), **lost) for n in (120, 500)
            )
            report(f"{brain}, {steps:,} steps, 500 against 120 a side", large, small, ROUNDS)

    steps, seconds = [], []
    for seed in range(101, 121):
        model, began = GridModel(brain="dqn", rng=seed), time.process_time()
        model.run_episodes()
        seconds.append(time.process_time() - began)
        steps.append(model.test_episode().steps[0])
    print(f"dqn: 18 steps on {steps.count(18)} seeds of 20, in {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
