"""What a decision costs through `Learner`, what many brains take, and how well they learn.

    python -m benchmarks.learner [memory] [decisions] [crowds] [spaces] [sheep] [--release FOLDER]

One peer is the Q-learning that people write by hand in an agent's `step()`. The other is a checkout
of an earlier release, which runs this file in a process of its own. Times are CPU time.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import cyclopts
import gymnasium
import mesa
import numpy as np

from benchmarks.commands import measure
from examples import wolf_sheep
from forager_abm import Learner

ACTIONS, FEATURES, DECISIONS = 5, 26, 4000
UNCOUNTED, ROUNDS = 5, 15
FLOCK, CROWD = 50, 1000  # agents
NETWORKS = ("ppo", "recurrent", "dqn")
SEEDS = range(101, 106)  # on which no default was tuned


class ByHand:
    def __init__(self) -> None:
        self.q: Any = defaultdict(lambda: np.zeros(ACTIONS))
        self.last: dict[Any, list[Any]] = {}

    def act(self, agent: Any, state: Any, allowed: None) -> int:
        values = self.q[state]
        if agent in self.last:
            before, action, reward = self.last[agent]
            before[action] += 0.1 * (reward + 0.95 * values.max() - before[action])
        action = random.randrange(ACTIONS) if random.random() < 0.1 else int(values.argmax())
        self.last[agent] = [values, action, 0.0]
        return action

    def reward(self, agent: Any, amount: float) -> None:
        self.last[agent][2] += amount


class OwnBrain:
    """The same rule as a user's class, which is not compiled."""

    needs = ("state",)

    def __init__(self, setup: Any) -> None:
        self.q, self.rng = np.zeros((setup.states, setup.actions)), setup.rng

    def act(self, observation: Any) -> Any:
        if self.rng.random() < 0.1:
            return self.rng.integers(ACTIONS)
        return self.q[observation.state].argmax()

    def learn(self, move: Any) -> None:
        target = move.reward + 0.95 * self.q[move.next_state].max()
        self.q[move.state, move.action] += 0.1 * (target - self.q[move.state, move.action])


class OwnDrawsOnly(OwnBrain):
    draws_globally = False


@cache
def scene(brain: str, count: int, allowed: str) -> tuple[Any, list[Any], list[Any], list[Any]]:
    """A learner, its agents, and what they see and may do in each decision of a round."""
    rng, model = np.random.default_rng(0), mesa.Model()
    own = {"own class": OwnBrain, "own class, declared": OwnDrawsOnly}
    learner = ByHand() if brain == "by hand" else Learner(own.get(brain, brain), ACTIONS, rng=0)
    seen: list[Any] = list(map(tuple, rng.integers(20, size=(DECISIONS, 2)).tolist()))
    if brain in NETWORKS:
        seen = list(rng.random((DECISIONS, FEATURES)))
    lists = [random.Random(n).sample(range(ACTIONS), 3) if allowed else None for n in range(100)]
    return learner, [mesa.Agent(model) for _ in range(count)], seen, lists * (DECISIONS // 100)


def one_by_one(brain: str, count: int, allowed: str = "") -> float:
    """Microseconds for `act` and `reward`, in one round."""
    learner, agents, seen, lists = scene(brain, int(count), allowed)
    began = time.process_time()
    for decision, (observation, open_now) in enumerate(zip(seen, lists, strict=True)):
        agent = agents[decision % len(agents)]
        agent.model.steps += agent is agents[0]
        learner.reward(agent, learner.act(agent, observation, open_now) == decision % ACTIONS)
    return (time.process_time() - began) / DECISIONS * 1e6


def all_at_once(learner: Learner, agents: Any, observations: np.ndarray) -> float:
    """The same for `act_all` and `reward_all`. `observations` is [step, agent]."""
    model, right = getattr(agents[0], "model", None), np.arange(CROWD) % ACTIONS
    began = time.process_time()
    for seen in observations:
        if model:
            model.steps += 1
        learner.reward_all(agents, learner.act_all(agents, seen) == right)
    return (time.process_time() - began) / (len(observations) * CROWD) * 1e6


@cache
def process_in(release: Path) -> Any:
    serving = f"import runpy; runpy.run_path({__file__!r})['serve']()"
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    environment = os.environ | {"PYTHONPATH": str(release.resolve())}
    return subprocess.Popen([sys.executable, "-c", serving], cwd=release, env=environment, **pipes)


def serve() -> None:
    for line in sys.stdin:
        print(one_by_one(*line.rstrip("\n").split("\t")), flush=True)  # type: ignore[arg-type]


def as_released(release: Path, brain: str, count: int, allowed: str = "") -> float:
    process = process_in(release)
    print(brain, count, allowed, sep="\t", file=process.stdin)
    return float(process.stdout.readline())


def race(label: str, ours: Callable[[], float], peers: dict[str, Callable[[], float]]) -> None:
    """They take turns. The first rounds are not counted, as a network's first batches are small."""
    rounds = [[timed() for timed in (ours, *peers.values())] for _ in range(UNCOUNTED + ROUNDS)]
    mine, *theirs = np.mean(rounds[UNCOUNTED:], axis=0)
    print(f"{label:28} {mine:5.2f} µs", end="")
    for peer, its in zip(peers, theirs, strict=True):
        print(f"; {mine / its:.2f} × {its:.1f} µs {peer}", end="")
    print(flush=True)


def decisions(release: Path | None) -> None:
    for _ in range(20):  # the simpler tables run as Python at first
        one_by_one("q-learning", FLOCK)
    cases = [(brain, allowed) for brain in ("q-learning", "ppo") for allowed in ("", "allowed")]
    others = "sarsa-lambda", "recurrent", "dqn", "own class", "own class, declared"
    for brain, allowed in cases + [(brain, "") for brain in others]:
        peers: dict[str, Any] = {"by hand": partial(one_by_one, "by hand", FLOCK)}
        if release:
            peers["as released"] = partial(as_released, release, brain, FLOCK, allowed)
        race(f"{brain} {allowed}", partial(one_by_one, brain, FLOCK, allowed), peers)


def crowds(release: Path | None) -> None:
    """Against a call for each agent: a table by hand, and a network through `act`."""
    rng, model, steps = np.random.default_rng(0), mesa.Model(), DECISIONS // CROWD
    agents, keys = [mesa.Agent(model) for _ in range(CROWD)], range(CROWD)
    pairs = rng.integers(20, size=(10 * steps, CROWD, 2))
    rows, vectors = pairs @ [20, 1], rng.random((steps, CROWD, FEATURES))
    tables: dict[str, tuple[dict[str, Any], Any, np.ndarray]] = {
        "table of pairs, Mesa agents": ({}, agents, pairs),
        "table of numbers": ({}, keys, rows),
        "fixed table": ({"states": 400}, keys, rows),
        "fixed table each": ({"states": 400, "shared": False}, keys, rows),
    }
    for label, (settings, crowd, seen) in tables.items():
        ours = partial(all_at_once, Learner("q-learning", ACTIONS, rng=0, **settings), crowd, seen)
        race(label, ours, {"by hand": partial(one_by_one, "by hand", CROWD)})
    singly, how = (partial(as_released, release), "as released") if release else (one_by_one, "")
    for brain in NETWORKS:
        ours = partial(all_at_once, Learner(brain, ACTIONS, rng=0), keys, vectors)
        peers: Any = {f"for {n} {how}": partial(singly, brain, n) for n in (FLOCK, CROWD)}
        race(brain, ours, peers)


def memory() -> None:
    """The peak of a new process that plays, saves and loads, and so ends with two learners."""
    command = [str(Path(__file__).with_name("python_uses.py")), "own_tables"]
    with tempfile.TemporaryDirectory() as folder:
        measure([*command, "10"], folder)  # which compiles
        print(f"10,000 trace tables: {measure([*command, '10000'], folder)[1]:.0f} MB", flush=True)


def pendulum(seed: int) -> float:
    """The mean return of 20 greedy episodes, after 300 of learning."""
    env = gymnasium.make("Pendulum-v1").unwrapped
    learner = Learner("ppo", env.action_space, rng=seed)
    for episode in range(320):
        learner.greedy = episode >= 300
        observation, _ = env.reset(seed=1000 * seed + episode)
        for _ in range(200):
            observation, reward, *_ = env.step(learner.act("arm", observation))
            learner.reward("arm", float(reward))
        learner.cut_off("arm", observation)
        learner.end_episode()
    return float(learner.history.reward[300:].mean())


def docking(seed: int) -> float:
    """A probe moves along three axes at once, and earns 1 on reaching its dock within 12 steps.

    Gives the share of 200 greedy episodes in which it does, after 30,000 steps of learning.
    """
    rng = np.random.default_rng(seed)
    learner = Learner("ppo", gymnasium.spaces.MultiDiscrete([3] * 3, start=[-1] * 3), rng=seed)

    def episode() -> int:
        offset = rng.integers(1, 4, size=3) * rng.choice([-1, 1], size=3)
        for step in range(12):
            offset = np.clip(offset + learner.act("probe", offset), -3, 3)
            if not offset.any():
                learner.reward("probe", 1)
                learner.done("probe")
                return step + 1
        learner.cut_off("probe", offset)
        return 13

    steps = 0
    while steps < 30_000:
        steps += min(episode(), 12)
    learner.greedy = True
    return statistics.mean(episode() <= 12 for _ in range(200))


def spaces() -> None:
    for task in pendulum, docking:
        print(task.__name__, ", ".join(f"{task(seed):.3g}" for seed in SEEDS), flush=True)


def sheep() -> None:
    for sight, cells in (2, 13), (1, 5):
        for seed in range(3):
            began = time.process_time()
            learner = wolf_sheep.train(wolf_sheep.new_learner(seed), sight=sight)
            spent = time.process_time() - began
            share = wolf_sheep.share_of_the_flock(learner, sight=sight)
            print(f"{cells} cells, seed {seed}: {share:.0%} of the flock, after {spent:.0f} s")


def main(*parts: str, release: Path | None = None) -> None:
    every: dict[str, Callable[[], None]] = {
        "memory": memory,  # first, as a child's peak starts from its parent's
        "decisions": partial(decisions, release),
        "crowds": partial(crowds, release),
        "spaces": spaces,
        "sheep": sheep,
    }
    for name in parts or every:
        every[name]()


if __name__ == "__main__":
    cyclopts.run(main)
