"""How likely a brain is to make a subject's choices (Wilson and Collins, 2019)."""

import math
from typing import Any, ClassVar

import numpy as np

from forager_abm.core.contract import BrainSetup, Observation, Settings, Transition, is_built_in
from forager_abm.core.draws import stream
from forager_abm.engine import speed
from forager_abm.engine.features import OneHot
from forager_abm.engine.making import WatchedSettings, instance_of
from forager_abm.fitting.choices import ChoiceData, Subject
from forager_abm.fitting.spec import FitSpec
from forager_abm.jit import compiled
from forager_abm.jit.calling import Caller
from forager_abm.names import BRAINS, did_you_mean, load
from forager_abm.params.composing import params_class
from forager_abm.params.runs import RunParams
from forager_abm.usercode.copying import copy_of, is_unchanging
from forager_abm.usercode.errors import UserCodeError
from forager_abm.usercode.guard import Guard
from forager_abm.usercode.loading import find_brain, label_of, names_a_file

LEAST_CHANCE = 1e-300  # stands in for 0, as a search cannot compare infinities
ROUNDING = 1e-5
OF_A_RUN = ("brain", "foragers", "shared_brain", "episodes", "max_steps_per_episode", "checkpoint")


class IllegalChancesError(ValueError):
    """Its argument is the trial's number."""


@compiled
class Likelihood:
    """Puts a brain through a subject's trials."""

    def __init__(
        self, brain: Any, trials: np.ndarray, strip: np.ndarray, chances: np.ndarray
    ) -> None:
        self.brain, self.trials, self.strip = brain, trials, strip
        self.chances = chances  # to be filled in, as [trial, action]

    def logarithm(self) -> float:
        brain, total = self.brain, 0.0
        for number in range(len(self.trials)):
            trial = self.trials[number]
            state, action, next_state = (
                int(trial["state"]),
                int(trial["action"]),
                int(trial["next_state"]),
            )
            self.note(
                number, brain.probabilities(Observation(0, state, self.features(state), False))
            )
            total += math.log(max(self.chances[number, action], LEAST_CHANCE))

            reward, terminated = float(trial["reward"]), bool(trial["terminated"])
            move = Transition(
                0, state, action, reward, next_state, self.features(next_state), terminated
            )
            if hasattr(brain, "follow"):
                brain.follow(move, int(trial["next_action"]))
            if hasattr(brain, "learn"):
                brain.learn(move)
            if hasattr(brain, "end_episode") and trial["ends_episode"]:
                brain.end_episode()
        return total

    def note(self, number: int, chances: Any) -> None:
        if len(chances) != self.chances.shape[1]:
            raise IllegalChancesError(number)
        total = 0.0
        for action in range(len(chances)):
            self.chances[number, action] = chances[action]
            total += chances[action] if chances[action] >= 0 else math.inf
        if abs(total - 1) > ROUNDING:
            raise IllegalChancesError(number)

    def features(self, state: int) -> np.ndarray:
        """One-hot, as in a world that has only states."""
        states = len(self.strip) // 2
        return self.strip[states - state : 2 * states - state]


@compiled
class AnyTask:
    """Takes the place of a world when a brain is looked up and its parameters are composed."""

    state = features = None
    defaults: ClassVar = {"epsilon": 0.1, "epsilon_decay": 1.0, "ties": "random"}


class Candidate:
    """A brain with its fixed parameters, which may have made the choices."""

    def __init__(self, kind: Any, spec: FitSpec, choices: ChoiceData, steps: int) -> None:
        """`steps` are about how many trials it will be put through, which chooses its speed."""
        self.kind, self.name, self.cls, self.seed = kind, label_of(kind), fittable(kind), spec.seed
        declared = params_class(AnyTask, RunParams, (self.cls,))
        self.names = [name for name in declared.model_fields if name not in OF_A_RUN]
        fixed = {name: value for name, value in spec.fixed.items() if name in self.names}
        longest = max(map(longest_episode, choices.subjects))
        of_the_task = {"brain": (self.name,), "max_steps_per_episode": longest}
        self.params: RunParams = declared.of(fixed | of_the_task)
        is_large = steps * speed.step_cost(self.params) > speed.SMALL_JOB
        self.compiles = speed.compiles(self.params, is_large)
        self.changeable = [name for name in fixed if not is_unchanging(self.params.values[name])]
        self.states, self.actions = len(choices.states), len(choices.actions)
        self.strip, self.rng = OneHot(self.states).strip, stream(self.seed, 1)
        self.first_draws = self.rng.bit_generator.state

    def evaluate(
        self, subject: Subject, values: dict[str, float], read: set[str] | None = None
    ) -> tuple[float, np.ndarray]:
        """The log likelihood, and the chance of each action in each trial.

        The brain is fresh, and so are its class's data and its draws. Given `read`, it runs as
        Python, and the parameters that it reads are added to that.
        """
        copies = {name: copy_of(getattr(self.params, name)) for name in self.changeable}
        params = self.params.model_copy(update=values | copies)
        settings = Settings(params) if read is None else WatchedSettings(params, read)
        self.rng.bit_generator.state = self.first_draws
        setup = BrainSetup(self.states, self.actions, self.states, 1, self.rng, settings)
        chances = np.empty((len(subject.trials), self.actions))
        try:
            with Guard(None, [self.cls], self.seed):
                likelihood = Likelihood(
                    instance_of(self.cls, setup), subject.trials, self.strip, chances
                )
                return Caller(likelihood, self.compiles and read is None)("logarithm"), chances
        except IllegalChancesError as error:
            at = "".join(f", with {name} = {value:.4g}" for name, value in values.items())
            raise UserCodeError(
                f"{subject.source}, row {subject.rows[error.args[0]]}{at}: the probabilities of "
                f"brain {self.name} must be {self.actions} numbers from 0 up, which sum to 1. "
                "If exp overflows, first subtract the largest value"
            ) from None

    def unused(self, subject: Subject, values: dict[str, float]) -> dict[str, str]:
        """The parameters that it makes no use of, each with the reason."""
        read = set[str]()
        if not is_built_in(self.cls):
            self.evaluate(subject, values, read)
        return self.params.unread(read)


def longest_episode(subject: Subject) -> int:
    return int(np.diff(np.flatnonzero(subject.trials["ends_episode"]), prepend=-1).max(initial=1))


def fittable(kind: Any) -> Any:
    if isinstance(kind, str) and not names_a_file(kind):
        choices = [name for name, entry in BRAINS.items() if hasattr(load(entry), "probabilities")]
        if kind not in choices:
            raise ValueError(
                f"brain {kind!r} cannot be fitted{did_you_mean(kind, choices)}. "
                f"Choose from {', '.join(choices)}, or give your own class"
            )
    cls = find_brain(kind, AnyTask)
    for base in cls.__mro__:
        if "probabilities" in vars(base):
            return cls
        if not is_built_in(base) and vars(base).keys() & {"act", "choose"}:
            break  # the chances that it inherits are not those of its own way to choose
    raise ValueError(
        f"to be fitted, brain {label_of(kind)} needs a probabilities(self, observation) method "
        "that gives the chance with which its act takes each action"
    )
