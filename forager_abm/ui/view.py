"""How the page shows a world. `View` serves any world, from what that world offers.

A world adds what is its own in a subclass, which it names as its `page`.
"""

import time
from collections.abc import Callable
from inspect import cleandoc
from string import ascii_lowercase
from typing import Any, ClassVar, NamedTuple

import numpy as np

from forager_abm import names
from forager_abm.core.contract import Transition, declared, is_built_in, is_continuous
from forager_abm.core.picture import Cells, Disc, Picture, state_cells
from forager_abm.training.params import training_for
from forager_abm.ui import charts, marks
from forager_abm.ui.charts import number
from forager_abm.ui.driving import SLICE_SECONDS, Driver
from forager_abm.ui.messages import Chart, Frame, GroundLayers, Key, Mark, Series
from forager_abm.ui.widgets import Feedback, Widget

TEST_COLOUR, YOUR_COLOUR = "#ffa500", "#9b30d9"
THOUSANDS = "Thousands of steps"
ARROWS = {"up": "↑", "right": "→", "down": "↓", "left": "←"}
KEYS = "1234567890" + ascii_lowercase  # for the actions that have no key of their own


class PlayerMove(NamedTuple):
    """A button of Your turn."""

    label: str
    key: str
    action: Any


class View:
    title = ""  # of About. Without one, the world's name and docstring are shown
    about: tuple[str, ...] = ()
    categories = ("World", "Simulation", "RL")
    speeds: tuple[int, ...] = (1, 3, 10, 30, 60, 200, 600, 2000, 8000)  # steps a second
    first_speed = 10
    most_frames = 11  # in one reply
    watches_every_step = False  # or else `step` is skipped at high speeds
    charts_follow_steps = False  # or else they change only when an episode ends
    has_console = True
    opening: ClassVar[dict[str, Any]] = {}  # where the page differs from the parameters' defaults
    own_settings: ClassVar[dict[str, str | None]] = {}  # and the parameter each moves in mid-run
    edits: tuple[str, ...] = ()  # the settings that never bring another agent
    game: ClassVar[dict[str, Any]] = {}  # parameters for Your turn
    has_team_mates = False  # or else the others in Your turn move at random
    ends_on_last_move = True  # or else ready for a test

    def __init__(self, driver: Driver, options: dict[Any, Any], is_yours: bool = False) -> None:
        self.driver, self.is_yours = driver, is_yours
        self.ends_on_last_move &= not driver.must_log_every_episode
        self.options = options  # what the panels have chosen to show
        self._totals: tuple[int, dict[str, str]] = (-1, {})

    # Settings that are not plain parameters.

    @classmethod
    def parameters(cls, values: dict[str, Any], world: Any) -> dict[str, Any]:
        """What `own_settings` stand for. They come from a browser, so check them."""
        return {}

    @classmethod
    def after_choosing(cls, values: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
        """The settings, once the visitor has set this one."""
        return values | {name: value}

    def menus(self, values: dict[str, Any], choose: Callable[[str, Any], Feedback]) -> list[Widget]:
        """Controls for `own_settings`. They stand above the Brain menu."""
        return []

    @classmethod
    def panels(cls, usual: list[Any]) -> list[Any]:
        """The tabs, as subclasses of `panels.TabPanel`."""
        return usual

    # Running.

    @property
    def has_ended(self) -> bool:
        """Whether all the episodes are done, so that whatever follows is a test."""
        driver = self.driver
        is_done = driver.episodes == driver.params.episodes
        return is_done if self.ends_on_last_move else driver.is_testing

    def step(self) -> None:
        self.driver.step()

    def hurry(self, cycles: int) -> bool:
        """Run on for at most so many cycles, unwatched until the last episode.

        Says whether there is more to do.
        """
        driver = self.driver
        unseen = driver.params.episodes - driver.run.episodes_done - self.ends_on_last_move
        if unseen > 0:
            self.forget()
            driver.hurry(unseen, cycles)
        else:
            deadline = time.perf_counter() + SLICE_SECONDS
            while cycles > 0 and not self.has_ended and time.perf_counter() < deadline:
                self.step()
                cycles -= 1
        return not self.has_ended

    def forget(self) -> None:
        """Drop what `step` has noted, since some steps went unseen."""

    def work(self, deadline: float) -> bool:
        """Go on with anything slow that the charts need. Says whether more is left."""
        return False

    def training(self) -> dict[str, Any]:
        """The keywords with which the page calls `train`."""
        return training_for(self.driver.params).keywords()

    def training_chart(self, log: list[dict[str, float]]) -> Chart:
        x, y = [row["steps"] / 1000 for row in log], [row["episode_reward"] for row in log]
        curve = charts.series("", y, charts.BLUE, x=x)
        return {"title": "Episode reward in training", "series": [curve], "x_name": THOUSANDS}

    # The picture.

    def picture(self) -> Picture:
        return self.driver.picture()

    def state_cells(self) -> Cells | None:
        """The picture's cells, if each is a state."""
        return state_cells(self.picture())

    def ground(self) -> GroundLayers:
        picture = self.picture()
        under = [marks.mark_of(cells)] if (cells := state_cells(picture)) else []
        return {"size": (float(picture.width), float(picture.height)), "under": under, "over": []}

    def frame(self) -> Frame:
        picture, drawn = self.picture(), []
        for shape in picture.shapes[bool(state_cells(picture)) :]:
            is_forager = isinstance(shape, Disc) and shape.forager is not None
            drawn += self._forager(shape) if is_forager else [marks.mark_of(shape)]
        return {"marks": drawn, "monitors": self.monitors()}

    def _forager(self, disc: Any) -> list[Mark]:
        colour = YOUR_COLOUR if self.is_yours else disc.colour
        colour = TEST_COLOUR if self.driver.is_testing else colour
        body = marks.mark_of(disc._replace(colour=colour))
        body["outline"], body["width"] = "white", disc.radius / 6
        if self.driver.params.foragers == 1:
            return [body]
        x, y = body["points"][0]
        return [
            body,
            marks.label(x, y, str(disc.forager), disc.radius * 1.3, "white", motion="glide"),
        ]

    def full_value(self) -> float | None:
        """Where the heatmap is bluest, if not at the largest value."""
        return None

    def legend(self) -> list[Key]:
        return []

    # Numbers and words.

    def monitors(self) -> dict[str, str]:
        driver = self.driver
        now = {"Episode": str(driver.episodes), "Step": str(self.step_count())}
        now["Current Reward"] = number(driver.rewards.sum() / len(driver.rewards))
        if self.is_yours:
            return now
        if self._totals[0] != driver.episodes:
            self._totals = driver.episodes, self.totals(driver.logged().rows)
        brain = driver.brain(self.watched)
        if isinstance(epsilon := getattr(brain, "epsilon", None), int | float):
            now["Epsilon"] = number(epsilon, 4)
        if hasattr(brain, "q_size"):
            now["Q-Table Size"] = str(brain.q_size)
        return now | {"Mode": self.mode()} | self._totals[1]

    def mode(self) -> str:
        if self.has_ended:
            return "Test" if self.driver.is_testing else "Ended"
        return "Training" if self.driver.learns else "Running"

    def step_count(self) -> int:
        return self.driver.clock

    def totals(self, rows: np.ndarray) -> dict[str, str]:
        """The monitors that change only when an episode ends. `rows` is [episode, forager]."""
        rewards = rows["reward"].mean(axis=1) if len(rows) else np.zeros(1)  # as GAMA begins
        totals = {"Last Episode Reward": number(rewards[-1]), "Best Reward": number(rewards.max())}
        for name in declared(type(self.driver.world), "columns"):
            totals[f"Last {title_of(name)}"] = number(rows[name][-1].mean()) if len(rows) else "–"
        return totals

    @property
    def watched(self) -> int:
        """The forager whose brain is on show."""
        return min(self.options.get("forager", 0), self.driver.params.foragers - 1)

    def caption(self) -> str:
        if (count := self.driver.params.foragers) == 1:
            return ""
        has_table = self.driver.table(self.watched) is not None
        brain = f" ε and the table are forager {self.watched}'s." * has_table
        return f"Rewards are the mean of the {count} foragers.{brain}"

    def columns(self) -> dict[str, str]:
        """What the main chart can show: titles and columns of the history. The first is usual."""
        own = {title_of(name): name for name in declared(type(self.driver.world), "columns")}
        return {"Episode Reward": "reward", "Episode Steps": "steps"} | own

    @classmethod
    def by_episode(cls, rows: np.ndarray, column: str) -> np.ndarray:
        """One number for each episode, from a column of `rows`, which is [episode, forager]."""
        return rows[column].mean(axis=1)

    def curve(self, column: str) -> np.ndarray:
        return self.by_episode(self.driver.logged().rows, column)

    def charts(self, main: Chart) -> list[Chart]:
        rows = self.driver.logged().rows
        if not hasattr(self.driver.brain(self.watched), "q_size"):
            return [main | {"x_name": "Episode"}]
        curve: Series = charts.series("", rows["episode_epsilon"][:, self.watched], charts.RED)
        decay: Chart = {"title": "Epsilon Decay", "series": [curve], "y_range": (0, 1)}
        return [main, decay | {"x_name": "Episode", "x_end": self.driver.params.episodes}]

    def place(self, params: Any) -> str:
        """Runs are compared only if they agree in this."""
        return ""

    def state_name(self, state: int) -> str:
        return f"state {state}"

    def move_in_words(self, transition: Transition) -> str:
        action, world = transition.action, self.driver.world
        if np.ndim(action):
            return ", ".join(map("{} {:.2f}".format, world.actions, action, strict=True))
        place = f" from {self.state_name(transition.state)}" if hasattr(world, "state") else ""
        return f"{world.actions[action]}{place}"

    # Your turn.

    def moves(self) -> list[PlayerMove]:
        """One for each action. For continuous actions, each at either end of its range, or none."""
        names = list(self.driver.world.actions)
        actions: list[Any] = list(range(len(names)))
        if is_continuous(self.driver.world):
            actions = [sign * unit for unit in np.eye(len(names)) for sign in (-1, 1)]
            actions.append(np.zeros(len(names)))
            names = [*(f"{name} {end}" for name in names for end in ("−1", "+1")), "all 0"]
        moves = []
        for index, (name, action) in enumerate(zip(names, actions, strict=True)):
            if name in ARROWS:
                moves.append(PlayerMove(f"{ARROWS[name]} {name}", f"Arrow{name.title()}", action))
            else:
                key = KEYS[index : index + 1]
                moves.append(PlayerMove(f"{key}: {name}" if key else str(name), key, action))
        return moves

    def rules(self) -> str:
        """What a player needs to know, after the `summary`."""
        return f"Earn all you can. You have {self.driver.params.max_steps_per_episode} steps."

    def summary(self) -> str:
        """The first paragraph of a user's docstring. Their world may add to our rules."""
        return " ".join("".join(self._own_paragraphs()[:1]).split())

    def reveals_secrets(self) -> bool:
        """Whether the picture now shows what the foragers cannot know."""
        return False

    def introduction(self) -> list[str]:
        return [*self._own_paragraphs(), *self.about] or ["This world has no description yet."]

    def _own_paragraphs(self) -> list[str]:
        own = vars(type(self.driver.world)).get("__doc__")
        is_ours = self.about and is_built_in(type(self.driver.world))
        return cleandoc(own).split("\n\n") if own and not is_ours else []


def title_of(name: str) -> str:
    return name.replace("_", " ").title()


def view_of(world: type) -> type[View]:
    built_in = names.entry_for(world, names.PAGES)
    return getattr(world, "page", None) or (names.load(built_in) if built_in else View)
