"""Made the files beside it, with the second release, 54f52bd. They are never made again.

Only released names are used here, so the tests can repeat each run with today's code.
"""

import contextlib
import os
from pathlib import Path

import forager_abm

HERE = Path(__file__).parent
SHORT = {"episodes": 4, "max_steps_per_episode": 60}
SMALL = {"map": "map.txt", "slip": 0.2, "episodes": 12}
GUSTY = {"world": "own_code.py:Gusty", "episodes": 8, "max_steps_per_episode": 40}
FOGGY = GUSTY | {"world": "own_code.py:Foggy"}
BRAINS = ("double-q", "dyna-q+", "expected-sarsa", "monte-carlo", "q-lambda", "sarsa-lambda")
RUNS = {
    "arena": ("ArenaModel", SHORT),
    "arena-group": ("ArenaModel", SHORT | {"foragers": 3, "brain": "recurrent", "episodes": 2}),
    "arena-random": ("ArenaModel", SHORT | {"brain": "random", "random_starts": True}),
    "commons": ("CommonsModel", SHORT | {"sharing": 0.5, "episodes": 2}),
    "commons-random": ("CommonsModel", SHORT | {"brain": "random", "episodes": 2}),
    **{name.replace("+", "-plus"): ("GridModel", SMALL | {"brain": name}) for name in BRAINS},
    "softmax": ("GridModel", SMALL | {"exploration": "softmax"}),
    "dqn": ("ForagerModel", FOGGY | {"brain": "dqn", "episodes": 20}),
    "world-draws": ("ForagerModel", GUSTY | {"brain": "q-learning"}),
    "brain-draws": ("GridModel", SMALL | {"brain": "own_code.py:Jittery"}),
    "both-draw": ("ForagerModel", GUSTY | {"brain": "own_code.py:Jittery", "foragers": 2}),
    "foggy-built-in": ("ForagerModel", FOGGY | {"brain": "q-learning"}),
    "foggy-state": ("ForagerModel", FOGGY | {"brain": "own_code.py:Tabular"}),
    "foggy-features": ("ForagerModel", FOGGY | {"brain": "own_code.py:Linear"}),
    "changed-grid": ("GridModel", SMALL),
    "changed-own": ("ForagerModel", GUSTY | {"brain": "own_code.py:Tabular"}),
    "saved-table": ("GridModel", SMALL | {"checkpoint": HERE / "table"}),
    "saved-ppo": ("ArenaModel", SHORT | {"checkpoint": HERE / "arena-ppo"}),
}
CHANGES = {  # made after 25 cycles
    "changed-grid": {"epsilon": 0.5, "alpha": 0.9, "step_reward": -2, "episodes": 15},
    "changed-own": {"gust": 0.4, "whim": 0.6},
}
SWEEPS = ("own-brain", "model", "search")
TRAINING = {"seed": 3, "iterations": 4, "worlds": 8, "units": 4}


def history_of(name):
    """Stepped in Python, which spares the compiler."""
    kind, parameters = RUNS[name]
    with contextlib.chdir(HERE):
        model = getattr(forager_abm, kind)(rng=7, **parameters)
        while model.running:
            model.step()
            if model.steps == 25 and name in CHANGES:
                model.set_parameters(**CHANGES[name])
    return model.history


def interrupt(row):
    if row["iteration"] == 3:
        raise KeyboardInterrupt


if __name__ == "__main__":
    os.chdir(HERE)
    model = forager_abm.GridModel(rng=1, brain="double-q", **SMALL)
    while model.running:
        model.step()
    model.save_brain(HERE / "table")
    forager_abm.train("arena", **TRAINING).checkpoint.save(HERE / "arena-ppo")
    with contextlib.suppress(KeyboardInterrupt):
        out = HERE / "unfinished-arena"
        forager_abm.train("arena", out=out, save_every=0, on_iteration=interrupt, **TRAINING)
    (HERE / "histories").mkdir()
    for name in RUNS:
        history_of(name).to_csv(HERE / f"histories/{name}.csv", index=False)
    for name in SWEEPS:
        forager_abm.sweep(HERE / f"{name}.toml", HERE / f"{name}.csv", workers=1)
