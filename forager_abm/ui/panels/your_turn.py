"""The visitor plays, in a world of their own, against a test of the agent in the same one."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from forager_abm.core.contract import Observation, is_continuous
from forager_abm.engine.testing import run_tests
from forager_abm.models.model import ForagerModel
from forager_abm.ui import widgets
from forager_abm.ui.charts import number
from forager_abm.ui.driving import Driver, understudy
from forager_abm.ui.messages import Frame
from forager_abm.ui.panels.panel import Panel, Rows
from forager_abm.ui.view import View

if TYPE_CHECKING:
    from forager_abm.ui.world_page import WorldPage


class Keyboard:
    """The visitor as a brain."""

    def __init__(self) -> None:
        self.action = 0

    def act(self, observation: Observation) -> int:
        return self.action


class YourTurn(Panel):
    title = "Your turn"

    def __init__(self, page: WorldPage) -> None:
        super().__init__(page)
        self.scores: dict[str, list[float]] = {}  # for each task that has been played
        self._game: tuple[str, View] | None = None
        self._rival: tuple[Any, str] = (None, "")

    def is_offered(self) -> bool:
        return not is_continuous(self.session.driver.world)

    def _task(self) -> dict[str, Any]:
        return self.session.driver.params.task() | self.session.view.game

    def view(self) -> View:
        """A game lasts until the task changes, or the visitor asks for another."""
        task, session = self._task(), self.session
        name = " ".join(map(str, task.values()))
        if not self._game or self._game[0] != name:
            seed = session.driver.model.seed + len(self.scores.setdefault(name, []))
            world = type(session.driver.world)
            model = ForagerModel(
                world=world, brain=Keyboard, foragers=1, episodes=1, rng=seed, **task
            )
            self._game = name, type(session.view)(Driver(model), session.options, is_yours=True)
        return self._game[1]

    @property
    def _scores(self) -> list[float]:
        return self.scores[self._game[0]] if self._game else []

    def frame(self) -> Frame:
        frame = self.view().frame()
        frame["monitors"] |= {
            "Episode": str(len(self._scores)),
            "Your Best": number(max(self._scores)) if self._scores else "–",
            "Agent's Score": self._rival_score(),
        }
        return frame

    def rows(self) -> Rows:
        view = self.view()
        is_over, reward = view.driver.is_over, number(view.driver.rewards[0])
        pad = [
            widgets.button(
                label, partial(self._act, action), style="pad", key=key, disabled=is_over
            )
            for action, (label, key) in enumerate(view.keys())
        ]
        if not is_over:
            return [pad, [widgets.text(f"Press these, or their keys. {view.rules}", "soft")]]
        result = f"You earned {reward}. The agent earns {self._rival_score()}."
        again = widgets.button("Play again", self._begin_again, key="Enter")
        return [pad, [widgets.text(result, "strong"), again]]

    def _act(self, action: int) -> None:
        view = self.view()
        view.driver.brain(0).action = action
        view.step()
        if view.driver.is_over:
            self._scores.append(float(view.driver.rewards[0]))

    def _begin_again(self) -> None:
        self._game = None

    def _rival_score(self) -> str:
        agent, game = self.session.driver, self.view().driver
        moment = agent, agent.model.steps, game
        if self._rival[0] != moment:
            self._rival = moment, "–"
            with suppress(ValueError):  # a user's brain may not allow a copy
                alone = {"foragers": 1, "episodes": 1, "brain": agent.params.brain[0]}
                params = agent.params.but(**alone | self.session.view.game)
                rows = run_tests(understudy(agent, params, game.model.seed), 1, compiles=False)
                self._rival = moment, number(rows["reward"].sum())
        return self._rival[1]
