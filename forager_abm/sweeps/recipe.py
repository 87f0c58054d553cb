"""How a setting becomes a run, and a run its rows. A recipe travels to the workers."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from forager_abm.files import inert
from forager_abm.names import did_you_mean
from forager_abm.sweeps.designs import Design, Setting
from forager_abm.sweeps.named_files import NamedFiles
from forager_abm.sweeps.spec import Spec
from forager_abm.usercode.opened_files import Opened
from forager_abm.usercode.state import CodeState


class RunResult(NamedTuple):
    rows: str
    figures: list[float]  # the run's summary
    failure: str = ""
    network: Any = None  # the checkpoint that it trained, if that is to be kept
    opened: Opened = {}  # noqa: RUF012
    leak: str = ""  # why it may have affected a later run
    agents: str = ""  # the rows of a model's agent reporters


type Replicator = Callable[[int, list[Any]], RunResult]
"""Carries out a setting's run, given the seed and the keys with which its rows begin."""


@dataclass
class Forecast:
    """What checking the settings has shown of the runs."""

    rows: int = 1  # at most, in one run
    is_slow: bool = False
    objection: str = ""  # to starting the runs. A sweep that has already finished still opens
    warnings: list[tuple[str, Any]] = field(default_factory=list)  # each one's text and category


class Recipe:
    """There is one kind for our worlds, and one for any Mesa model."""

    subject: Any  # the world or model
    title: str  # what messages call it
    runs_users_code = True
    speed: str | None = None  # "python", "compiled" or "mixed", if `check` can tell
    unset = "None"  # how None is written
    outputs: tuple[str, ...]  # the columns after the varied parameters, and
    figures: tuple[str, ...]  # those of the summary. `check` works both out
    agent_outputs: tuple[str, ...] = ()  # the same as `outputs`, in the file of agents
    without_interval: tuple[str, ...] = ()  # figures of which the summary gives only the mean

    def __init__(self, spec: Spec, in_subprocess: bool) -> None:
        self.fixed, self.record, self.timeout = spec.fixed, spec.record, spec.timeout
        self.in_subprocess = in_subprocess  # so that a run may hang or die
        self.in_new_processes = False  # one for each run, as the user's code cannot be reset
        self.files = NamedFiles()
        self.kinds: dict[str, type | None] = {}  # each parameter's kind of number, as in `Design`

    def spelling(self, name: str) -> str:
        """The parameter that a name in the sweep file stands for."""
        alike = [known for known in self.kinds if known.lower() == name.lower()]
        if name not in alike and len(alike) != 1:
            raise ValueError(f"{self.title} has no parameter {name}{self.hint(name)}")
        return name if name in alike else alike[0]

    def hint(self, name: str) -> str:
        return did_you_mean(name, self.kinds)

    def check(self, spec: Spec, design: Design, folder: Path) -> Forecast:
        """Raise what can be known to be wrong before any run."""
        raise NotImplementedError

    def identity(self) -> Any:
        """What stands for the subject in the sweep's fingerprint."""
        return self.subject

    def classes(self, values: Setting) -> list[type]:
        """The world and the brains, or the model, that a run with these values has."""
        raise NotImplementedError

    def code_label(self, setting: Setting) -> str:
        """The same for all settings that run the same code."""
        return label(
            [value for name, value in setting.items() if name == "brain" or callable(value)]
        )

    def code_state(self, values: Setting) -> CodeState:
        return CodeState((values, self.classes(values)), with_script=True)

    def prepare(self, values: Setting) -> Any:
        """What a run needs, from the values of the fixed and the varied parameters."""
        raise NotImplementedError

    def replicator(self, prepared: Any, state: CodeState | None) -> Replicator | None:
        """A quicker way to run a setting's replicates, if they can all share what was prepared.

        It must start the user's code afresh from `state` itself, as a `Guard` does.
        """

    def carry_out(self, prepared: Any, seed: int, keys: list[Any]) -> RunResult:
        """One run. Its rows begin with the `keys`."""
        raise NotImplementedError

    def labels(self, setting: Setting, names: tuple[str, ...]) -> list[str]:
        """A cell for each name. It is empty where a hand-picked setting leaves the default."""
        given = self.fixed | setting
        return [label(given[name], self.unset) if name in given else "" for name in names]


def label(value: Any, unset: str = "drawn") -> str:
    """A value as the command line takes it, in a form that stays text in a spreadsheet."""
    if isinstance(value, list | tuple):
        return ",".join(label(item, unset) for item in value)
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    if isinstance(value, str | os.PathLike):
        return inert(os.fspath(value))
    return unset if value is None else str(value)
