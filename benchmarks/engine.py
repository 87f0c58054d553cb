"""Both speeds against a plain Mesa port under `batch_run`, timed in turn in one process.

python -m benchmarks.engine
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import mesa

from benchmarks.plain_mesa import PlainModel
from forager_abm import GridModel, PatchModel

ROUNDS = 7


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def batch_run(kind: type, seed: int) -> float:
    """Seconds for each cycle of a 500-episode run."""
    began = time.process_time()
    (row,) = mesa.batch_run(kind, {}, rng=[seed], max_steps=10**6, display_progress=False)
    return (time.process_time() - began) / row["Step"]


def compiled_runs(seed: int) -> float:
    """The same for `run_episodes`, with the model's construction."""
    began, cycles = time.process_time(), 0
    for number in range(100):
        model = GridModel(rng=100 * seed + number)
        model.run_episodes()
        cycles += model.steps
    return (time.process_time() - began) / cycles


def whole_steps(seed: int) -> float:
    """The same for stock `batch_run`, with a hundred episodes in each step."""
    began, seeds = time.process_time(), range(50 * seed, 50 * seed + 50)
    mesa.batch_run(GridModel, {"episodes_per_step": 100}, rng=seeds, display_progress=False)
    taken = time.process_time() - began
    models = [GridModel(rng=number) for number in seeds]
    for model in models:
        model.run_episodes()
    return taken / sum(model.steps for model in models)


def update(kind: type, seed: int, **parameters: Any) -> float:
    """Seconds for each update of a Q-value: one for each forager's step, and more with Dyna-Q."""
    model = kind(rng=seed, compile="always", **parameters)
    taken = seconds(model.run_episodes)
    each = 1 + model.params.planning_steps * parameters.get("brain", "").startswith("dyna")
    return taken / model.history.steps.sum() / each


def report(
    name: str, ours: Callable[[int], float], peer: Callable[[int], float], rounds: int
) -> None:
    ours(0), peer(0)
    pairs = [(ours(seed), peer(seed)) for seed in range(1, rounds + 1)]
    ratio = statistics.median(theirs / mine for mine, theirs in pairs)
    mine, theirs = (statistics.median(side) * 1e9 for side in zip(*pairs, strict=True))
    verdict = f"{ratio:.0f} times faster" if ratio > 5 else f"takes {1 / ratio:.2f} times as long"
    print(f"{name:48}{mine:8,.0f} ns against {theirs:7,.0f}: {verdict}")


def open_field(side: int) -> str:
    return "S" + (("." * side + "\n") * side)[1:-2] + "F\n"


def main() -> None:
    port = partial(batch_run, PlainModel)
    report("run_episodes, a cycle", compiled_runs, port, ROUNDS)
    report("step() under batch_run, a cycle", partial(batch_run, GridModel), port, ROUNDS)
    report("batch_run with episodes_per_step, a cycle", whole_steps, port, ROUNDS)
    for kind, brain, foragers in product(
        (GridModel, PatchModel), ("q-learning", "sarsa", "dyna-q"), (1, 20)
    ):
        episodes = (20_000 if kind is GridModel else 1000) // foragers
        ours = partial(update, kind, brain=brain, foragers=foragers, episodes=episodes)
        report(f"{kind.__name__}, {brain}, {foragers} forager(s), an update", ours, port, 3)
    for side in (100, 500):
        large = partial(update, GridModel, map=open_field(side))
        report(
            f"{side} by {side} against GAMA's map, a cycle",
            large,
            partial(update, GridModel),
            ROUNDS,
        )


if __name__ == "__main__":
    main()
