"""A world's exact optimum. It is cached, since many runs share one."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from forager_abm.core.contract import has_transitions
from forager_abm.core.draws import stream
from forager_abm.engine.making import make_environment
from forager_abm.jit.packing import class_digest
from forager_abm.params.runs import RunParams
from forager_abm.solver.expectation import expected_episode
from forager_abm.solver.tables import transition_table
from forager_abm.solver.value_iteration import NoOptimumError, Optimum, find_optimum
from forager_abm.usercode.guard import Guard


@dataclass(frozen=True)
class Solution:
    """The best that a lone forager can do from its start. A world's `present` may restyle it."""

    start_value: float  # the best expected discounted return, with no step limit
    episode_reward: float  # what that policy earns in an episode, undiscounted, within the limit
    episode_steps: float
    success_rate: float  # its chance of a true ending
    path: list[Any]  # the states from the start, if each move goes the likeliest way
    policy: list[str]  # a line for each state, with its best action
    start: int = field(repr=False)
    endings: np.ndarray = field(repr=False)  # for each state, the chance of ending there
    optimum: Optimum = field(repr=False)  # Q-values and the policy, for every state

    @cached_property
    def successors_and_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each action's next states, with -1 for none, and whether it can end the episode."""
        table = self.optimum.table
        successors = np.where(table.goes_on, table.successors, -1).astype(np.int32)
        return successors, (table.terminated & (table.probs > 0)).any(axis=2)


@dataclass(frozen=True)
class Problem:
    """What decides an optimum. Runs that differ in nothing else share one solution."""

    world: type
    code: str
    task: str
    gamma: float
    forager: int
    params: RunParams = field(compare=False)


def lone_solution(params: RunParams) -> Solution:
    if params.foragers > 1:
        raise NoOptimumError("the optimum is defined for a lone forager only")
    return solution_for(params)


def solution_if_any(params: RunParams) -> Solution | None:
    """None, unless there is a lone forager in a world that can be solved."""
    try:
        return lone_solution(params)
    except NoOptimumError:
        return None


def solution_for(params: RunParams, forager: int = 0) -> Solution:
    """The optimum that this forager would have if it were alone."""
    world = params.world_class
    if not has_transitions(world):
        raise NoOptimumError(
            f"{params.world} cannot be solved: it has no outcomes(state, action) method"
        )
    answer = _solve(
        Problem(world, class_digest(world), params._task_key, params.gamma, forager, params)
    )
    if isinstance(answer, str):
        raise NoOptimumError(answer)
    return answer


@lru_cache(maxsize=32)
def _solve(problem: Problem) -> Solution | str:
    """A solution, or the reason why there is none. Failing is slow, so that is cached too."""
    params, forager = problem.params, problem.forager
    try:
        with Guard(problem.world, (), 0):
            env = make_environment(params, stream(0, 0), forager + 1)
            world, start = env.world, _only_start(env, forager)
            table = transition_table(world, forager)
        origins = world.solve_from() if hasattr(type(world), "solve_from") else start
        optimum = find_optimum(table, origins, problem.gamma)
    except NoOptimumError as error:
        return str(error)
    episode = expected_episode(table, optimum.policy, start, params.max_steps_per_episode)
    for shared in (optimum.q, optimum.is_optimal, optimum.policy):
        shared.flags.writeable = False
    solution = Solution(
        start_value=float(optimum.q[start].max()),
        episode_reward=episode.reward,
        episode_steps=episode.steps,
        success_rate=float(episode.endings.sum()),
        path=_likeliest_path(optimum, start),
        policy=[
            f"{state}: {world.actions[action]}"
            for state, action in enumerate(optimum.policy.tolist())
        ]
        if not hasattr(type(world), "present")
        else [],
        start=start,
        endings=episode.endings,
        optimum=optimum,
    )
    return world.present(solution) if hasattr(type(world), "present") else solution


def _only_start(env: Any, forager: int) -> int:
    starts = set()
    for _ in range(64):
        starts.add(env.state(forager))
        env.reset()
    if len(starts) > 1:
        raise NoOptimumError("the optimum is defined for a world that always starts in one state")
    return int(starts.pop())


def _likeliest_path(optimum: Optimum, state: int) -> list[int]:
    table = optimum.table
    path: dict[int, None] = {}  # an ordered set
    while state not in path:
        path[state] = None
        choice = state, optimum.policy[state]
        outcome = *choice, table.probs[choice].argmax()
        state = int(table.successors[outcome])
        if table.terminated[outcome]:
            return [*path, state]
    return list(path)
