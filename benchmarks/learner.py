"""What a decision costs through `Learner`, with its learning, and how well Mesa's sheep learn.

    python -m benchmarks.learner

The peer is the Q-learning that people write by hand in an agent's `step()`. Times are CPU time.
"""

import random
import statistics
import time
from collections import defaultdict
from typing import Any

import mesa
import numpy as np

from examples import wolf_sheep
from forager_abm import Learner, names
from forager_abm.core.contract import needs_of

AGENTS, ACTIONS, FEATURES, DECISIONS, ROUNDS = 50, 5, 26, 20_000, 5


class ByHand:
    def __init__(self) -> None:
        self.q: Any = defaultdict(lambda: np.zeros(ACTIONS))
        self.last: dict[Any, list[Any]] = {}

    def act(self, agent: Any, state: Any) -> int:
        values = self.q[state]
        if agent in self.last:
            before, action, reward = self.last[agent]
            before[action] += 0.1 * (reward + 0.95 * values.max() - before[action])
        action = random.randrange(ACTIONS) if random.random() < 0.1 else int(values.argmax())
        self.last[agent] = [values, action, 0.0]
        return action

    def reward(self, agent: Any, amount: float) -> None:
        self.last[agent][2] += amount


def microseconds(learner: Any, agents: list[mesa.Agent], observations: list[Any]) -> float:
    began = time.process_time()
    for decision, observation in enumerate(observations):
        agent = agents[decision % AGENTS]
        agent.model.steps += decision % AGENTS == 0
        learner.reward(agent, learner.act(agent, observation) == decision % ACTIONS)
    return (time.process_time() - began) / len(observations) * 1e6


def decisions() -> None:
    rng, model = np.random.default_rng(0), mesa.Model()
    agents = [mesa.Agent(model) for _ in range(AGENTS)]
    states = list(map(tuple, rng.integers(20, size=(DECISIONS, 2)).tolist()))
    vectors = list(rng.random((DECISIONS, FEATURES)))
    for name, entry in names.BRAINS.items():
        needs = needs_of(names.load(entry))
        if "outcomes" in needs or not {"state", "features"} & set(needs):
            continue
        learner, peer = Learner(name, ACTIONS, rng=0), ByHand()
        seen = states if "state" in needs else vectors
        rounds = [
            (microseconds(learner, agents, seen), microseconds(peer, agents, states))
            for _ in range(1 + ROUNDS)
        ]
        ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
        print(f"{name:15} {ours:5.1f} µs, {ours / theirs:4.1f} times the {theirs:.1f} µs by hand")


def sheep() -> None:
    for sight, cells in (2, 13), (1, 5):
        for seed in range(3):
            began = time.process_time()
            learner = wolf_sheep.train(wolf_sheep.new_learner(seed), sight=sight)
            spent = time.process_time() - began
            share = wolf_sheep.share_of_the_flock(learner, sight=sight)
            print(f"{cells} cells, seed {seed}: {share:.0%} of the flock, after {spent:.0f} s")


if __name__ == "__main__":
    decisions()
    sheep()
