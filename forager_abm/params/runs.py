"""The parameters of a run in each world."""

import os
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, InstanceOf, field_validator, model_validator

from forager_abm.maps import BUILT_IN, GridMap, load_map
from forager_abm.params.declaring import Control, Params, declare, did_you_mean

TABULAR_BRAINS = ("q-learning", "sarsa", "dyna-q")
MAX_HISTORY_ROWS = 50_000_000
SHARE = (0, 1, 0.01)

Share = Annotated[float, Field(ge=0, le=1)]
Steps = Annotated[int, Field(ge=1, le=10_000_000)]
Interval = Annotated[float, Field(gt=0, le=1_000_000)]
Tidied = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
PathAsText = BeforeValidator(lambda at: os.fspath(at) if isinstance(at, os.PathLike) else at)


def _brain(default: str, names: tuple[str, ...]) -> Any:
    return declare(
        default,
        f"One of {', '.join(names)}, or your own as path/to/file.py:ClassName. "
        "Several, with commas between, are dealt to the foragers in turn.",
        Control("Brain", "Simulation", live=False),
    )


def _discount(default: float) -> Any:
    return declare(
        default,
        "Discount factor: what a reward is worth if it comes one step later.",
        Control("Discount Factor (γ)", "RL", SHARE),
    )


def _episode_length(default: int, description: str, live: bool) -> Any:
    control = Control("Max steps per episode", "Simulation", (50, 1000, 10), live)
    return declare(default, description, control)


class RunParams(Params):
    """What both worlds have."""

    world: ClassVar[str]
    built_in_brains: ClassVar[tuple[str, ...]]

    brain: Any
    foragers: int = declare(
        1, "How many foragers.", Control("Foragers", "Simulation", (1, 20, 1), False), ge=1, le=1000
    )
    shared_brain: bool = declare(
        False,
        "Foragers with the same kind of brain share one, instead of having one each.",
        Control("Shared brain", "Simulation", live=False),
    )
    episodes: Steps = declare(
        500, "Episodes in the run.", Control("Episodes", "Simulation", (10, 2000, 10), False)
    )
    max_steps_per_episode: Steps
    checkpoint: Annotated[str | None, PathAsText] = declare(
        None, "The folder of a saved brain, or a shipped one: best, early or grid."
    )
    alpha: Share = declare(
        0.1,
        "Learning rate: how far a Q-value moves toward its target.",
        Control("Learning Rate (α)", "RL", (0.01, 1, 0.01)),
    )
    gamma: Share
    epsilon: Share = declare(
        1.0, "Chance of a random action, at first.", Control("Initial Epsilon (ε)", "RL", SHARE)
    )
    epsilon_min: Share = declare(
        0.01, "Epsilon decays while it is above this.", Control("Minimum Epsilon", "RL", SHARE)
    )
    epsilon_decay: Share = declare(
        0.995,
        "Epsilon is multiplied by this after each episode.",
        Control("Epsilon Decay", "RL", (0.9, 1, 0.001)),
    )
    schedule: Annotated[Literal["decay", "two-phase"], Tidied] = declare(
        "decay",
        "How alpha and epsilon change. two-phase uses the five phase parameters instead of them.",
        Control("Schedule", "RL"),
    )
    ties: Annotated[Literal["first", "random"], Tidied] = declare(
        "first", "Which of several equally good actions to take.", Control("Ties", "RL")
    )
    planning_steps: int = declare(
        5,
        "Remembered moves that dyna-q replays after each real one.",
        Control("Planning steps", "RL", (0, 50, 1)),
        ge=0,
        le=100_000,
    )
    phase1_episodes: int = declare(
        200,
        "The last episode of the first phase.",
        Control("Phase 1 episodes", "RL", (0, 500, 10)),
        ge=0,
        le=10_000_000,
    )
    phase1_alpha: Share = declare(0.6, "Alpha in phase 1.", Control("Phase 1 α", "RL", SHARE))
    phase1_epsilon: Share = declare(1.0, "Epsilon in phase 1.", Control("Phase 1 ε", "RL", SHARE))
    phase2_alpha: Share = declare(0.1, "Alpha in phase 2.", Control("Phase 2 α", "RL", SHARE))
    phase2_epsilon: Share = declare(0.1, "Epsilon in phase 2.", Control("Phase 2 ε", "RL", SHARE))

    @field_validator("brain")
    @classmethod
    def _check_brains(cls, given: Any) -> tuple[str | type, ...]:
        """Whatever form it is given in, `brain` becomes a tuple of names and classes."""
        listed = given.split(",") if isinstance(given, str) else given
        kinds = listed if isinstance(listed, list | tuple) and listed else [listed]
        return tuple(cls._check_brain(kind) for kind in kinds)

    @classmethod
    def _check_brain(cls, kind: Any) -> str | type:
        if isinstance(kind, type):
            return kind
        if not isinstance(kind, str):
            raise ValueError(f"give a brain's name or its class, not {kind!r}")
        if re.fullmatch(r".+\.py:\w+", kind.strip()):
            return kind.strip()
        if (name := kind.strip().lower()) in cls.built_in_brains:
            return name
        raise ValueError(
            f"the {cls.world} world has no brain {kind!r}{did_you_mean(kind, cls.built_in_brains)}"
            f". Choose from {', '.join(cls.built_in_brains)}, or give path/to/file.py:ClassName"
        )

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.episodes * self.foragers > MAX_HISTORY_ROWS:
            raise ValueError(f"episodes times foragers is past the limit of {MAX_HISTORY_ROWS:,}")
        if len(self.brain) > self.foragers:
            raise ValueError(
                f"brain lists {len(self.brain)} brains, but foragers is only {self.foragers}"
            )
        return self


def _reward(default: float, label: str, description: str, slider: tuple[int, int, int]) -> Any:
    return declare(default, description, Control(label, "World", slider))


class GridParams(RunParams):
    """GAMA's Smart Forager, with its defaults."""

    world = "grid"
    built_in_brains = (*TABULAR_BRAINS, "recurrent", "random", "optimal")

    brain: Any = _brain("q-learning", built_in_brains)
    max_steps_per_episode: Steps = _episode_length(200, "An episode is cut off here.", live=True)
    gamma: Share = _discount(0.95)
    map: InstanceOf[GridMap] = declare(
        "gama", f"A map file, or one of {', '.join(BUILT_IN)}, which bring their own settings."
    )
    step_reward: float = _reward(-1, "Step reward", "For a plain move.", (-10, 0, 1))
    bump_reward: float = _reward(-5, "Bump reward", "For hitting a wall or edge.", (-20, 0, 1))
    food_reward: float = _reward(100, "Food reward", "For reaching food.", (-1, 200, 1))
    coin_reward: float = _reward(10, "Coin reward", "For reaching a coin.", (0, 100, 1))
    pit_reward: float = _reward(-100, "Pit reward", "For falling into a pit.", (-200, 0, 1))
    slip: Share = declare(
        0, "Chance that a move goes sideways, half to each side.", Control("Slip", "World", SHARE)
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_map_settings(cls, values: dict[str, Any]) -> dict[str, Any]:
        name = values.get("map")
        return BUILT_IN.get(name, {}) | values if isinstance(name, str) else values

    @field_validator("map", mode="before")
    @classmethod
    def _load_map(cls, source: Any) -> Any:
        return load_map(os.fspath(source)) if isinstance(source, str | os.PathLike) else source


class PatchParams(RunParams):
    """The three-patch timing task."""

    world = "patches"
    built_in_brains = (*TABULAR_BRAINS, "recurrent", "random", "bayes", "oracle")

    brain: Any = _brain("recurrent", built_in_brains)
    max_steps_per_episode: Steps = _episode_length(1000, "Steps in every episode.", live=False)
    gamma: Share = _discount(0.9)
    mean_intervals: tuple[Interval, Interval, Interval] = declare(
        (3, 6, 9), "The patches' mean steps from a push to the next reward, shuffled each episode."
    )
    interval_shape: float = declare(
        10, "Shape of the intervals' Gamma distribution: larger is more regular.", gt=0, le=1e12
    )
    push_cost: float = declare(
        0.01, "What every push costs.", Control("Push cost", "World", (0, 0.5, 0.01))
    )
    obs_std: float | None = declare(
        None,
        "Noise on the cues. Unset, it is drawn for each episode.",
        Control("Cue noise", "World", (0, 2, 0.05)),
        ge=0,
        le=1000,
    )
    obs_std_max: float = declare(1, "Drawn noise lies evenly between 0 and this.", ge=0, le=1000)
    cue_bins: int = declare(
        5, "Bins for each cue, for tabular brains. The last holds cues of 1 and more.", ge=2, le=100
    )

    @field_validator("mean_intervals", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        means = re.findall(r"[^\s,;()\[\]]+", given) if isinstance(given, str) else given
        if not hasattr(means, "__len__") or len(means) != 3:
            raise ValueError(f'give three numbers, such as "3,6,9", not {given!r}')
        return means


WORLDS: dict[str, type[RunParams]] = {"grid": GridParams, "patches": PatchParams}


def params_for(world: str, /, **values: Any) -> RunParams:
    """The checked parameters of the world with this name."""
    if world not in WORLDS:
        raise ValueError(f"world must be {' or '.join(WORLDS)}, not {world!r}")
    return WORLDS[world](**values)
