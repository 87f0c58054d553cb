"""Lets a fitted brain make choices of its own, in a run like any other."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from forager_abm.core.contract import WorldSetup
from forager_abm.core.draws import below
from forager_abm.engine.run import Run
from forager_abm.engine.step_table import StepTable
from forager_abm.fitting.choices import ChoiceData, Subject, read_choices
from forager_abm.fitting.likelihood import Candidate, longest_episode
from forager_abm.fitting.spec import FitSpec
from forager_abm.params.composing import run_params

type Outcomes = dict[Any, list[tuple[float, int, bool]]]
"""Each reward, next state and ending that followed a state and an action, or just a state."""


class Resampled:
    """A subject's task as far as the data show it: each outcome is drawn from the real ones.

    They are this subject's for that state and action, or else any subject's, or else the state's.
    """

    def __init__(self, setup: WorldSetup, data: Any = None) -> None:
        choices, subject, everyones = data
        self.actions, self.states = tuple(map(str, choices.actions)), len(choices.states)
        self.outcomes, self.rng = ChainMap(outcomes_in([subject]), everyones), setup.rng
        begins = np.roll(subject.trials["ends_episode"], 1)
        self.first_states = cycle(subject.trials["state"][begins].tolist())

    def reset(self) -> None:
        self.now: int = next(self.first_states)

    def state(self, forager: int) -> int:
        return self.now

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = self.outcomes.get((self.now, actions[0])) or self.outcomes[self.now]
        reward, self.now, terminated = seen[below(len(seen), self.rng)]
        return np.array([reward]), np.array([terminated])

    def is_over(self) -> bool:
        """Nobody ever acted here."""
        return self.now not in self.outcomes


def outcomes_in(subjects: list[Subject]) -> Outcomes:
    outcomes = defaultdict(list)
    for subject in subjects:
        trials = subject.trials[["state", "action", "reward", "next_state", "terminated"]].tolist()
        for trial in trials:
            outcomes[trial[:2]].append(trial[2:])
            outcomes[trial[0]].append(trial[2:])
    return dict(outcomes)


def resampled_tasks(choices: ChoiceData) -> Iterator[dict[str, Any]]:
    """For each subject, the parameters of a `Resampled` world."""
    everyones = outcomes_in(choices.subjects)
    for subject in choices.subjects:
        data = choices, subject, everyones
        yield {"data": data, "max_steps_per_episode": longest_episode(subject)}


def simulate(
    candidate: Candidate,
    values: dict[str, float],
    trials: int,
    world: Any,
    task: dict[str, Any],
    seed: int,
) -> ChoiceData:
    """So many choices, in this world with the parameters in `task`, or else in a resampled one."""
    learning = {name: getattr(candidate.params, name) for name in candidate.names} | values
    for name in sorted(task.keys() & {*learning, "brain", "episodes", "foragers"}):
        raise ValueError(f"{name} comes from the fit, so it cannot be given to the world")
    alone = {"brain": candidate.kind, "episodes": trials, "foragers": 1}
    run = Run(run_params(world or Resampled, **alone | learning | task), seed)
    steps = StepTable(run)
    run.advance(cycles=trials)
    sizes: dict[str, Any] = {"actions": run.env.action_count, "states": run.env.state_count or None}
    return read_choices(FitSpec(data=steps.whole(), **sizes))
