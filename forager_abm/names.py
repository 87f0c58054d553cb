"""The table of built-in names. Nothing else outside a world's folder names that world."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

WORLDS = {
    "grid": "worlds.grid:Grid",
    "patches": "worlds.patches:Patches",
    "arena": "worlds.arena:Arena",
    "commons": "worlds.commons:Commons",
}
DEFAULT_WORLD, DEFAULT_WORLD_TO_TRAIN = "grid", "patches"

BRAINS = {
    "q-learning": "brains.q_learning:QLearning",
    "sarsa": "brains.sarsa:Sarsa",
    "expected-sarsa": "brains.expected_sarsa:ExpectedSarsa",
    "double-q": "brains.double_q:DoubleQ",
    "sarsa-lambda": "brains.sarsa_lambda:SarsaLambda",
    "q-lambda": "brains.q_lambda:QLambda",
    "monte-carlo": "brains.monte_carlo:MonteCarlo",
    "dyna-q": "brains.dyna_q:DynaQ",
    "dyna-q+": "brains.dyna_q_plus:DynaQPlus",
    "dqn": "brains.dqn:DQN",
    "recurrent": "brains.networks:Recurrent",
    "ppo": "brains.networks:Feedforward",
    "random": "brains.random_choice:RandomChoice",
    "optimal": "brains.optimal:Optimal",
}
"""For any world that has what they need. A world's own are in its `brains`."""

CHECKPOINTS = {
    "best": "worlds/patches/checkpoints/best",
    "early": "worlds/patches/checkpoints/early",
    "patches-ppo": "worlds/patches/checkpoints/patches-ppo",
    "grid": "worlds/grid/checkpoints/grid",
    "grid-ppo": "worlds/grid/checkpoints/grid-ppo",
    "one-in-gama": "worlds/arena/checkpoints/one-in-gama",
    "two-in-gama": "worlds/arena/checkpoints/two-in-gama",
    "one-in-maze": "worlds/arena/checkpoints/one-in-maze",
    "one-recurrent": "worlds/arena/checkpoints/one-recurrent",
    "two-recurrent": "worlds/arena/checkpoints/two-recurrent",
    "four-selfish": "worlds/commons/checkpoints/four-selfish",
    "four-sharing": "worlds/commons/checkpoints/four-sharing",
    "one-grazer": "worlds/commons/checkpoints/one-grazer",
    "four-recurrent": "worlds/commons/checkpoints/four-recurrent",
}

EXPORTS = {
    "Arena": WORLDS["arena"],
    "ArenaModel": "models.arena:ArenaModel",
    "Commons": WORLDS["commons"],
    "CommonsModel": "models.commons:CommonsModel",
    "Grid": WORLDS["grid"],
    "GridModel": "models.grid:GridModel",
    "Patches": WORLDS["patches"],
    "PatchModel": "models.patches:PatchModel",
    "Study": "analysis.study:Study",
    "analyze": "analysis.report:analyze",
}
"""What the worlds add to `from forager_abm import ...`."""

COMMANDS = {
    "analyze": ("cli.analyzing:analyze", "The patch task's figures, and a page."),
}


@cache
def load(entry: str) -> Any:
    """What an entry of these tables stands for."""
    return resolve_name(f"forager_abm.{entry}")
