"""Made the files in `learners/`, with release 0.2.0. They are never made again.

Each learner was stored in the middle of a model, and `actions.json` has what it did once loaded.
"""

import json
import pickle
import random
from collections import defaultdict, deque
from pathlib import Path

import mesa
import numpy as np

from forager_abm import Learner

FOLDER = Path(__file__).parent / "learners"
STORED_AT, LAST_STEP = 25, 70


class Tally:
    """A user's brain, with a table that grows, containers, and Python's own generator."""

    def __init__(self, setup, keep=5):
        self.visits = np.zeros(setup.states)
        self.also_visits = self.visits
        self.totals = defaultdict(lambda: np.zeros(setup.actions))
        self.latest = deque(maxlen=keep)

    def act(self, observation):
        self.visits[observation.state] += 1
        noise = np.array([random.random() for _ in range(3)]) / self.also_visits[observation.state]
        return int(np.argmax(self.totals[observation.state] + noise))

    def learn(self, transition):
        self.latest.append(transition)
        for move in self.latest:
            self.totals[move.state][move.action] += 0.1 * (move.reward - 0.5)


SMALL = {"batch_size": 64, "units": 8}
LEARNERS = {
    "table": ("dyna-q", {"alpha": 0.3}),
    "one-each": ("q-learning", {"shared": False}),
    "own": (Tally, {"keep": 3}),
    "dqn": ("dqn", {"batch_size": 2, "hidden_units": 4, "replay_size": 50}),
    "ppo": ("ppo", SMALL),
    "recurrent": ("recurrent", SMALL),
    "pickled": ("q-learning", {"epsilon": 0.3}),
}


class Rambler(mesa.Agent):
    def step(self):
        model, place = self.model, self.random.randrange(10 + self.model.steps)
        if model.learner:
            seen = [place / 40, place % 2] if model.gives_vectors else (place, "here")
            action = model.learner.act(self, seen, [0, 1] if place % 3 else None)
            model.learner.reward(self, action == place % 2)
            model.actions.append(action)
        if self.random.random() < 0.1:
            self.remove()
            Rambler(model)


class Ramblers(mesa.Model):
    """Its course does not depend on the actions, so it can be run to any step with no learner."""

    def __init__(self, name, learner=None):
        super().__init__(rng=1)
        self.learner, self.actions = learner, []
        self.gives_vectors = name in ("dqn", "ppo", "recurrent")
        Rambler.create_agents(self, 6)

    def step(self):
        self.agents.shuffle_do("step")


def actions_once_loaded(name):
    model = Ramblers(name)
    model.run_for(STORED_AT)
    if name == "pickled":
        model.learner = pickle.loads((FOLDER / "learner.pickle").read_bytes())
    else:
        model.learner = Learner.load(FOLDER / name, Tally if name == "own" else None)
    model.run_until(LAST_STEP)
    return "".join(map(str, model.actions))


if __name__ == "__main__":
    FOLDER.mkdir()
    for name, (brain, settings) in LEARNERS.items():
        learner = Learner(brain, 3, rng=0, **settings)
        Ramblers(name, learner).run_for(STORED_AT)
        if name == "pickled":
            (FOLDER / "learner.pickle").write_bytes(pickle.dumps(learner))
        else:
            learner.save(FOLDER / name)
    actions = {name: actions_once_loaded(name) for name in LEARNERS}
    (FOLDER / "actions.json").write_text(json.dumps(actions, indent=2) + "\n")
