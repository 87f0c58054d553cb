"""What either world keeps about each forager."""

from typing import Any

from forager_abm.compiling import rule
from forager_abm.protocols import Transition
from forager_abm.records import Index, record


@record
class Body:
    state: Index  # on the grid, its cell
    last_state: Index
    action: Index
    reward: float  # for the last action
    episode_reward: float
    steps: int
    pushes: int
    done: bool  # it has met a true ending, and sits out the rest of the episode
    acted: bool  # it took part in the last cycle


@rule
def begin_episode(body: Body, state: int) -> None:
    body.state = body.last_state = state
    body.reward = body.episode_reward = 0.0
    body.steps = body.pushes = 0
    body.done = body.acted = False


@rule
def arrive(body: Body, state: int, reward: float, done: bool) -> None:
    """Book the outcome of an action."""
    body.last_state = body.state
    body.state = state
    body.reward = reward
    body.episode_reward += reward
    body.steps += 1
    body.done = done


@rule
def last_move(world: Any, forager: int) -> Transition:
    body = world.bodies[forager]
    return Transition(
        forager,
        body.last_state,
        body.action,
        body.reward,
        body.state,
        world.observe(forager, False).features,
        body.done,
    )
