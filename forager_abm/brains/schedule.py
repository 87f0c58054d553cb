"""How alpha and epsilon change from one episode to the next."""

from typing import NamedTuple

from forager_abm.core.compiling import compilable
from forager_abm.core.params import RunParams
from forager_abm.records import record


@record
class Rates:
    episodes_done: int
    alpha: float
    epsilon: float


@compilable
class Schedule(NamedTuple):
    now: Rates
    two_phase: bool
    epsilon_min: float
    epsilon_decay: float
    phase1_episodes: int
    phase1_alpha: float
    phase1_epsilon: float
    phase2_alpha: float
    phase2_epsilon: float

    def end_episode(self) -> None:
        self.now.episodes_done += 1
        if self.two_phase:
            self.enter_phase()
        elif self.now.epsilon > self.epsilon_min:  # so it ends just below, as in GAMA
            self.now.epsilon *= self.epsilon_decay

    def enter_phase(self) -> None:
        first = self.now.episodes_done < self.phase1_episodes
        self.now.alpha = self.phase1_alpha if first else self.phase2_alpha
        self.now.epsilon = self.phase1_epsilon if first else self.phase2_epsilon


def make_schedule(params: RunParams, now: Rates | None = None) -> Schedule:
    """A schedule at its beginning, or one that carries on from `now`."""
    if now is None:
        now = Rates()
        now.epsilon = params.epsilon
    now.alpha = params.alpha
    settings = (getattr(params, name) for name in Schedule._fields[2:])
    schedule = Schedule(now, params.schedule == "two-phase", *settings)
    if schedule.two_phase:
        schedule.enter_phase()
    return schedule
