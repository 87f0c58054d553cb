"""GAMA's cycle: log the episode if it is over, and then let the foragers' brains play a step."""

from typing import Any

import numpy as np

from forager_abm.core.contract import Observation, Transition
from forager_abm.engine.environment import Environment
from forager_abm.engine.optimality import OptimalityCheck
from forager_abm.jit import compiled


@compiled
class Cycle:
    def __init__(
        self, env: Environment, team: Any, rows: np.ndarray, optimality: OptimalityCheck
    ) -> None:
        self.env, self.team, self.optimality = env, team, optimality
        self.rows = rows  # [episode, forager], with room for the whole run
        self.states = np.zeros(len(env.active), np.int64)  # in which each forager last acted
        self.cycles = self.episodes = 0

    def run(self, cycles: int, last_episode: int) -> bool:
        """Cycle that many times, or until `last_episode` is logged. Says whether it is."""
        for _ in range(cycles):
            if self.episodes >= last_episode or not self.manage_episode():
                break
            self.env.step(self, False)
        return self.episodes >= last_episode

    def test(self, steps: int) -> None:
        """So many steps of a test episode, or those that are left of it."""
        for _ in range(steps):
            if self.env.is_over():
                break
            self.env.step(self, True)

    def choose_actions(self, testing: bool) -> None:
        for forager in range(len(self.states)):
            self.act(forager, testing)

    def take_outcomes(self, testing: bool) -> None:
        if not testing:
            for forager in range(len(self.states)):
                self.learn(forager)

    def manage_episode(self) -> bool:
        """Open a cycle: log the episode if it is over, and begin the next. False ends training."""
        self.cycles += 1
        if self.env.is_over():
            self.close_episode()
            return self.episodes < len(self.rows)
        return True

    def close_episode(self) -> None:
        rows = self.rows[self.episodes]
        self.report(rows)
        rows[0]["greedy_is_optimal"] = self.optimality.holds()
        self.episodes += 1
        self.team.end_episode()
        self.env.reset()

    def report(self, rows: np.ndarray) -> None:
        for forager in range(len(rows)):
            row = rows[forager]
            row["cycle"] = self.cycles
            self.env.report(forager, row)
            self.team.report(forager, row)

    def act(self, forager: int, testing: bool) -> None:
        env = self.env
        if not env.terminated[forager]:
            self.states[forager] = state = env.state(forager)
            observation = Observation(forager, state, env.features(forager), testing)
            env.choose(forager, self.team.act(observation))

    def learn(self, forager: int) -> None:
        if self.env.active[forager]:
            self.team.learn(self.transition(forager))

    def transition(self, forager: int) -> Transition:
        """What came of this forager's last action."""
        env = self.env
        return Transition(
            forager,
            int(self.states[forager]),
            env.action(forager),
            float(env.rewards[forager]),
            env.state(forager),
            env.features(forager),
            bool(env.terminated[forager]),
        )
