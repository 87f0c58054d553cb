"""GAMA's Smart Forager as anyone would port it to Mesa: the peer for speed and for the rules.

It shares no code with the package, and follows the GAML source reflex by reflex.
"""

from typing import Any

import mesa
from mesa.discrete_space import CellAgent, OrthogonalVonNeumannGrid

MOVES = {"up": (0, -1), "right": (1, 0), "down": (0, 1), "left": (-1, 0)}
OBSTACLES = {(2, 2), (3, 2), (2, 3), (6, 4), (7, 4), (7, 5)}
FOOD = (9, 9)


class PlainForager(CellAgent):
    def __init__(self, model: PlainModel) -> None:
        super().__init__(model)
        self.cell = model.grid[0, 0]
        self.q_table: dict[tuple[Any, str], float] = {}

    def choose_action(self, state: Any) -> str:
        if self.model.dice.random() < self.model.epsilon:
            return list(MOVES)[int(self.model.dice.random() * 4)]
        return max(MOVES, key=lambda action: self.q_table.get((state, action), 0.0))

    def step(self) -> None:
        model, state = self.model, self.cell.coordinate
        action = self.choose_action(state)
        target = self.cell.connections.get(MOVES[action])
        if target is None or target.coordinate in OBSTACLES:
            reward = -5.0
        else:
            self.cell = target
            model.food_found = target.coordinate == FOOD
            reward = 100.0 if model.food_found else -1.0
        best = max(self.q_table.get((self.cell.coordinate, move), 0.0) for move in MOVES)
        old = self.q_table.get((state, action), 0.0)
        self.q_table[state, action] = old + model.alpha * (reward + model.gamma * best - old)
        model.episode_reward += reward


class PlainModel(mesa.Model):
    def __init__(
        self, alpha: float = 0.1, gamma: float = 0.95, episodes: int = 500, rng: int | None = None
    ) -> None:
        super().__init__(rng=rng)
        self.dice: Any = self.random
        self.alpha, self.gamma, self.episodes, self.epsilon = alpha, gamma, episodes, 1.0
        self.grid = OrthogonalVonNeumannGrid((10, 10), random=self.random)
        self.forager = PlainForager(self)
        self.episode = self.step_count = 0
        self.episode_reward = self.last_episode_reward = 0.0
        self.food_found = False
        self.log: list[tuple[int, float, float, int]] = []
        self.datacollector = mesa.DataCollector(
            {
                "episode": "episode",
                "last_episode_reward": "last_episode_reward",
                "current_epsilon": "epsilon",
                "q_size": lambda model: len(model.forager.q_table),
            }
        )

    def step(self) -> None:
        self.step_count += 1
        if self.food_found or self.step_count >= 200:
            self.end_episode()
        if self.running:
            self.agents.do("step")
        self.datacollector.collect(self)

    def end_episode(self) -> None:
        q_size = len(self.forager.q_table)
        self.log.append((self.step_count, self.episode_reward, self.epsilon, q_size))
        self.episode += 1
        self.last_episode_reward, self.episode_reward = self.episode_reward, 0.0
        self.step_count, self.food_found = 0, False
        if self.epsilon > 0.01:
            self.epsilon *= 0.995
        self.forager.cell = self.grid[0, 0]
        self.running = self.episode < self.episodes
