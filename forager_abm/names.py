"""The table of built-in names, and where the code for each one is."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pkgutil import resolve_name
from typing import Any

WORLDS = {
    "grid": "worlds.grid:Grid",
    "patches": "worlds.patches:Patches",
    "arena": "worlds.arena:Arena",
    "commons": "worlds.commons:Commons",
    "levels": "worlds.levels:Levels",
}
MODELS = {
    "grid": "models.grid:GridModel",
    "patches": "models.patches:PatchModel",
    "arena": "models.arena:ArenaModel",
    "commons": "models.commons:CommonsModel",
    "levels": "models.levels:LevelsModel",
}
PAGES = {
    "grid": "ui.worlds.grid:GridView",
    "patches": "ui.worlds.patches:PatchView",
    "arena": "ui.worlds.arena:ArenaView",
    "commons": "ui.worlds.commons:CommonsView",
    "levels": "ui.worlds.levels:LevelsView",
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
"""For any world that has what they need."""
BASELINES = {
    "patches": {"bayes": "worlds.patches.bayes:Bayes", "oracle": "worlds.patches.oracle:Oracle"},
}
"""Brains for one world only."""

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
    "three-loaders": "worlds/levels/checkpoints/three-loaders",
    "two-together": "worlds/levels/checkpoints/two-together",
    "three-short-sighted": "worlds/levels/checkpoints/three-short-sighted",
    "two-short-sighted": "worlds/levels/checkpoints/two-short-sighted",
    "three-recurrent": "worlds/levels/checkpoints/three-recurrent",
}

USUAL_CHECKPOINTS = {
    "grid": "grid",
    "patches": "best",
    "arena": "one-in-gama",
    "commons": "four-selfish",
    "levels": "three-loaders",
}

KERNEL_USERS = {
    "recurrent": "patches",
    "bayes": "patches",
    "dqn": "grid",
}
"""The brains whose arithmetic is always compiled, each with a world in which to load it."""

EXPORTS = {
    "Arena": WORLDS["arena"],
    "ArenaModel": MODELS["arena"],
    "Commons": WORLDS["commons"],
    "CommonsModel": MODELS["commons"],
    "Grid": WORLDS["grid"],
    "GridModel": MODELS["grid"],
    "Levels": WORLDS["levels"],
    "LevelsModel": MODELS["levels"],
    "Patches": WORLDS["patches"],
    "PatchModel": MODELS["patches"],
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


def world_name(world: type) -> str:
    """A built-in world's name, or else its class's."""
    entry = f"{world.__module__.removeprefix('forager_abm.').rpartition('.')[0]}:{world.__name__}"
    return next((name for name in WORLDS if WORLDS[name] == entry), world.__name__)


def entry_for[T](world: type, table: Mapping[str, T]) -> T | None:
    """What a table has for a built-in world, or for the one that this is a subclass of."""
    bases = (base for base in world.__mro__ if base.__module__.startswith("forager_abm."))
    return next((table[name] for name in map(world_name, bases) if name in table), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint to end a message with, if `word` looks like a slip of the hand."""
    close = get_close_matches(word.lower(), list(choices), n=1)
    return f" (did you mean {close[0]}?)" if close else ""
