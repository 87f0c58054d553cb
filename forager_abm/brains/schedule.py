"""How alpha and epsilon change from one episode to the next."""

from typing import Any, Self

from forager_abm.jit import compiled

DECAY = ("alpha", "epsilon", "epsilon_min", "epsilon_decay")
TWO_PHASE = ("phase1_episodes", "phase1_alpha", "phase1_epsilon", "phase2_alpha", "phase2_epsilon")


@compiled
class Schedule:
    kept_in_a_change = ("alpha", "epsilon")

    def __init__(self, params: Any) -> None:
        self.two_phase = params.schedule == "two-phase"
        self.epsilon_min, self.epsilon_decay = params.epsilon_min, params.epsilon_decay
        self.phase1_episodes = params.phase1_episodes
        self.phase1_alpha, self.phase1_epsilon = params.phase1_alpha, params.phase1_epsilon
        self.phase2_alpha, self.phase2_epsilon = params.phase2_alpha, params.phase2_epsilon
        self.alpha, self.epsilon, self.episodes_done = params.alpha, params.epsilon, 0
        self.follow_phase()

    def end_episode(self) -> None:
        self.episodes_done += 1
        if self.epsilon > self.epsilon_min:  # so it ends just below, as in GAMA
            self.epsilon *= self.epsilon_decay
        self.follow_phase()

    def follow_phase(self) -> None:
        if self.two_phase:
            first = self.episodes_done < self.phase1_episodes
            self.alpha = self.phase1_alpha if first else self.phase2_alpha
            self.epsilon = self.phase1_epsilon if first else self.phase2_epsilon

    def retune(self, fresh: Self, changed: set[str]) -> None:
        """After a change in mid-run, epsilon keeps its decayed value, unless it was changed."""
        self.alpha = fresh.alpha
        if "epsilon" in changed or "schedule" in changed:
            self.epsilon = fresh.epsilon
        self.follow_phase()
