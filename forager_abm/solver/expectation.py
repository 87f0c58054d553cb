"""What a policy does in one episode on average, worked out from a transition table."""

from typing import NamedTuple

import numpy as np

from forager_abm.jit import exact_kernel
from forager_abm.solver.value_iteration import UPDATES_AT_A_TIME, TransitionTable


class ExpectedEpisode(NamedTuple):
    reward: float  # undiscounted
    steps: float
    endings: np.ndarray  # [state]: the chance of a true ending there


def expected_episode(
    table: TransitionTable, policy: np.ndarray, start: int, max_steps: int
) -> ExpectedEpisode:
    chosen = [part[np.arange(len(policy)), policy] for part in table]
    presence, endings, totals = np.zeros(len(policy)), np.zeros(len(policy)), np.zeros(3)
    presence[start] = 1.0
    block = max(1, 4 * UPDATES_AT_A_TIME // len(policy))
    for done in range(0, max_steps, block):
        if spread(*chosen, presence, endings, totals, min(block, max_steps - done)):  # type: ignore[call-arg]
            break
    return ExpectedEpisode(float(totals[0]), float(totals[1]), endings)


@exact_kernel(lambda successors, *rest: successors.size * rest[-1] / 20)
def spread(
    successors: np.ndarray,
    rewards: np.ndarray,
    probs: np.ndarray,
    terminated: np.ndarray,
    presence: np.ndarray,
    endings: np.ndarray,
    totals: np.ndarray,
    count: int,
) -> bool:
    """Advance `presence`, the chance of being in each state, by `count` steps.

    Returns whether the episode is by then sure to have ended.
    """
    reward, steps, ended = totals
    following = np.zeros(len(presence))
    for _ in range(count):
        steps += 1 - ended
        for state in range(len(presence)):
            if presence[state] > 1e-30:
                for outcome in range(successors.shape[1]):
                    chance, target = (
                        presence[state] * probs[state, outcome],
                        successors[state, outcome],
                    )
                    if terminated[state, outcome]:
                        ended += chance
                        endings[target] += chance
                    else:
                        following[target] += chance
                    reward += chance * rewards[state, outcome]
        for state in range(len(presence)):
            presence[state], following[state] = following[state], 0.0
        totals[0], totals[1], totals[2] = reward, steps, ended
        if ended > 1 - 1e-13:
            return True
    return False
