"""GAMA's cycle: the world manages the episode, then the foragers act and learn.

`ForagerModel.step` makes the same calls in the same order, through Mesa's agents.
"""

from typing import NamedTuple

import numpy as np

from forager_abm.core.compiling import compilable, kernel, rule
from forager_abm.core.judge import Judge
from forager_abm.core.protocols import Brain, Row
from forager_abm.records import record
from forager_abm.worlds import World
from forager_abm.worlds.bodies import last_move


@record
class Progress:
    cycles: int
    episodes: int


@compilable
class Logbook(NamedTuple):
    progress: Progress
    rows: np.ndarray  # [episode, forager], with room for the whole run
    judge: Judge


@rule
def manage_episode(world: World, brain: Brain, log: Logbook) -> bool:
    """Open a cycle: log the episode if it is over, and begin the next. False ends training."""
    log.progress.cycles += 1
    if not world.is_over():
        return True
    rows = log.rows[log.progress.episodes]
    for forager in range(len(rows)):
        write_row(world, brain, forager, rows[forager])
        rows[forager]["cycle"] = log.progress.cycles
    rows[0]["greedy_is_optimal"] = log.judge.approves()
    log.progress.episodes += 1
    brain.end_episode()
    world.reset()
    return log.progress.episodes < len(log.rows)


@rule
def write_row(world: World, brain: Brain, forager: int, row: Row) -> None:
    row["steps"] = world.bodies[forager].steps
    row["reward"] = world.bodies[forager].episode_reward
    world.report(forager, row)
    brain.report(forager, row)


@rule
def act(world: World, brain: Brain, forager: int, testing: bool) -> None:
    body = world.bodies[forager]
    if not body.done:
        body.action = brain.act(world.observe(forager, testing))


@rule
def learn(world: World, brain: Brain, forager: int) -> None:
    if world.bodies[forager].acted:
        brain.learn(last_move(world, forager))


@rule
def run_cycles(world: World, brain: Brain, log: Logbook, cycles: int, last_episode: int) -> None:
    """Cycle that many times, or until `last_episode` is logged."""
    for _ in range(cycles):
        if log.progress.episodes >= last_episode or not manage_episode(world, brain, log):
            break
        for forager in range(len(world.bodies)):
            act(world, brain, forager, False)
        world.resolve()
        for forager in range(len(world.bodies)):
            learn(world, brain, forager)


@kernel
def run_compiled(world: World, brain: Brain, log: Logbook, cycles: int, last_episode: int) -> None:
    run_cycles(world, brain, log, cycles, last_episode)
