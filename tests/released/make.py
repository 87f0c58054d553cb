"""Made the files beside it, with the release of format version 1. They are never made again.

Only released names are used here, so the tests can repeat each run with today's code.
"""

import contextlib
import shutil
from pathlib import Path

import forager_abm

HERE = Path(__file__).parent
GRID, PATCHES = "GridModel", "PatchModel"
SHORT = {"episodes": 4, "max_steps_per_episode": 150}
OWN = "own_brain.py:ExpectedSarsa"
RUNS = {
    "gama": (GRID, {"episodes": 120}),
    "cliff-sarsa": (GRID, {"map": "cliff", "brain": "sarsa", "episodes": 40}),
    "maze-dyna": (GRID, {"map": "maze", "brain": "dyna-q", "episodes": 12}),
    "pirate-phases": (
        GRID,
        {"map": "pirate", "schedule": "two-phase", "phase1_episodes": 15, "episodes": 30},
    ),
    "orchard": (GRID, {"map": "orchard", "slip": 0.1, "episodes": 25}),
    "orchard-shared": (
        GRID,
        {"map": "orchard", "brain": "sarsa,dyna-q", "shared_brain": True, "episodes": 25},
    ),
    "mixed": (GRID, {"map": HERE / "map.txt", "brain": "sarsa,random", "foragers": 3} | SHORT),
    "optimal": (GRID, {"brain": "optimal", "slip": 0.3, "episodes": 20}),
    "grid-recurrent": (GRID, {"brain": "recurrent", "episodes": 10}),
    "grid-own": (GRID, {"brain": OWN, "episodes": 30}),
    "patches-best": (PATCHES, SHORT),
    "patches-early": (PATCHES, {"checkpoint": "early", "foragers": 2} | SHORT),
    "patches-bayes": (PATCHES, {"brain": "bayes,oracle", "foragers": 2} | SHORT),
    "patches-q": (PATCHES, {"brain": "q-learning", "obs_std": 0.3, "epsilon": 0.3} | SHORT),
    "patches-own": (PATCHES, {"brain": f"{OWN},random", "foragers": 3} | SHORT),
    "saved-table": (GRID, {"map": "maze", "checkpoint": HERE / "tabular", "episodes": 8}),
    "saved-network": (PATCHES, {"checkpoint": HERE / "recurrent"} | SHORT),
}
TRAINING = {"seed": 3, "iterations": 4, "worlds": 12, "units": 4, "max_steps_per_episode": 150}


def model_of(name):
    kind, parameters = RUNS[name]
    with contextlib.chdir(HERE):
        return getattr(forager_abm, kind)(rng=7, **parameters)


def interrupt(row):
    if row["iteration"] == 3:
        raise KeyboardInterrupt


if __name__ == "__main__":
    model = forager_abm.GridModel(map="maze", brain="dyna-q", episodes=5, rng=1)
    model.run_episodes()
    model.save_brain(HERE / "tabular")
    forager_abm.train("patches", out=HERE / "recurrent", **TRAINING)
    (HERE / "recurrent/learning-curve.png").unlink()
    for world in ("patches", "grid"):
        with contextlib.suppress(KeyboardInterrupt):
            out = HERE / f"unfinished-{world}"
            forager_abm.train(world, out=out, save_every=0, on_iteration=interrupt, **TRAINING)
    whole = forager_abm.train("grid", **TRAINING)
    whole.checkpoint.save(HERE / "recurrent-grid")
    forager_abm.sweep(HERE / "sweep.toml", HERE / "sweep.csv")
    (HERE / "histories").mkdir()
    for name in RUNS:
        model = model_of(name)
        model.run_episodes()
        model.history.to_csv(HERE / f"histories/{name}.csv", index=False)
    shutil.rmtree(HERE / "__pycache__", ignore_errors=True)
