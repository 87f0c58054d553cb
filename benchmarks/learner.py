"""What a decision costs through `Learner`, with its learning, and how well Mesa's sheep learn.

    python -m benchmarks.learner [decisions] [crowds] [sheep]

The peer is the Q-learning that people write by hand in an agent's `step()`. Times are CPU time.
"""

import random
import statistics
import sys
import time
from collections import defaultdict
from typing import Any

import mesa
import numpy as np

from examples import wolf_sheep
from forager_abm import Learner, names
from forager_abm.core.contract import needs_of

AGENTS, ACTIONS, FEATURES, DECISIONS, ROUNDS = 50, 5, 26, 20_000, 5
CROWD = 1000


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
        agent = agents[decision % len(agents)]
        agent.model.steps += agent is agents[0]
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


def in_a_crowd(learner: Learner, agents: Any, observations: np.ndarray) -> float:
    """The same for `act_all` and `reward_all`. `observations` is [step, agent]."""
    model, right = getattr(agents[0], "model", None), np.arange(CROWD) % ACTIONS
    began = time.process_time()
    for seen in observations:
        if model:
            model.steps += 1
        learner.reward_all(agents, learner.act_all(agents, seen) == right)
    return (time.process_time() - began) / (len(observations) * CROWD) * 1e6


def crowds() -> None:
    """Against a call for each agent: a table by hand, and a network through `act`."""
    rng, model, steps = np.random.default_rng(0), mesa.Model(), DECISIONS // CROWD
    agents, keys = [mesa.Agent(model) for _ in range(CROWD)], range(CROWD)
    places = rng.integers(20, size=(5 * steps, CROWD, 2))
    rows, vectors = places @ [20, 1], rng.random((steps, CROWD, FEATURES))
    states = list(map(tuple, places[:steps].reshape(-1, 2).tolist()))
    cases: dict[str, tuple[str, dict[str, Any], Any, np.ndarray]] = {
        "table of pairs, Mesa agents": ("q-learning", {}, agents, places),
        "table of pairs": ("q-learning", {}, keys, places),
        "table of numbers": ("q-learning", {}, keys, rows),
        "fixed table": ("q-learning", {"states": 400}, keys, rows),
        "fixed table each": ("q-learning", {"states": 400, "shared": False}, keys, rows),
    } | {name: (name, {}, keys, vectors) for name in ("ppo", "recurrent", "dqn")}
    for label, (brain, settings, crowd, seen) in cases.items():
        learner = Learner(brain, ACTIONS, rng=0, **settings)
        peers: dict[str, Any] = {"by hand": (ByHand(), agents, states)}
        if seen is vectors:
            singly = list(vectors.reshape(-1, FEATURES))
            peers = {
                f"act, {count} agents": (Learner(brain, ACTIONS, rng=0), agents[:count], singly)
                for count in (AGENTS, CROWD)
            }
        rounds = [
            (in_a_crowd(learner, crowd, seen), *(microseconds(*peer) for peer in peers.values()))
            for _ in range(1 + ROUNDS)
        ]
        ours, *theirs = map(statistics.median, zip(*rounds[1:], strict=True))
        pairs = zip(peers, theirs, strict=True)
        shares = [f"{ours / time:.2f} of {time:.1f} µs ({peer})" for peer, time in pairs]
        print(f"{label:28} {ours:5.2f} µs:", ", ".join(shares))


def sheep() -> None:
    for sight, cells in (2, 13), (1, 5):
        for seed in range(3):
            began = time.process_time()
            learner = wolf_sheep.train(wolf_sheep.new_learner(seed), sight=sight)
            spent = time.process_time() - began
            share = wolf_sheep.share_of_the_flock(learner, sight=sight)
            print(f"{cells} cells, seed {seed}: {share:.0%} of the flock, after {spent:.0f} s")


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (decisions, crowds, sheep)}
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
