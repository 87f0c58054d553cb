import sys
import time
from itertools import cycle
from pathlib import Path

from forager_abm.engine.run import Run

ROOT = Path(__file__).parents[1]
FORAGER = [sys.executable, "-m", "forager_abm"]
OWN_BRAIN = f"{ROOT / 'examples/my_brain.py'}:ExpectedSarsa"
UP, RIGHT, DOWN, LEFT = range(4)


def scripted(*actions):
    """A brain that repeats these actions, and keeps what it is told."""

    class Scripted:
        def __init__(self, setup):
            self.script, self.seen, self.moves = cycle(actions), [], []

        def act(self, observation):
            self.seen.append(observation)
            return next(self.script)

        def learn(self, move):
            self.moves.append(move)

    return Scripted


def stepped(model, cycles):
    for _ in range(cycles):
        model.step()
    return model


def trained(model):
    model.run_episodes()
    return model


def finished(params, seed=0):
    run = Run(params, seed)
    run.advance()
    return run


def first(model):
    return next(iter(model.agents))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
